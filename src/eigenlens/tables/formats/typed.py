"""Tables whose columns have types: Parquet, Arrow IPC and data frames."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.cells.faults import check_cells, check_values
from eigenlens.tables.cells.grid import Grid
from eigenlens.tables.cells.kinds import has_few_values
from eigenlens.tables.cells.notation import Notation, study_column
from eigenlens.tables.formats.columnar import first_rows, reading, slices
from eigenlens.tables.part import (
    SURVEY_ROWS,
    Floats,
    Kind,
    NoRowsError,
    Part,
    Request,
    Rows,
    Survey,
    check_width,
    frame_of,
    where,
)
from eigenlens.tables.wording import quoted

# Rows are handed on in blocks that stay in the cache while the arithmetic passes over them.
BLOCK_CELLS = 500_000
SURVEY_CELLS = 200_000
_OPAQUE = ("nested values", "special type")


def open_typed(frame: pl.DataFrame | pl.LazyFrame, name: str) -> tuple[Part, Survey]:
    """Survey a frame by its types, and its text columns by what they say."""
    with reading(name):
        schema = frame.collect_schema()
        check_width(name, len(schema))
        # Polars cannot show a time whose zone is a bare offset, such as +05:30.
        zones = (getattr(dtype, "time_zone", None) or "" for dtype in schema.dtypes())
        if offset := [j for j, zone in enumerate(zones) if zone.startswith(("+", "-"))]:
            frame = frame.with_columns(pl.nth(offset).dt.convert_time_zone("UTC"))
        n_rows = frame.lazy().select(pl.len()).collect().item()
        n = max(SURVEY_CELLS // max(len(schema), 1), SURVEY_ROWS)
        head = first_rows(frame, n, n_rows) if isinstance(frame, pl.LazyFrame) else frame.head(n)
    if not n_rows:
        raise NoRowsError(f"{name} has no rows.\nGive a table with one row for each sample.")
    part = TypedPart(name, frame, n_rows)
    kinds = [_kind(dtype) for dtype in schema.dtypes()]
    numeric = [j for j, kind in enumerate(kinds) if kind == "numbers"]
    values = np.full(head.shape, np.nan)
    values[:, numeric] = _floats(head[:, numeric]) if numeric else 0
    for j in where(np.isnan(values).all(axis=0)):
        kinds[j] = "empty" if kinds[j] == "numbers" else kinds[j]
    survey = Survey(head.columns, kinds, values, {}, complete=len(head) == n_rows)
    for j, kind in enumerate(kinds):
        if kind in ("text", "dates", "true or false"):
            _survey_words(part, survey, j, head.to_series(j), has_numbers=bool(numeric))
    survey.unnamed = {name for name in survey.names if re.fullmatch(r"__index_level_\d__|", name)}
    readable = (name for name, kind in zip(survey.names, kinds, strict=True) if kind not in _OPAQUE)
    survey.index = "__index_level_0__" if "__index_level_0__" in readable else None
    return part, survey


@dataclass
class TypedPart:
    """A frame in memory, or a scan of a file."""

    name: str
    frame: pl.DataFrame | pl.LazyFrame
    n_rows: int
    notations: dict[str, Notation] = field(default_factory=dict)  # of the text columns
    notes: list[str] = field(default_factory=list)

    def read(self, request: Request) -> Iterator[Rows]:
        names = list(dict.fromkeys(request.numbers + request.texts))
        # By position, as Polars takes a name like ^a.*$ for a pattern.
        positions = {name: j for j, name in enumerate(self.frame.collect_schema())}
        schema = self.frame.collect_schema()
        for name in (name for name in request.texts if _kind(schema[name]) in _OPAQUE):
            raise InputError(
                f"column {quoted(name)} has a type that cannot name or group rows.\n"
                "Turn it into text first."
            )
        frame = self.frame.select(pl.nth([positions[name] for name in names]))
        # Each column of each block has a cost of its own, so wide tables take more at a time.
        step, start = max(BLOCK_CELLS * min(1 + len(names) // 100, 8) // len(names), 256), 0
        for rows in (
            [frame] if isinstance(frame, pl.DataFrame) else slices(frame, self.n_rows, self.name)
        ):
            for block in rows.iter_slices(step):
                yield self._convert(block, request, start)
                start += len(block)

    def _convert(self, block: pl.DataFrame, request: Request, start: int) -> Rows:
        numbers = block[:, : len(request.numbers)] if request.texts else block
        if numbers.columns != list(request.numbers) or not all(
            t.is_numeric() for t in numbers.dtypes
        ):
            columns = (self._numbers(block[name], start, request) for name in request.numbers)
            numbers = pl.DataFrame({str(j): column for j, column in enumerate(columns)})
        values = _floats(numbers) if request.numbers else np.empty((len(block), 0))
        check_values(values, request, lambda i: self._place(start + i + 1))
        texts = frame_of({name: block[name] for name in request.texts}, len(block))
        return Rows(values, texts, (start + len(block)) / self.n_rows)

    def _numbers(self, column: pl.Series, start: int, request: Request) -> pl.Series:
        dtype = column.dtype
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return column
        if _kind(dtype) != "text":
            raise InputError(
                f"column {quoted(column.name)} holds {_kind(dtype)}, not numbers.\n"
                "Turn it into numbers first, or leave it out of --columns."
            )
        grid = Grid.of(column.cast(pl.String), 1, first_line=start + 1)
        notation = self.notations.get(column.name) or study_column(grid)[1]
        values, faults = notation.read(grid, [0])
        check_cells(grid, [0], replace(request, numbers=(column.name,)), faults, self._place)
        return pl.Series(column.name, values[:, 0])

    def _place(self, row: int) -> str:
        return f"row {row:,} of {self.name}"


def _survey_words(
    part: TypedPart, survey: Survey, j: int, cells: pl.Series, has_numbers: bool
) -> None:
    """Text may be numbers with a stray word, which must be reported and not quietly set aside."""
    words = cells.dt.to_string() if cells.dtype.is_temporal() else cells.cast(pl.String)
    survey.texts[cells.name] = words.drop_nulls()
    if cells.dtype != pl.String:
        return
    grid = Grid.of(cells, 1)
    kind, part.notations[cells.name] = study_column(grid)
    # Beside real numbers, a few numbers that someone stored as text are the names of groups.
    codes = has_numbers and grid.numbers[grid.filled].all() and has_few_values(words.drop_nulls())
    if kind != "numbers" or not codes:
        survey.kinds[j] = kind
    if survey.kinds[j] == "numbers":
        survey.values[:, j] = part.notations[cells.name].read(grid, [0])[0][:, 0]
        survey.zero_padded |= {cells.name} if cells.str.contains(r"^0[0-9]+$").any() else set()
        del survey.texts[cells.name]


def _kind(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric() or dtype == pl.Null:
        return "numbers"
    if dtype.is_temporal():
        return "dates"
    if isinstance(dtype, pl.datatypes.BaseExtension):
        return "special type"  # such as pandas's periods and intervals
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return "nested values"
    return "true or false" if dtype == pl.Boolean else "text"


def _floats(frame: pl.DataFrame) -> Floats:
    # Mixed types would meet in one that may hold neither exactly.
    if len(set(frame.dtypes)) > 1 or not frame.dtypes[0].is_float():
        frame = frame_of({column.name: column.cast(pl.Float64) for column in frame}, len(frame))
    return frame.to_numpy().astype(np.float64, copy=False)
