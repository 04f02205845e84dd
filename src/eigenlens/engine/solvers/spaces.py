"""The two symmetric operators that share the wanted eigenvalues: XᵀX and XXᵀ, with X standardised.

Solvers see only these, so each works on tall and on wide data, from any source.
"""

from copy import copy
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from eigenlens.engine.projection import multiply_rows
from eigenlens.engine.scaling import Scaling
from eigenlens.engine.solvers.basis import orthonormalise
from eigenlens.engine.sources.array import ArraySource
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, LazyRows, Precision, host, is_sparse
from eigenlens.engine.storage.products import add_images, cross_products, image
from eigenlens.engine.storage.sparse import BothWays, shift_sparse
from eigenlens.engine.storage.tiles import tiles
from eigenlens.engine.threads import in_threads

# Products may skip centring while the mean is within this many root total variances of 0.
# Their rounding grows by at most that factor, and averages out over the rows.
_MILD_OFFSET: dict[Precision, float] = {np.float32: 8.0, np.float64: 300.0}


class Space(Protocol):
    size: int
    precision: Precision

    def multiply(self, vectors: Array) -> tuple[Array, Array]:
        """Return V C and V C Vᵀ. The second is accurate even where it is tiny."""

    def components(self, values: Array, vectors: Array) -> Array:
        """Return the principal components that belong to these non-null eigenpairs."""


def far_origin(scaling: Scaling, source: Source) -> Array:
    """Return the mean of each column that must be centred explicitly, and 0 for the others."""
    if source.density is None:
        return scaling.mean
    # Only a column that is more than half full can have a mean larger than its spread.
    far = (scaling.mean * scaling.factor) ** 2 > scaling.variances
    origin: Array = np.where(far, scaling.mean, 0.0)
    return origin


def _for_products(source: ArraySource, origin: Array | None, precision: Precision) -> Source:
    """Shift, convert and transpose sparse blocks once, and not on every pass."""

    def prepare(block: Block) -> Block:
        shifted = shift_sparse(block.values.astype(precision, copy=False), origin)
        return Block(BothWays(shifted), block.weights)

    prepared = copy(source)
    prepared.shares = in_threads(lambda share: list(map(prepare, share)), source.shares)
    return prepared


class ColumnSpace:
    """C = XᵀX / divisor. Unless `exact`, a mild offset is removed after the products."""

    def __init__(
        self,
        source: Source,
        scaling: Scaling,
        precision: Precision = np.float64,
        exact: bool = True,
    ) -> None:
        self.size, self.source, self.scaling = source.n_columns, source, scaling
        self.precision = precision
        offset = np.linalg.norm(scaling.mean * scaling.factor) / scaling.variances.sum() ** 0.5
        mild = not exact and offset <= _MILD_OFFSET[source.dtype]
        # Rounded to the data's precision, the origin suits float32 and float64 products alike.
        origin = far_origin(scaling, source).astype(source.dtype).astype(float) * (not mild)
        self.leftover = (scaling.mean - origin) + scaling.remainder
        self.origin = origin if origin.any() else None
        if isinstance(source, ArraySource) and source.density is not None:
            self.source, self.origin = _for_products(source, origin, precision), None

    def multiply(self, vectors: Array) -> tuple[Array, Array]:
        precision = self.precision
        factor = self.scaling.factor * self.scaling.divisor**-0.5
        scaled = (vectors * factor).astype(precision, copy=False)
        product = partial(
            image,
            origin=self.origin,
            vectors=scaled,
            shift=scaled @ self.leftover,
            precision=precision,
        )
        total = self.source.reduce(product, add_images)
        return (total.image - np.outer(total.sums, self.leftover)) * factor, total.inner

    def components(self, values: Array, vectors: Array) -> Array:
        return vectors


class RowSpace:
    """G = XXᵀ / divisor, for data in memory. Its source's rows are X's columns."""

    def __init__(
        self, whole: Block, scaling: Scaling, centered: bool, precision: Precision
    ) -> None:
        values, weights = whole
        self.size = values.shape[0]
        roots = np.ones(self.size) if weights is None else np.sqrt(weights)
        # Centring projects this direction out, which also removes what the origin missed.
        self.mean_direction = roots / np.linalg.norm(roots) * centered
        origin = far_origin(scaling, ArraySource(whole)).astype(precision).astype(float)
        self.gain = scaling.divisor**-0.5
        factor = scaling.factor.astype(precision)
        if is_sparse(values):
            shifted = shift_sparse(values.astype(precision, copy=False), origin)
            columns = shifted.T.tocsr()
            scales = np.repeat(factor, np.diff(columns.indptr)) * roots[columns.indices]
            columns.data = (columns.data * scales).astype(precision)
        else:

            def read(start: int, stop: int) -> Array:
                part = slice(start, stop)
                source = values[:, part]
                [(_, tile)] = tiles(host(source), origin[part], precision, self.size)
                if scaling.scale is not None:
                    tile *= factor[part]
                if weights is not None:
                    tile *= roots[:, None]
                return np.asarray(tile.T)

            columns = LazyRows(read, values.shape[::-1], np.dtype(precision))
        self.source, self.precision = ArraySource(Block(columns)), precision

    @cached_property
    def _products(self) -> Source:
        sparse = self.source.density is not None
        return _for_products(self.source, None, self.precision) if sparse else self.source

    def matrix(self) -> Array:
        """Return G."""
        source = self.source
        gram = source.reduce(
            lambda block: cross_products(block, None, source.dtype)[1],
            lambda a, b: a + b,
            footprint=8 * self.size * (2 * self.size + 1024),
        )
        return self._centre(self._centre(gram * self.gain**2).T)

    def multiply(self, vectors: Array) -> tuple[Array, Array]:
        product = partial(
            image,
            origin=None,
            vectors=self._centre(vectors) * self.gain,
            shift=np.zeros(len(vectors)),
            precision=self.precision,
        )
        total = self._products.reduce(product, add_images)
        return self._centre(total.image) * self.gain, total.inner

    def components(self, values: Array, vectors: Array) -> Array:
        scaled = self._centre(vectors).T * (self.gain / np.sqrt(values))
        rows = multiply_rows(
            self.source.whole.values, None, scaled.astype(self.source.dtype), None
        ).T
        # A weak component picks up rounding from the strong ones, which this takes out again.
        return orthonormalise(rows.astype(float, copy=False))

    def _centre(self, rows: Array) -> Array:
        along = np.einsum("ij,j->i", rows, self.mean_direction)
        centred: Array = rows - along[:, None] * self.mean_direction
        return centred
