"""Write a table block by block, as CSV, Parquet or xlsx. Users' text never becomes a formula."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from eigenlens.errors import InputError
from eigenlens.files import StrPath

Write = Callable[[pl.DataFrame], None]

# The size of an Excel sheet.
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


class TableWriter:
    """A context manager that writes frames of the same columns, one below the other.

    A path's extension chooses the format. A binary stream gets CSV.
    """

    def __init__(self, target: StrPath | IO[bytes]) -> None:
        if isinstance(target, str | os.PathLike):
            check_format(target)
            self._format = _FORMATS[Path(target).suffix.lower()](Path(target))
        else:
            self._format = _csv_stream(target, ",")

    def __enter__(self) -> Self:
        self._write = self._format.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._format.__exit__(*error)

    def write(self, frame: pl.DataFrame) -> None:
        """Add the rows of `frame`. NaN is written as an empty cell."""
        self._write(pl.DataFrame({column.name: _without_nan(column) for column in frame}))


def write_table(frame: pl.DataFrame, path: StrPath) -> None:
    """Write a whole table."""
    with TableWriter(path) as writer:
        writer.write(frame)


def check_format(path: StrPath) -> None:
    """Refuse a file name whose extension is not that of a format we write."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(
            f"cannot tell which format to write {Path(path).name} in.\n"
            "End its name with .csv, .tsv, .parquet or .xlsx."
        )


def _without_nan(column: pl.Series) -> pl.Series:
    # Unnamed, as Polars would take a name like ^a.*$ for a pattern.
    return column.alias("").fill_nan(None) if column.dtype.is_float() else column


@contextmanager
def _csv(path: Path, separator: str) -> Iterator[Write]:
    with path.open("wb") as stream, _csv_stream(stream, separator) as write:
        yield write


@contextmanager
def _csv_stream(stream: IO[bytes], separator: str) -> Iterator[Write]:
    started = False

    def write(frame: pl.DataFrame) -> None:
        nonlocal started
        blocks = [pl.DataFrame({column.name: _defuse(column) for column in frame})]
        if not started:
            blocks.insert(0, _defuse(pl.Series(frame.columns)).to_frame().transpose())
            started = True
        for block in blocks:
            # Python does the writing, so that a full disk or a closed pipe is a plain OSError.
            buffer = io.BytesIO()
            block.write_csv(buffer, include_header=False, separator=separator)
            stream.write(buffer.getbuffer())

    yield write
    stream.flush()


def _defuse(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.alias("").cast(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@]")
    number = text.str.contains(r"^[+-]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$")
    return text.zip_with(~formula | number, "'" + text)


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    # Polars cannot append to a Parquet file, so the blocks wait on disk and are joined at the end.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        blocks: list[Path] = []

        def write(frame: pl.DataFrame) -> None:
            blocks.append(Path(folder, f"{len(blocks)}.parquet"))
            buffer = io.BytesIO()
            frame.write_parquet(buffer, compression="uncompressed", statistics=False)
            blocks[-1].write_bytes(buffer.getbuffer())

        yield write
        try:
            pl.scan_parquet(blocks, glob=False, hive_partitioning=False).sink_parquet(path)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(
                f"cannot write {path.name}: {str(error).splitlines()[0]}.\n"
                "Free some space, or write elsewhere."
            ) from error


@contextmanager
def _xlsx(path: Path) -> Iterator[Write]:
    import xlsxwriter

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        buffer = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True}
        book = xlsxwriter.Workbook(buffer, options | {"use_zip64": True})
        # A fixed date, so that the same input gives the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))
        n_rows = 1

        def write(frame: pl.DataFrame) -> None:
            nonlocal n_rows
            if n_rows + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise InputError(
                    f"{path.name} would not fit an Excel sheet of {_SHEET_ROWS:,} rows and "
                    f"{_SHEET_COLUMNS:,} columns.\nWrite .csv or .parquet instead."
                )
            if n_rows == 1:
                sheet.write_row(0, 0, frame.columns)
            for row in zip(*map(_cells, frame), strict=True):
                sheet.write_row(n_rows, 0, row)
                n_rows += 1

        yield write
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(buffer.getbuffer())


def _cells(column: pl.Series) -> list[Any]:
    # A cell holds 15 digits, which would corrupt a long whole-number id.
    too_long = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()
    as_is = column.dtype == pl.Boolean or (column.dtype.is_numeric() and not too_long)
    return (column if as_is else column.cast(pl.String)).to_list()


_FORMATS: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
    ".csv": partial(_csv, separator=","),
    ".tsv": partial(_csv, separator="\t"),
    ".parquet": _parquet,
    ".xlsx": _xlsx,
}
