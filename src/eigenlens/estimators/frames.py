"""Read a pandas, Polars or Arrow table as a matrix, without copying it whole."""

from typing import Any

import numpy as np

from eigenlens.engine import Array, LazyRows, is_dask
from eigenlens.errors import InputError

# Tables with fewer cells than this, or more columns than rows, are quicker to copy than to wrap.
_COPIED_CELLS = 2**20


def frame_matrix(data: Any) -> Any:
    """Return the numbers in `data` if it is a table in memory, and otherwise `data` itself."""
    if not hasattr(data, "columns"):
        return data
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return data
    if frame.implementation.is_pandas():
        kinds = set(data.dtypes)
        if hasattr(data, "sparse") and all(kind.fill_value == 0 for kind in kinds):
            return data.sparse.to_coo()
        if all(isinstance(kind, np.dtype) and kind.kind in "fiubc" for kind in kinds):
            # A table that is one block inside gives a view, so two looks at it overlap.
            head = data.iloc[:1]
            if data.size <= _COPIED_CELLS or np.may_share_memory(head.to_numpy(), head.to_numpy()):
                return data.to_numpy(np.result_type(*kinds, bool))
    columns = [_numbers(column) for column in frame.iter_columns()]
    if not columns:
        return np.empty(frame.shape)
    dtype = np.result_type(*{column.dtype for column in columns})

    def read(start: int, stop: int) -> Array:
        cells = np.concatenate([column[start:stop] for column in columns], dtype=dtype)
        return cells.reshape(len(columns), stop - start).T

    n_rows, width = frame.shape
    if n_rows * width <= _COPIED_CELLS or width > n_rows:
        return read(0, n_rows)
    return LazyRows(read, frame.shape, dtype)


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
        if values.dtype.kind in "fiubO":
            return values.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"Column {column.name!r} holds {dtype} values, not numbers.\n"
        "Leave it out, or use eigenlens.analyze, which sets such columns aside."
    )


def header_of(data: Any) -> Any:
    """Return what scikit-learn should read column names from, without computing a Dask frame."""
    if not (is_dask(data) and hasattr(data, "columns")):
        return data
    import pandas as pd

    return pd.DataFrame(columns=data.columns)
