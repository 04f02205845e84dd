"""The products that every solver is built from, for one block of any storage.

With A = values - origin and W the weights, they are the column sums and AᵀWA, the image of some
vectors under AᵀWA, and A times a matrix. Tiles are multiplied in `precision` and added in float64.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.engine.storage import slabs
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import (
    Array,
    Matrix,
    Precision,
    beside,
    host,
    in_row_order,
    is_dense,
    is_on_device,
    is_sparse,
    namespace,
)
from eigenlens.engine.storage.sparse import is_quicker_dense
from eigenlens.engine.storage.tiles import tiles

# A tile of this many cells stays in a core's L2 cache between its subtraction and its product.
_CACHED_CELLS = 2**17
# The quickest height for a float64 symmetric product, from 72 to 784 columns. float32 doubles it.
_SYMMETRIC_ROWS = 1024
# A wider tile must be taller, to outweigh its p × p result.
_MOST_ROWS = 4096
# float32 holds every integer below this.
_EXACT_FLOAT32 = 2**24


def _tile_rows(width: int, at_least: int) -> int:
    """Return the height of a tile that fits the cache, in whole slabs if it has room for one."""
    rows = max(_CACHED_CELLS // width, at_least)
    return rows - rows % slabs.SLAB_ROWS or rows


def column_sums(block: Block, origin: Array | None) -> tuple[Array, Array]:
    """Return the weighted sums of A's columns and of their squares."""
    values, weights = block
    width = values.shape[1]
    sums, squares = np.zeros((2, width))
    for rows, tile in tiles(values, origin, np.float64, _tile_rows(width, 16)):
        weight = beside(np.ones(tile.shape[0]) if weights is None else weights[rows], tile)
        sums += host(weight @ tile)
        squares += host(weight @ tile**2)
    return sums, squares


def cross_products(
    block: Block, origin: Array | None, precision: Precision, exact_rows: int = 0
) -> tuple[Array, Array]:
    """Return the weighted sums of A's columns, and AᵀWA.

    `exact_rows` says that A holds integers whose squares should sum exactly in float32 over that
    many rows. A tile where they do not is redone in float64.
    """
    values, weights = block
    width = values.shape[1]
    if width <= slabs.NARROW:
        # These tiles take so little time that handing over Python's lock costs more than the cache.
        n_rows = 2 * _tile_rows(width, 1)
    else:
        n_rows = _SYMMETRIC_ROWS * (1 + (precision is np.float32))
        n_rows = _MOST_ROWS if width > _SYMMETRIC_ROWS or exact_rows else n_rows
    n_rows = min(exact_rows or n_rows, n_rows)
    densify = takes_dense_tiles(values)
    total: tuple[Array, Array] | None = None
    for rows, tile in tiles(values, origin, precision, n_rows, densify):
        if weights is None:
            root = beside(np.ones(tile.shape[0], precision), tile)
        else:
            root = beside(np.sqrt(weights[rows]), tile)
            tile = tile * root[:, None]
        if densify and slabs.gain(tile):
            sums, products = slabs.sums(root, tile), slabs.products(tile)
        elif precision is np.float32:
            sums, products = slabs.sums(root, tile), tile.T @ tile
        else:
            sums, products = host(root @ tile), host(tile.T @ tile)
        if exact_rows and products.diagonal().max() >= _EXACT_FLOAT32:
            sums, products = cross_products(block.rows(rows.start, rows.stop), origin, np.float64)
        if total is None:
            # What comes from a device may be read-only.
            copy = not densify
            total = sums.astype(float, copy=copy), products.astype(float, copy=copy)
        else:
            np.add(total[0], sums, out=total[0])
            np.add(total[1], products, out=total[1])
    return total or (np.zeros(width), np.zeros((width, width)))


def takes_dense_tiles(values: Matrix) -> bool:
    """Return whether `cross_products` works in dense tiles, the only kind fit for float32."""
    return is_dense(values) or (is_sparse(values) and is_quicker_dense(values))


def cross_products_bytes(width: int) -> int:
    """Return the memory that `cross_products` holds: a sum, the next product and a tile."""
    return 8 * width * (2 * width + _SYMMETRIC_ROWS)


class Image(NamedTuple):
    """Weighted sums over rows, of the scores Y = vectors Aᵀ - shift."""

    sums: Array  #: Y W 1
    image: Array  #: Y W A
    inner: Array  #: Y W Yᵀ


def add_images(a: Image, b: Image) -> Image:
    return Image(a.sums + b.sums, a.image + b.image, a.inner + b.inner)


def image(
    block: Block, origin: Array | None, vectors: Array, shift: Array, precision: Precision
) -> Image:
    """Multiply `vectors` by A and by its transpose, in one read of each tile."""
    values, weights = block
    count = len(vectors)
    if is_on_device(values):
        precision = np.float64
    vectors, shift = vectors.astype(precision, copy=False), shift.astype(precision)
    multiplier: _Multiplier | slabs.Panels
    if is_dense(values) and count <= slabs.FEW_VECTORS:
        multiplier = slabs.Panels(vectors, in_row_order(values))
    else:
        multiplier = _Multiplier(vectors)

    sums, inner = np.zeros(count), np.zeros((count, count))
    for rows, tile in tiles(values, origin, precision, multiplier.n_rows):
        scores = weighted = multiplier.scores(tile) - shift
        if weights is not None:
            weighted = scores * weights[rows, None].astype(precision)
        multiplier.add(weighted, tile)
        sums += np.ones(len(scores)) @ weighted
        inner += weighted.T @ scores
    return Image(sums, multiplier.image(), inner)


class _Multiplier:
    """What `Panels` does, for tiles of any storage."""

    def __init__(self, vectors: Array) -> None:
        self.n_rows = _tile_rows(vectors.shape[1], _SYMMETRIC_ROWS)
        self._columns = np.ascontiguousarray(vectors.T)
        self._image = np.zeros(self._columns.shape)

    def scores(self, tile: Matrix) -> Array:
        return host(tile @ beside(self._columns, tile))

    def add(self, scores: Array, tile: Matrix) -> None:
        self._image += host(tile.T @ beside(scores, tile))

    def image(self) -> Array:
        return self._image.T


def multiply(
    values: Matrix,
    origin: Array | None,
    matrix: Array,
    shift: Array | None,
    out: Matrix,
    inspect: Callable[[Matrix, Matrix], None] | None = None,
) -> None:
    """Write A @ matrix - shift into `out`, working in the matrix's precision.

    `inspect` sees each tile and its result while they are in the cache.
    """
    precision = matrix.dtype.type
    n_rows = min(_tile_rows(max(matrix.shape), min(16 * min(matrix.shape) + 1, 512)), _MOST_ROWS)
    panels = None
    if is_dense(values) and 0 < matrix.shape[1] <= slabs.FEW_VECTORS and len(matrix) > slabs.WIDE:
        panels = slabs.Panels(matrix.T, in_row_order(values))
        n_rows = panels.n_rows
    on_host = isinstance(out, np.ndarray)
    if not on_host:
        matrix = beside(matrix.astype(float), values)
    for rows, tile in tiles(values, origin, precision, n_rows):
        if in_place := not panels and is_dense(tile) and out.dtype == precision:
            result = np.matmul(tile, matrix, out=out[rows])
        else:
            result = panels.scores(tile) if panels else tile @ matrix
        if shift is not None:
            result -= shift if on_host else beside(shift.astype(float), values)
        if inspect is not None:
            inspect(tile, result)
        if not in_place:
            out[rows, :] = result if on_host else namespace(out).astype(result, out.dtype)
