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

# A device is kept busy only by large products; this many float64 cells take 512 MB.
_DEVICE_TILE_CELLS = 2**26
# NumPy's inner loop is slow over rows shorter than this, unless the origin is repeated to match.
_SHORT_ROW = 128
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
    if is_sparse(values):
        whole = shift_sparse(values.astype(precision, copy=False), origin)
        return iter([(slice(0, values.shape[0]), whole)])
    return _device_tiles(values, origin)


def shift_sparse(values: Matrix, origin: Array | None) -> Matrix:
    """Return `values - origin`, filling in only the columns whose origin is not 0."""
    if origin is None or not origin.any():
        return values
    from scipy.sparse import csr_array

    ones = csr_array(np.ones((values.shape[0], 1), values.dtype))
    return values - ones @ csr_array(origin[None].astype(values.dtype))


def _dense_tiles(values: Matrix, origin: Array | None, precision: Precision, n_rows: int) -> Tiles:
    total, width = values.shape
    buffer = shift = None
    for start in range(0, total, n_rows):
        tile = host(take_rows(values, start, start + n_rows))
        rows = slice(start, start + len(tile))
        if origin is None and tile.dtype == precision and tile.itemsize in tile.strides:
            yield rows, tile
            continue
        if buffer is None:
            buffer = np.empty_like(tile, dtype=precision)
            shift = None if origin is None else origin.astype(precision)
            if shift is not None and total > n_rows and width < _SHORT_ROW:
                shift = np.tile(shift, (n_rows, 1)) if buffer.flags.c_contiguous else shift
        if len(tile) < len(buffer):
            buffer = buffer[: len(tile)]
            shift = None if origin is None else origin.astype(precision)
        yield rows, _subtract(tile, shift, buffer)


def _subtract(tile: Array, shift: Array | None, out: Array) -> Array:
    if shift is not None and tile.dtype == out.dtype:
        np.subtract(tile, shift, out=out)
    elif shift is not None and _needs_integer_arithmetic(tile, shift):
        # Nanosecond timestamps, say. Halves keep both the conversion and the difference exact.
        low = tile & 0xFFFFFFFF
        np.add((tile - low) - shift, low, out=out)
    else:
        # Converting first is faster than the buffered conversion inside a ufunc.
        np.copyto(out, tile, casting="unsafe")
        if shift is not None:
            out -= shift
    return out


def _needs_integer_arithmetic(tile: Array, shift: Array) -> bool:
    wide_integers = tile.dtype.kind in "iu" and tile.itemsize == 8
    return wide_integers and np.abs(np.atleast_2d(shift)[0]).max() > _EXACT_INTEGERS


def _device_tiles(values: Matrix, origin: Array | None) -> Tiles:
    """Tiles are float64 whatever the input, since a GPU may round float32 products to TF32."""
    xp = namespace(values)
    total, width = values.shape
    n_rows = max(1, _DEVICE_TILE_CELLS // width)
    for start in range(0, total, n_rows):
        tile = xp.astype(take_rows(values, start, start + n_rows), xp.float64, copy=False)
        rows = slice(start, start + tile.shape[0])
        yield rows, tile if origin is None else tile - beside(origin, values)
