"""Arrays, in memory or in a .npy file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.cells.faults import check_values
from eigenlens.tables.formats.typed import open_typed
from eigenlens.tables.part import Floats, Kind, Part, Request, Rows, Survey, check_width, frame_of

BLOCK_CELLS = 2_000_000


def open_array(data: Any, name: str) -> tuple[Part, Survey]:
    """Open a two-dimensional array of real numbers, or the .npy file at a path."""
    array = _load(data, name) if isinstance(data, Path) else data
    if np.ma.isMaskedArray(array):
        raise InputError(f"{name} is masked.\nMark its gaps with NaN instead: X.filled(np.nan).")
    try:
        array = array if hasattr(array, "tocsr") else np.asarray(array)
        if array.dtype.names:
            return open_typed(pl.DataFrame(array), name)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a table of numbers: {error}.\nGive a path, a data frame or a 2-D array."
        ) from error
    if array.dtype.kind not in "biuf":
        what = "complex numbers" if array.dtype.kind == "c" else f"values of type {array.dtype}"
        raise InputError(f"{name} holds {what}.\nGive real numbers, or a data frame.")
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(
            f"{name} has shape {array.shape}.\nGive a 2-D array with one row for each sample."
        )
    check_width(name, array.shape[1])
    names = [f"V{j + 1}" for j in range(array.shape[1])]
    source = data if isinstance(data, Path) else array.tocsr() if hasattr(array, "tocsr") else array
    kinds: list[Kind] = ["numbers"] * len(names)
    survey = Survey(names, kinds, np.empty((0, len(names))), {}, True, set(names), bare=True)
    return ArrayPart(name, source, names), survey


@dataclass
class ArrayPart:
    """Named columns of numbers, perhaps with columns of text beside them."""

    name: str
    source: Any  # an array, a sparse matrix, or the path of a .npy file
    names: list[str]
    texts: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: list[str] = field(default_factory=list)

    def read(self, request: Request) -> Iterator[Rows]:
        positions = {name: j for j, name in enumerate(self.names)}
        if wrong := [name for name in request.numbers if name not in positions]:
            raise InputError(f'"{wrong[0]}" holds text, not numbers.\nLeave it out of --columns.')
        columns = [positions[name] for name in request.numbers]
        everything = columns == list(range(len(positions)))
        n_rows, step = self._array().shape[0], max(BLOCK_CELLS // len(positions), 16)
        for start in range(0, n_rows, step):
            rows = self._array()[start : start + step]
            rows = rows.toarray() if hasattr(rows, "toarray") else rows
            rows = np.array(rows) if isinstance(self.source, Path) else rows
            values: Floats = np.asarray(rows if everything else rows[:, columns], dtype=np.float64)
            check_values(values, request, lambda i: f"row {start + i + 1:,} of {self.name}")  # noqa: B023
            texts = {
                name: _as_labels(rows[:, positions[name]])
                if name in positions
                else self.texts[name].slice(start, step)
                for name in request.texts
            }
            done = (start + len(values)) / n_rows
            yield Rows(values, frame_of(texts, len(values)), done)

    def _array(self) -> Any:
        # A file is mapped anew for each block, as the pages of one lasting map would stay resident.
        return _load(self.source, self.name) if isinstance(self.source, Path) else self.source


def _as_labels(column: np.ndarray) -> pl.Series:
    """Return numbers that name rows or groups as text, whole ones without a ".0"."""
    labels = pl.Series(column.astype(np.float64) if column.dtype.kind == "f" else column)
    labels = labels.fill_nan(None) if column.dtype.kind == "f" else labels
    return labels.cast(pl.String).str.strip_suffix(".0")


def _load(path: Path, name: str) -> Any:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(
            f"{name} cannot be read as an array: {error}.\nSave plain numbers with numpy.save."
        ) from error
