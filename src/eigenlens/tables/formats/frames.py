"""Data frames of any library that narwhals knows, to Polars and back, without pyarrow."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.formats.typed import open_typed
from eigenlens.tables.part import Part, Survey, distinct_names
from eigenlens.tables.wording import quoted

_NAME = "the data frame"


@dataclass(frozen=True)
class Library:
    """The library that the caller's frame came from."""

    backend: Any  # a narwhals Implementation
    row_labels: Any = None  # the frame's own index, if its library has them

    def convert(self, frame: pl.DataFrame, index: str | None) -> Any:
        """Return `frame` in this library. A library with row labels takes `index` for them."""
        if self.backend.is_polars():
            return frame
        if self.backend.is_pyarrow():
            return frame.to_arrow()
        columns = {
            column.name: column.to_numpy() if column.dtype.is_numeric() else column.to_list()
            for column in frame
        }
        result = nw.from_dict(columns, backend=self.backend)
        return (nw.maybe_set_index(result, index) if index else result).to_native()


def open_frame(data: Any) -> tuple[Part, Survey, Library] | None:
    """Open `data` if it is a data frame. A pandas index that names the rows becomes a column."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        return *open_typed(frame, _NAME), Library(nw.Implementation.POLARS)
    if nw.dependencies.is_pandas_like_dataframe(data):
        # Names may be numbers, tuples or repeats, none of which narwhals takes.
        names = (" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in data.columns)
        data = data.set_axis(distinct_names(names), axis="columns")
    wrapped = nw.from_native(data, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame):
        return None
    if (index := nw.maybe_get_index(wrapped)) is None:
        return *open_typed(wrapped.to_polars(), _NAME), Library(wrapped.implementation)

    native = wrapped.to_native()
    dtype, *others = set(native.dtypes) or {None}
    if not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        # One call, where a call for each of thousands of columns would outlast the analysis.
        frame = pl.from_numpy(native.to_numpy(), schema=list(native.columns), orient="row")
    else:
        frame = pl.DataFrame([_from_pandas(name, column) for name, column in native.items()])
    if meaningful := index.name is not None or not np.array_equal(index, np.arange(len(index))):
        name = distinct_names([*native.columns, str(index.name or "index")])[-1]
        frame.insert_column(0, _from_pandas(name, index.to_flat_index().to_series()))
    part, survey = open_typed(frame, _NAME)
    survey.index = survey.names[0] if meaningful else None
    return part, survey, Library(wrapped.implementation, index)


def _from_pandas(name: str, column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.kind == "c":
        raise InputError(f"column {quoted(name)} holds complex numbers.\nGive real numbers.")
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=False)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit = dtype if dtype.name.endswith("[ns]") else f"{dtype.kind}8[us]"
        return pl.Series(name, column.to_numpy().astype(unit))
    if dtype.kind == "f":
        return pl.Series(name, column.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.name == "category":
        labels = pl.Series(name, [None, *map(str, dtype.categories)], pl.String)
        return labels.cast(pl.Categorical).gather(column.cat.codes.to_numpy(dtype=np.int64) + 1)
    if getattr(dtype, "storage", None) == "pyarrow" and dtype.kind in "OU":
        return pl.Series(name, column)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if dtype.kind in "biuM":
        return pl.Series(name, cells)
    return pl.Series(name, [cell if cell is None else str(cell) for cell in cells], pl.String)
