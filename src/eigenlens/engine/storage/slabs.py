"""Thin dense products, cut into slabs that BLAS multiplies where they lie.

Above about a million multiply-adds, OpenBLAS first repacks both operands, which takes longer than
a thin product itself. A stack of slabs avoids that in one NumPy call, up to twice as fast.
"""

import numpy as np

from eigenlens.engine.storage.kinds import Array, in_row_order

#: The widest tile whose symmetric product gains from slabs, and their height.
NARROW, SLAB_ROWS = 64, 128
# float64 slabs in column order are repacked after all, which beyond this width outweighs the gain.
_NARROW_BY_COLUMNS = 34
#: The most vectors whose products gain from panels, and the width from which scores alone do.
FEW_VECTORS, WIDE = 32, 900
_UNPACKED_WORK = 2**19
# A tile is read twice, so it should stay in the cache unless that makes it very short.
# In column order, only a tall tile is read in long enough runs.
_CACHED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2**18, 64, 512
# float32 images move to float64 this often, so that rounding does not grow with the row count.
_TILES_PER_SUM = 64


def gain(tile: Array) -> bool:
    """Return whether the tile's symmetric product is quicker in slabs."""
    n_rows, width = tile.shape
    if width > NARROW or n_rows < 4 * SLAB_ROWS:
        return False
    return width <= _NARROW_BY_COLUMNS or tile.itemsize == 4 or in_row_order(tile)


def sums(weights: Array, tile: Array) -> Array:
    """Return weights @ tile in float64. No sum in the tile's precision is longer than a slab."""
    slabs, rest = _stack(tile)
    whole = len(tile) - len(rest)
    total: Array = (weights[:whole].reshape(-1, 1, SLAB_ROWS) @ slabs).sum(axis=(0, 1), dtype=float)
    return total + weights[whole:] @ rest if len(rest) else total


def products(tile: Array) -> Array:
    """Return tileᵀ @ tile in float64, for a narrow tile."""
    slabs, rest = _stack(tile)
    # Leaving a column out keeps NumPy from choosing the symmetric routine, which always repacks.
    total = np.empty((tile.shape[1],) * 2)
    total[1:] = (slabs.mT[:, 1:] @ slabs).sum(axis=0, dtype=float)
    total[0, 1:] = total[1:, 0]
    total[0, 0] = (slabs.mT[:, :1] @ slabs[:, :, :1]).sum(dtype=float)
    return total + rest.T @ rest if len(rest) else total


def _stack(tile: Array) -> tuple[Array, Array]:
    """Return a view of the tile as whole slabs, and the rows left over."""
    whole = len(tile) - len(tile) % SLAB_ROWS
    return tile[:whole].reshape(-1, SLAB_ROWS, tile.shape[1]), tile[whole:]


class Panels:
    """Multiplies short, wide tiles by a few vectors and back, in panels of columns."""

    def __init__(self, vectors: Array, in_row_order: bool) -> None:
        count, width = vectors.shape
        fewest_rows = _FEWEST_ROWS if in_row_order else _MOST_ROWS
        self._count = -(-width * count * fewest_rows // _UNPACKED_WORK)
        self._edge = width - width % self._count
        unpacked = _UNPACKED_WORK // (count * self._edge // self._count)
        #: The best height for a tile.
        self.n_rows = max(min(unpacked, _CACHED_CELLS // width, _MOST_ROWS) // 16 * 16, fewest_rows)
        self._vectors = np.ascontiguousarray(self._cut(vectors).mT)
        self._last = vectors[:, self._edge :].T
        self._image = np.zeros((self._count, count, self._edge // self._count), vectors.dtype)
        self._total, self._pending = np.zeros(vectors.shape), 0

    def scores(self, tile: Array) -> Array:
        """Return tile @ vectorsᵀ."""
        scores: Array = (self._cut(tile) @ self._vectors).sum(axis=0)
        if len(self._last):
            scores += tile[:, self._edge :] @ self._last
        return scores

    def add(self, scores: Array, tile: Array) -> None:
        """Add scoresᵀ @ tile to the image."""
        self._image += scores.T @ self._cut(tile)
        if len(self._last):
            self._total[:, self._edge :] += scores.T @ tile[:, self._edge :]
        self._pending += 1
        if self._pending == _TILES_PER_SUM:
            self.image()

    def image(self) -> Array:
        """Return the image so far, in float64."""
        self._total[:, : self._edge] += np.concatenate(list(self._image), axis=1)
        self._image[:], self._pending = 0, 0
        return self._total

    def _cut(self, matrix: Array) -> Array:
        return matrix[:, : self._edge].reshape(len(matrix), self._count, -1).swapaxes(0, 1)
