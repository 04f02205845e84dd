"""The products that every solver is built from, for one block of any storage.

With A = values - origin and W the weights, they are the column sums and AᵀWA, the image of some
vectors under AᵀWA, and A times a matrix. Tiles are multiplied in `precision` and added in float64.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import (
    Array,
    Matrix,
    Precision,
    beside,
    host,
    is_dense,
    is_sparse,
    namespace,
)
from eigenlens.engine.storage.tiles import tiles

# A tile of this many cells stays in a core's L2 cache between its subtraction and its product.
_CACHED_CELLS = 2**16
# Below these heights, BLAS spends its time on the p x p result or the vectors and not on the tile.
_SYMMETRIC_ROWS = 1024
_IMAGE_ROWS = 128
# float32 sums of more terms than this round by more than the solvers allow for.
_MOST_ROWS = 4096
# float32 holds every integer below this.
_EXACT_FLOAT32 = 2**24
#: One multiply-add in SciPy's sparse-sparse product takes as long as this many in BLAS (measured).
SPARSE_PAIR_COST = 400


def _tile_rows(width: int, at_least: int) -> int:
    return min(max(_CACHED_CELLS // width, at_least), _MOST_ROWS)


def column_sums(block: Block, origin: Array | None) -> tuple[Array, Array]:
    """Return the weighted sums of A's columns and of their squares."""
    values, weights = block
    _n_rows, width = values.shape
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
    n_rows = _tile_rows(width, max(_SYMMETRIC_ROWS, 2 * width))
    n_rows = min(exact_rows or n_rows, n_rows)
    densify = is_sparse(values) and _denser_than_pays(values)
    if is_sparse(values) and not densify:
        precision = np.float64
    total: tuple[Array, Array] | None = None
    for rows, tile in tiles(values, origin, precision, n_rows, densify):
        if weights is None:
            root = beside(np.ones(tile.shape[0], precision if is_dense(tile) else float), tile)
        else:
            root = beside(np.sqrt(weights[rows]), tile)
            tile = tile * root[:, None]
        sums, products = host(root @ tile), host(tile.T @ tile)
        if exact_rows and products.diagonal().max() >= _EXACT_FLOAT32:
            sums, products = cross_products(block.rows(rows.start, rows.stop), origin, np.float64)
        if total is None:
            total = np.require(sums, float, "W"), np.require(products, float, "W")
        else:
            np.add(total[0], sums, out=total[0])
            np.add(total[1], products, out=total[1])
    return total or (np.zeros(width), np.zeros((width, width)))


def _denser_than_pays(values: Matrix) -> bool:
    n_rows, width = values.shape
    pairs = np.square(np.diff(values.indptr), dtype=float).sum()
    return bool(pairs * SPARSE_PAIR_COST > n_rows * width**2)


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
    count, width = vectors.shape
    if not (is_dense(values) or is_sparse(values)):
        precision = np.float64
    total = Image(np.zeros(count), np.zeros((count, width)), np.zeros((count, count)))
    vectors = beside(vectors.astype(precision, copy=False), values)
    offsets = beside(shift.astype(precision)[:, None], values)
    for rows, tile in tiles(values, origin, precision, _tile_rows(width, max(_IMAGE_ROWS, count))):
        scores = weighted = vectors @ tile.T - offsets
        if weights is not None:
            weighted = scores * beside(weights[rows], values)
        total.sums[...] += host(weighted).sum(axis=1, dtype=float)
        total.image[...] += host(weighted @ tile)
        total.inner[...] += host(weighted @ scores.T)
    return total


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
    n_rows = _tile_rows(max(matrix.shape), 4 * _IMAGE_ROWS)
    on_host = isinstance(out, np.ndarray)
    if not on_host:
        matrix = beside(matrix.astype(float), values)
    for rows, tile in tiles(values, origin, precision, n_rows):
        in_place = is_dense(tile) and out.dtype == precision
        result = np.matmul(tile, matrix, out=out[rows]) if in_place else tile @ matrix
        if shift is not None:
            result -= shift if on_host else beside(shift.astype(float), values)
        if inspect is not None:
            inspect(tile, result)
        if not in_place:
            out[rows, :] = result if on_host else namespace(out).astype(result, out.dtype)
