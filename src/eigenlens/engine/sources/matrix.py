"""Accept a caller's matrix and weights, without a copy wherever the library allows it."""

from typing import Any

import numpy as np

from eigenlens.engine.storage.kinds import (
    Array,
    LazyRows,
    Matrix,
    host,
    is_dask,
    is_on_device,
    is_sparse,
    namespace,
)
from eigenlens.errors import InputError

_COMPLEX = "Complex data not supported. Give the real and imaginary parts as separate columns."


def as_matrix(data: Any) -> Matrix:
    """Return `data` as a real, two-dimensional matrix. A Dask array's chunks get whole rows."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub":
        return data
    if isinstance(data, LazyRows):
        return data
    if is_dask(data):
        return _dask_matrix(data)
    if is_sparse(data):
        return _sparse_matrix(data)
    if is_on_device(data):
        _require_table(data.shape)
        if namespace(data).isdtype(data.dtype, "complex floating"):
            raise InputError(_COMPLEX)
        # PyTorch would otherwise record every product for a gradient.
        return data.detach() if hasattr(data, "detach") else data
    return _numpy_matrix(data)


def as_weights(weights: Any, n_rows: int) -> Array | None:
    """Return `weights` as one finite, non-negative float64 for each row."""
    if weights is None:
        return None
    values = np.asarray(host(weights) if is_on_device(weights) else weights, dtype=np.float64)
    values = np.full(n_rows, values) if values.ndim == 0 else values
    if values.shape != (n_rows,):
        raise InputError(
            f"Expected one weight for each of {n_rows:,} rows, but their shape is {values.shape}."
        )
    if not 0 <= values.min(initial=0) <= values.max(initial=0) < np.inf:
        raise InputError("Weights must be finite and not negative. Give 0 to leave a row out.")
    return values


def _numpy_matrix(data: Any) -> Array:
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):
        raise InputError(
            "Masked arrays are not supported, since their hidden values would be used.\n"
            'Pass X.astype(float).filled(np.nan) with missing="impute", or drop the masked rows.'
        )
    values = np.asarray(data)
    if values.dtype.kind == "O" and not values.ndim:
        raise InputError(f"Expected a 2D array or a table in memory, got {type(data).__name__}.")
    if values.dtype.kind == "c":
        raise InputError(_COMPLEX)
    if values.dtype.kind not in "fiubO":
        raise InputError(f"The data holds {values.dtype} values, and only numbers can be analysed.")
    _require_table(values.shape)
    return values.astype(np.float64) if values.dtype.kind == "O" else values


def _sparse_matrix(data: Any) -> Matrix:
    from scipy.sparse import csr_array

    _require_table(data.shape)
    if data.dtype.kind == "c":
        raise InputError(_COMPLEX)
    values = csr_array(data, dtype=np.float32 if data.dtype == np.float32 else np.float64)
    if not values.has_canonical_format:
        # Repeated entries stand for their sum. The copy leaves the caller's arrays as they were.
        values = values.copy()
        values.sum_duplicates()
    return values


def _dask_matrix(data: Any) -> Matrix:
    if hasattr(data, "to_dask_array"):
        if data.ndim == 2:
            for name, dtype in data.dtypes.items():
                if dtype.kind not in "fiub":
                    raise InputError(f"Column {name!r} holds {dtype}, not numbers. Leave it out.")
            plain = all(isinstance(dtype, np.dtype) for dtype in data.dtypes)
            data = data.astype(np.result_type(*data.dtypes) if plain else np.float64)
        data = data.to_dask_array()
    _require_table(data.shape)
    if data.dtype.kind == "c":
        raise InputError(_COMPLEX)
    if np.isnan(data.shape[1]):
        data = data.copy().compute_chunk_sizes()
    if data.numblocks[1] == 1:
        return data
    # Joining columns makes chunks larger, so their height is chosen afresh where it is known.
    return data.rechunk({1: -1} if np.isnan(data.shape[0]) else {0: "auto", 1: -1})


def _require_table(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array of rows and columns, got a {len(shape)}D array instead.\n"
            "Reshape your data: X.reshape(1, -1) is one row, and X.reshape(-1, 1) is one column."
        )
