"""Cut a block into tiles measured from an origin. Only this tells one storage from another."""

from collections.abc import Iterator

import numpy as np

from eigenlens.engine.storage.kinds import (
    Array,
    Matrix,
    Precision,
    beside,
    host,
    is_dense,
    is_sparse,
    namespace,
    take_rows,
)
from eigenlens.engine.storage.sparse import BothWays, shift_sparse

# A device is kept busy only by large products; this many float64 cells take 512 MB.
_DEVICE_TILE_CELLS = 2**26
# NumPy's inner loop is slow over rows shorter than this, so they are taken so many at a time.
_SHORT_ROW, _JOINED_ROWS = 256, 64
# Integers beyond this do not survive conversion to float64.
_EXACT_INTEGERS = 2.0**52

Tiles = Iterator[tuple[slice, Matrix]]


def tiles(
    values: Matrix, origin: Array | None, precision: Precision, n_rows: int, densify: bool = False
) -> Tiles:
    """Yield each range of rows with its `values - origin`, valid until the next is asked for.

    `origin` must be representable in `precision`. Dense tiles have `n_rows` rows. Sparse values
    stay sparse, and whole, unless `densify` is set.
    """
    if is_dense(values) or (densify and is_sparse(values)):
        return _dense_tiles(values, origin, precision, n_rows)
    if isinstance(values, BothWays):
        return iter([(slice(None), values)])
    if is_sparse(values):
        whole = shift_sparse(values.astype(precision, copy=False), origin)
        return iter([(slice(0, values.shape[0]), whole)])
    return _device_tiles(values, origin)


def _dense_tiles(values: Matrix, origin: Array | None, precision: Precision, n_rows: int) -> Tiles:
    total, width = values.shape
    buffer, shift = None, None if origin is None else origin.astype(precision, copy=False)
    if shift is not None and width < _SHORT_ROW and total >= 16 * _JOINED_ROWS:
        shift = np.tile(shift, _JOINED_ROWS)
    for start in range(0, total, n_rows):
        tile = host(take_rows(values, start, start + n_rows))
        rows = slice(start, start + len(tile))
        if shift is None and tile.dtype == precision and tile.itemsize in tile.strides:
            yield rows, tile
            continue
        if buffer is None:
            buffer = np.empty_like(tile, dtype=precision)
        yield rows, _measure(tile, shift, buffer[: len(tile)])


def _measure(tile: Array, shift: Array | None, out: Array) -> Array:
    """Write tile - origin into `out`. `shift` is the origin, perhaps repeated."""
    origin = None if shift is None else shift[: tile.shape[1]]
    if tile.dtype != out.dtype or shift is None:
        if origin is not None and _loses_digits(tile, origin):
            # Nanosecond timestamps, say. Halves keep both the conversion and the difference exact.
            low = tile & 0xFFFFFFFF
            np.add((tile - low) - origin, low, out=out)
            return out
        # Converting first is faster than the buffered conversion inside a ufunc.
        np.copyto(out, tile, casting="unsafe")
        tile = out
    if shift is None or origin is None:
        return out
    if len(shift) > len(origin) and tile.size % len(shift) == 0 and _contiguous(tile, out):
        np.subtract(tile.reshape(-1, len(shift)), shift, out=out.reshape(-1, len(shift)))
    else:
        np.subtract(tile, origin, out=out)
    return out


def _contiguous(tile: Array, out: Array) -> bool:
    return tile.flags.c_contiguous and out.flags.c_contiguous


def _loses_digits(tile: Array, origin: Array) -> bool:
    return tile.dtype.kind in "iu" and tile.itemsize == 8 and np.abs(origin).max() > _EXACT_INTEGERS


def _device_tiles(values: Matrix, origin: Array | None) -> Tiles:
    """Tiles are float64 whatever the input, since a GPU may round float32 products to TF32."""
    xp = namespace(values)
    total, width = values.shape
    n_rows = max(1, _DEVICE_TILE_CELLS // width)
    for start in range(0, total, n_rows):
        tile = xp.astype(take_rows(values, start, start + n_rows), xp.float64, copy=False)
        rows = slice(start, start + tile.shape[0])
        yield rows, tile if origin is None else tile - beside(origin, values)
