"""Read a pandas, Polars or Arrow table as a matrix, without copying it whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eigenlens.engine import Array, LazyRows, is_dask
from eigenlens.errors import InputError

# Tables with fewer cells than this, or more columns than rows, are quicker to copy than to wrap.
_COPIED_CELLS = 2**20

Reader = Callable[[int, int], Array]


def frame_matrix(data: Any) -> Any:
    """Return the numbers in `data` if it is a table in memory, and otherwise `data` itself."""
    if not hasattr(data, "columns"):
        return data
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return data
    n_rows, width = frame.shape
    if not width:
        return np.empty(frame.shape)
    copied = n_rows * width <= _COPIED_CELLS or width > n_rows
    if not frame.implementation.is_pandas():
        # Polars's own dtypes answer the same questions, far sooner on a wide table.
        kinds = set(data.dtypes if frame.implementation.is_polars() else frame.schema.values())
        plain = all(kind.is_integer() or kind.is_float() for kind in kinds)
        if plain and copied:
            return frame.to_numpy()
        read = _slices(frame) if plain else _joined_columns(frame)
    elif (whole := _pandas_matrix(data, copied)) is not None:
        return whole
    else:
        read = _joined_columns(frame)
    if copied:
        return read(0, n_rows)
    return LazyRows(read, frame.shape, read(0, 1).dtype)


def _pandas_matrix(data: Any, copied: bool) -> Any:
    """Return a sparse matrix, a view or a small copy of the table, or None if it has none."""
    kinds = set(data.dtypes)
    if hasattr(data, "sparse") and all(kind.fill_value == 0 for kind in kinds):
        return data.sparse.to_coo()
    if all(isinstance(kind, np.dtype) and kind.kind in "fiubc" for kind in kinds):
        # A table that is one block inside gives a view, so two looks at it overlap.
        head = data.iloc[:1]
        if copied or np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return data.to_numpy(np.result_type(*kinds))
    return None


def _slices(frame: Any) -> Reader:
    """Arrow's columns come in chunks, so converting a whole column would copy it."""
    dtype = frame[:1].to_numpy().dtype
    if dtype.kind != "f" and any(frame.null_count().row(0)):
        dtype = np.dtype(np.float64)
    return lambda start, stop: np.asarray(frame[start:stop].to_numpy(), dtype=dtype)


def _joined_columns(frame: Any) -> Reader:
    columns = [_numbers(column) for column in frame.iter_columns()]
    dtype = np.result_type(*{column.dtype for column in columns})

    def read(start: int, stop: int) -> Array:
        cells = np.concatenate([column[start:stop] for column in columns], dtype=dtype)
        return cells.reshape(len(columns), stop - start).T

    return read


def _numbers(column: Any) -> Array:
    """Return a column's values, with NaN for nulls. Most are views of the table's memory."""
    import narwhals as nw

    dtype = column.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        if dtype.is_decimal() or (not dtype.is_float() and column.null_count()):
            column = column.cast(nw.Float64)
        return np.asarray(column.to_numpy())
    values = np.asarray(column.to_numpy())
    try:
        if values.dtype.kind in "fiubO" and values.ndim == 1:
            return values.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"Column {column.name!r} holds {dtype} values, not numbers.\n"
        "Leave it out, or use eigenlens.analyze, which sets such columns aside."
    )


def names_of(data: Any) -> tuple[str, ...]:
    """Return a pandas table's column labels, such as numbers, as a `Model` will look for them."""
    return tuple(" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in data.columns)


def header_of(data: Any) -> Any:
    """Return what scikit-learn should read column names from, without computing a Dask frame."""
    if not (is_dask(data) and hasattr(data, "columns")):
        return data
    import pandas as pd

    return pd.DataFrame(columns=data.columns)
