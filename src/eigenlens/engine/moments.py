"""Weight, mean and centred cross-products, with the one merge that every source uses."""

from functools import partial
from math import isfinite
from typing import NamedTuple

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.finite import require_finite
from eigenlens.engine.storage.kinds import Array, Precision, dense, is_dense, is_sparse
from eigenlens.engine.storage.products import (
    column_sums,
    cross_products,
    cross_products_bytes,
    takes_dense_tiles,
)

# The mean of this many spread-out rows is within a fraction of a standard deviation of the truth.
_PILOT_ROWS = 32
# An origin this many standard deviations from the mean loses a digit, so the sums are redone.
_FAR_ORIGIN = 3.0
# In float32, the rounding of many near origins adds up along one direction. This bounds the sum
# of their squared distances, in standard deviations.
_FAR_TOGETHER = 64.0
_TINY = float(np.finfo(np.float64).tiny)
# A constant column takes the most rounds: one to find its value, one to correct it, one to check.
_MAX_ROUNDS = 4
# Blocks smaller than this gain nothing from a closer look at the pilot.
_LARGE_BLOCK = 2**16
# Exact float32 tiles shorter than this are slower than float64 ones.
_FEWEST_EXACT_ROWS = 256


class Moments(NamedTuple):
    """What PCA needs to know of a set of rows."""

    n_rows: int  #: Rows whose weight is not 0.
    weight: float
    square_weight: float
    whole: bool  #: Whether every weight is an integer.
    mean: Array
    remainder: Array  #: The true mean minus `mean`, which matters at a large offset.
    scatter: Array  #: Centred cross-products, or only their diagonal.
    epsilon: float = EPSILON[np.float64]  #: The rounding unit of the products.
    heaviest: float = 1.0  #: The largest weight.

    @property
    def size(self) -> float:
        """n: the sum of whole weights, and Kish's effective size for any others."""
        return self.weight if self.whole else self.weight**2 / self.square_weight

    @property
    def unevenness(self) -> float:
        """How many of the n rows the heaviest counts for. A whole weight is that many rows."""
        return 1.0 if self.whole else self.heaviest * self.weight / self.square_weight

    @property
    def squares(self) -> Array:
        return self.scatter.diagonal() if self.scatter.ndim == 2 else self.scatter


def gather_moments(source: Source, precision: Precision = np.float64, full: bool = True) -> Moments:
    """Return the moments of `source` in one pass; without `full`, only the scatter's diagonal."""
    footprint = cross_products_bytes(source.n_columns) if full else 0
    return source.reduce(partial(block_moments, precision=precision, full=full), merge, footprint)


@np.errstate(over="ignore", invalid="ignore")
def merge(a: Moments, b: Moments) -> Moments:
    """Return the moments of two disjoint sets of rows."""
    if not (a.n_rows and b.n_rows):
        return a if a.n_rows else b
    weight = a.weight + b.weight
    # Each side is centred on its own mean, so a large offset never enters a product.
    gap = (b.mean - a.mean) + (b.remainder - a.remainder)
    scatter = _outer(gap * (a.weight * (b.weight / weight)) ** 0.5, a.scatter.ndim)
    scatter += a.scatter
    scatter += b.scatter
    return Moments(
        a.n_rows + b.n_rows,
        weight,
        a.square_weight + b.square_weight,
        a.whole and b.whole,
        *_split_sum(a.mean, a.remainder + gap * (b.weight / weight)),
        scatter,
        max(a.epsilon, b.epsilon),
        max(a.heaviest, b.heaviest),
    )


@np.errstate(over="ignore", invalid="ignore")
def block_moments(block: Block, precision: Precision = np.float64, full: bool = True) -> Moments:
    """Return the moments of one block. They are not finite if its squares overflow."""
    values, weights = block
    n_rows, width = values.shape
    weight = square_weight = float(n_rows)
    whole, heaviest = True, 1.0
    if weights is not None:
        parts = (weights[at : at + _LARGE_BLOCK] for at in range(0, n_rows, _LARGE_BLOCK))
        whole = all((part == part.round()).all() for part in parts)
        n_rows = int(np.count_nonzero(weights))
        weight, square_weight = float(weights.sum()), float(weights @ weights)
        heaviest = float(weights.max(initial=0))
    if not n_rows:
        zeros = np.zeros(width)
        return Moments(0, 0.0, 0.0, True, zeros, zeros, np.zeros((width,) * (1 + full)))
    if precision is np.float32 and not (full and weights is None and takes_dense_tiles(values)):
        precision = np.float64

    origin, exact_rows = _pilot(block, precision)
    for _ in range(_MAX_ROUNDS):
        if full:
            working = np.float32 if exact_rows else precision
            sums, scatter = cross_products(block, origin, working, exact_rows)
        else:
            sums, scatter = column_sums(block, origin)
        offset = sums / weight
        squares = scatter.diagonal() if full else scatter
        start = np.zeros(width) if origin is None else origin
        # A NaN shows on the diagonal, so no separate pass has to look for one.
        if not isfinite(squares[squares.argmax()]):
            require_finite(values)
            break
        far = _far(offset * sums, squares, precision)
        if not np.count_nonzero(far):
            break
        origin = np.where(far, start + offset, start).astype(precision).astype(float)
        exact_rows = 0
        if (origin == start).all():
            break
    scatter -= _outer(sums * weight**-0.5, scatter.ndim)
    mean, remainder = _split_sum(start, offset)
    return Moments(
        n_rows, weight, square_weight, whole, mean, remainder, scatter, EPSILON[precision], heaviest
    )


def _far(excess: Array, squares: Array, precision: Precision) -> Array:
    """Return the columns whose origin adds so much `excess` to their squares that digits go."""
    far: Array = squares < excess * (1 + _FAR_ORIGIN**-2)
    if precision is np.float32 and excess @ (1 / (squares + _TINY)) > _FAR_TOGETHER:
        return np.ones_like(far)
    return far


def _pilot(block: Block, precision: Precision) -> tuple[Array | None, int]:
    """Return an origin near the mean, and the height of exact float32 tiles if there are any.

    The origin is None where 0 will do. Sparse columns start from there, since only one that is
    more than half full can have a mean that dwarfs its spread.
    """
    values = block.values
    n_rows, width = values.shape
    if is_sparse(values):
        return None, 0
    # With many columns, a float32 origin must be closer, and a float64 pilot must stay cheap.
    count = max(_PILOT_ROWS, width // 16)
    if precision is np.float64:
        count = min(_PILOT_ROWS, max(_LARGE_BLOCK // width, _PILOT_ROWS // 4))
    sample = _sample(block, count)
    # Measuring from one of the rows makes a constant column's origin exact.
    first = sample[0]
    origin = first + np.add.reduce(sample - first) / len(sample)
    if n_rows * width >= _LARGE_BLOCK and is_dense(values):
        variances = np.square(sample - origin).mean(axis=0)
        if values.dtype.kind in "iub" and block.weights is None:
            # Half of float32's range of integers is left for tiles that vary more than the pilot.
            exact_rows = int(2**23 / (variances.max() + 1))
            if exact_rows >= _FEWEST_EXACT_ROWS and np.abs(origin).max() < 2**23:
                return origin.round(), exact_rows
        elif precision is np.float64 and (origin**2 <= 4 * variances).all():
            return None, 0
    return (origin if precision is np.float64 else origin.astype(precision).astype(float)), 0


def _sample(block: Block, count: int) -> Array:
    """Return a few rows whose weight is not 0, spread out if the storage makes that cheap."""
    values, weights = block
    n_rows = values.shape[0]
    if isinstance(values, np.ndarray):
        rows = slice(0, n_rows, max(n_rows // count, 1))
        sample = values[rows].astype(np.float64, copy=False)
    else:
        rows = slice(0, count)
        sample = dense(block.rows(0, count).values)
    if weights is None:
        return sample
    heaviest = int(weights.argmax())
    first = dense(block.rows(heaviest, heaviest + 1).values)
    return np.concatenate([first, sample[weights[rows] > 0]])


def _split_sum(origin: Array, offset: Array) -> tuple[Array, Array]:
    """Return origin + offset, rounded, and what the rounding lost."""
    total = origin + offset
    return total, (origin - total) + offset


def _outer(vector: Array, ndim: int) -> Array:
    product: Array = vector[:, None] * vector if ndim == 2 else vector * vector
    return product
