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
from eigenlens.engine.storage.kinds import Array, LazyRows, Matrix, Precision, is_sparse
from eigenlens.engine.storage.products import (
    add_images,
    cross_products,
    cross_products_bytes,
    image,
)
from eigenlens.engine.storage.sparse import BothWays, shift_sparse
from eigenlens.engine.storage.tiles import tiles
from eigenlens.engine.threads import in_threads

# Components this much weaker than the first are made from exactly centred columns.
_WEAK = 1e-3


class Space(Protocol):
    size: int
    precision: Precision

    def multiply(self, vectors: Array) -> Array:
        """Return V C, in the quickest way for one of many passes."""

    def measure(self, vectors: Array) -> tuple[Array, Array]:
        """Return V C and V C Vᵀ in float64. The second is accurate even where it is tiny."""

    def components(self, values: Array, vectors: Array) -> Array:
        """Return the principal components that belong to these non-null eigenpairs."""


class ColumnSpace:
    """C = XᵀX / divisor. Unless `exact`, `multiply` removes a mild offset after its products."""

    def __init__(
        self,
        source: Source,
        scaling: Scaling,
        precision: Precision = np.float64,
        exact: bool = True,
    ) -> None:
        self.size, self.precision = source.n_columns, precision
        self._source, self._scaling = source, scaling
        self._origin = _origin(scaling, source.density is not None, precision)
        self._quick_origin = self._origin * (exact or not scaling.offset_is_mild(precision))

    def multiply(self, vectors: Array) -> Array:
        origin = self._quick_origin
        if self._source.density is None:
            return self._image(self._source, origin, origin, vectors, self.precision)[0]
        return self._image(self._prepared, None, origin, vectors, self.precision)[0]

    def measure(self, vectors: Array) -> tuple[Array, Array]:
        return self._image(self._source, self._origin, self._origin, vectors, np.float64)

    def components(self, values: Array, vectors: Array) -> Array:
        return vectors

    @cached_property
    def _prepared(self) -> Source:
        return _for_many_passes(self._source, self._quick_origin, self.precision)

    def _image(
        self,
        source: Source,
        subtract: Array | None,
        origin: Array,
        rows: Array,
        precision: Precision,
    ) -> tuple[Array, Array]:
        """Multiply data that is measured from `origin`, and then remove the rest of the mean."""
        scaling = self._scaling
        leftover = (scaling.mean - origin) + scaling.remainder
        factor = scaling.factor * scaling.divisor**-0.5
        scaled = (rows * factor).astype(precision, copy=False)
        product = partial(
            image,
            origin=subtract if subtract is not None and subtract.any() else None,
            vectors=scaled,
            shift=scaled @ leftover,
            precision=precision,
        )
        total = source.reduce(product, add_images)
        return (total.image - total.sums[:, None] * leftover) * factor, total.inner


class RowSpace:
    """G = XXᵀ / divisor, for data in memory. Its source's rows are X's columns.

    Unless `exact`, dense data with a mild offset is multiplied as it lies.
    """

    def __init__(
        self, whole: Block, scaling: Scaling, centered: bool, precision: Precision, exact: bool
    ) -> None:
        values, weights = whole
        self.size, self.precision = values.shape[0], precision
        roots = np.ones(self.size) if weights is None else np.sqrt(weights)
        # Centring projects this direction out, which also removes what the origin missed.
        self._mean_direction = roots / np.linalg.norm(roots) * centered
        self._gain = scaling.divisor**-0.5
        origin = _origin(scaling, is_sparse(values), precision)
        factor = scaling.factor.astype(precision)

        def read(start: int, stop: int) -> Array:
            [(_, tile)] = tiles(values[:, start:stop], origin[start:stop], precision, self.size)
            if scaling.scale is not None:
                tile *= factor[start:stop]
            if weights is not None:
                tile *= roots[:, None]
            return np.asarray(tile.T)

        if is_sparse(values):
            columns = shift_sparse(values.astype(precision, copy=False), origin).T.tocsr()
            scales = np.repeat(factor, np.diff(columns.indptr)) * roots[columns.indices]
            columns.data = (columns.data * scales).astype(precision)
        else:
            columns = LazyRows(read, values.shape[::-1], np.dtype(precision))
        self._source = ArraySource(Block(columns))
        self._as_it_lies = None
        if weights is None and not exact and can_stay_as_it_lies(values, scaling, precision):
            # Scaling a column is weighting its row in the transpose.
            self._as_it_lies = ArraySource(Block(values.T, scaling.factor**2))

    def matrix(self) -> Array:
        """Return G."""
        gram = self._source.reduce(
            lambda block: cross_products(block, None, self.precision)[1],
            lambda a, b: a + b,
            footprint=cross_products_bytes(self.size),
        )
        return self._centre(self._centre(gram * self._gain**2).T)

    def multiply(self, vectors: Array) -> Array:
        return self._image(self._as_it_lies or self._prepared, vectors, self.precision)[0]

    def measure(self, vectors: Array) -> tuple[Array, Array]:
        return self._image(self._source, vectors, np.float64)

    def components(self, values: Array, vectors: Array) -> Array:
        scaled = self._centre(vectors).T * (self._gain / np.sqrt(values))
        quick = self._as_it_lies if values[-1] > _WEAK * values[0] else None
        columns, weights = (quick or self._source).whole
        # A sparse row can be long enough for a float32 sum of equal terms to drift.
        precision = np.float64 if is_sparse(columns) else self.precision
        rows = multiply_rows(columns, None, scaled.astype(precision), None).T
        if weights is not None:
            rows = rows * np.sqrt(weights)
        # A weak component picks up rounding from the strong ones, which this takes out again.
        return orthonormalise(rows.astype(float, copy=False))

    @cached_property
    def _prepared(self) -> Source:
        return _for_many_passes(self._source, None, self.precision)

    def _image(self, source: Source, rows: Array, precision: Precision) -> tuple[Array, Array]:
        vectors, shift = self._centre(rows) * self._gain, np.zeros(len(rows))
        product = partial(image, origin=None, vectors=vectors, shift=shift, precision=precision)
        total = source.reduce(product, add_images)
        return self._centre(total.image) * self._gain, total.inner

    def _centre(self, rows: Array) -> Array:
        along = np.einsum("ij,j->i", rows, self._mean_direction)
        centred: Array = rows - along[:, None] * self._mean_direction
        return centred


def can_stay_as_it_lies(values: Matrix, scaling: Scaling, precision: Precision) -> bool:
    """Return whether `values` can be multiplied with no converted or centred copy."""
    floats = isinstance(values, np.ndarray) and values.dtype == precision
    return floats and scaling.offset_is_mild(precision)


def _origin(scaling: Scaling, sparse: bool, precision: Precision) -> Array:
    """Return the mean of each column that is centred explicitly, and 0 for the others."""
    origin = scaling.mean.astype(precision).astype(float)
    if sparse:
        # Only a column that is more than half full can have a mean larger than its spread.
        origin[(scaling.mean * scaling.factor) ** 2 <= scaling.variances] = 0
    return origin


def _for_many_passes(source: Source, origin: Array | None, precision: Precision) -> Source:
    """Shift, convert and transpose sparse blocks once, and not on every pass."""
    if source.density is None:
        return source
    assert isinstance(source, ArraySource)

    def prepare(block: Block) -> Block:
        shifted = shift_sparse(block.values.astype(precision, copy=False), origin)
        return Block(BothWays(shifted), block.weights)

    prepared = copy(source)
    prepared.shares = in_threads(lambda share: list(map(prepare, share)), source.shares)
    return prepared
