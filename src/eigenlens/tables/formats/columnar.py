"""Decode Parquet and Arrow IPC files a slice at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.part import read_ahead

# 56 MB, which holds a row group of 50 columns as Polars, Spark and DuckDB write them.
SLICE_CELLS = 7_000_000
# Each cut of a row group unpacks its pages again, so a slice may grow this much to spare one.
# At 1.8, the process peaked at 470 MB.
_STRETCH = 1.45
# pandas writes row groups of this many rows.
_LARGEST_GROUP = 2**20
# Each slice of a row group fetches all of its bytes. So few cuts keep the time linear, and so many
# strips of columns keep the bytes in hand well below the size of the group.
_MOST_CUTS, _STRIPS = 8, 6


def scan(path: Path, parquet: bool, root: Path | None) -> pl.LazyFrame:
    """Return a lazy frame of a file. Folders like year=2024 below `root` are columns too."""
    frame = (pl.scan_parquet if parquet else pl.scan_ipc)(path, glob=False, hive_partitioning=False)
    folders = path.relative_to(root).parts[:-1] if root else ()
    keys = dict(folder.split("=", 1) for folder in folders if "=" in folder)
    return frame.with_columns(pl.lit(value).alias(key) for key, value in keys.items())


def pandas_index(path: Path, parquet: bool) -> set[str]:
    """Return the columns of a Parquet or Arrow file that were the index of a pandas frame."""
    text = pl.read_parquet_metadata(path).get("pandas", "") if parquet else _arrow_schema(path)
    _, found, rest = text.partition('"index_columns":')
    levels = json.JSONDecoder().raw_decode(rest.lstrip())[0] if found else ()
    # An index that only counts the rows is a description, and no column.
    return {level for level in levels if isinstance(level, str)}


def _arrow_schema(path: Path) -> str:
    """Return an Arrow file's first message, for its metadata, which Polars does not give."""
    with path.open("rb") as file:
        file.seek(12 if file.read(6) == b"ARROW1" else 4)
        return file.read(int.from_bytes(file.read(4), "little")).decode(errors="replace")


def slices(frame: pl.LazyFrame, n_rows: int, name: str) -> Iterator[pl.DataFrame]:
    """Yield the rows in order. Polars's own batches would be whole row groups, of any size."""
    step, strips = max(SLICE_CELLS // len(frame.collect_schema()), 1), 1
    largest = int(_STRETCH * step)
    if n_rows > step:
        with reading(name):
            first = frame.select(pl.first()).head(_LARGEST_GROUP).collect().to_series()
        group = first.chunk_lengths()[0]
        if group <= step:
            step -= step % group  # A row group that two slices shared would be decoded twice.
        else:
            cuts = min(ceil(group / largest), _MOST_CUTS)
            step, strips = ceil(group / cuts), _STRIPS if cuts > 1 else 1

    def decode(start: int) -> pl.DataFrame:
        with reading(name):
            return _in_strips(frame.slice(start, step), strips)

    starts = range(0, n_rows, step)
    # A slice larger still leaves no room to decode the next one meanwhile.
    return map(decode, starts) if step > largest else read_ahead(decode, starts, depth=1)


def first_rows(frame: pl.LazyFrame, n_wanted: int, n_rows: int) -> pl.DataFrame:
    """Return the head of a file of `n_rows` rows."""
    large = n_rows * len(frame.collect_schema()) > SLICE_CELLS
    return _in_strips(frame.head(n_wanted), _STRIPS if large else 1)


def _in_strips(rows: pl.LazyFrame, n_strips: int) -> pl.DataFrame:
    width = len(rows.collect_schema())
    strips = np.array_split(np.arange(width), min(n_strips, width))
    return pl.concat([rows.select(pl.nth(j.tolist())).collect() for j in strips], how="horizontal")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a failure of Polars as a fault of the file."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} cannot be read: {cause}.\nCopy or write it again.") from error
