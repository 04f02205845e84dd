"""Find the table among the first rows of a file or sheet: its titles, header and first row."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.cells.kinds import column_kinds, column_units, is_unit
from eigenlens.tables.columns.selection import fold
from eigenlens.tables.options import ReadOptions
from eigenlens.tables.part import Flags, NoRowsError, distinct_names, where
from eigenlens.tables.sheets.captions import DESCRIPTION, MAYBE_SUMMARY, is_summary, says
from eigenlens.tables.sheets.closing import is_opening_statistic, is_ordinary
from eigenlens.tables.sheets.header import is_numbering, is_numeric_header, is_scale
from eigenlens.tables.wording import listed

_HEADER_HELP = "Say --header LINE for the line that holds the names, or --header no."


@dataclass(frozen=True)
class Layout:
    """Where a table's columns and rows are."""

    positions: dict[str, int]  # of each column among the cells of a row
    unnamed: set[str]
    repeated: dict[str, str]  # the names that were changed, and what they were
    margins: list[int]  # the positions that have neither a name nor values
    width: int  # the usual number of cells in a row
    first_line: int  # of the data
    above: list[list[str]]  # the rows before the data, which joined files repeat
    notes: list[str]


def find_layout(
    grid: Grid, width: int, options: ReadOptions, by_spaces: bool, place: Callable[[int], str]
) -> Layout:
    """Return the layout of a grid without blank rows, most of which have `width` cells."""
    told = options.header_line()
    rows = _Rows(grid, width)
    start = rows.first_of_data()
    if told is False:
        header = None
    elif (
        told is None
        and options.names
        and set(map(fold, grid.row(start))) >= set(map(fold, options.names))
    ):
        header = start  # Names that are numbers look like data, but these are a model's.
    elif told is None or told is True:
        header = rows.find_header(start, bool(told), options.transpose, place)
    elif told in grid.lines:
        header = int(np.searchsorted(grid.lines, told))
    else:
        raise InputError(f"--header names {place(told)}, which is empty or out of reach.")

    notes = []
    if header is None:
        # Rows with many gaps look like titles, but they fit the table and hold no stray word.
        while start and rows.fits[start - 1] and not rows.is_title(start - 1):
            start -= 1
        cells, top = [""] * width, start
        notes.append("No header: the columns are called V1, V2, ...")
    else:
        top, start = header, header + 1
        while start < len(grid) and not options.transpose and rows.describes(start, header):
            start += 1
        if n_skipped := start - header - 1:
            more = f" and {n_skipped - 1} more" if n_skipped > 1 else ""
            first = place(grid.lines[header + 1])
            notes.append(f"Skipped {first}{more}, taken for units, descriptions or totals.")
        cells = _align(grid, header, start, width, place)
        if any(cells[width:]):
            # Between spaces, the spare name is more likely the second word of another.
            if by_spaces:
                raise _mismatch(grid, header, width, place)
            notes.append(
                f"The header's last name, {listed(cells[width:])}, has no column below it."
            )
        cells = cells[:width] + [""] * (width - len(cells))
    if start == len(grid):
        raise NoRowsError(f"there are no data rows below the header on {place(grid.lines[top])}.")
    if top:
        notes.insert(0, f"Skipped the titles above {place(grid.lines[top])}.")

    used = set(where(grid.filled[start:, :width].any(axis=0)))
    kept = [j for j, cell in enumerate(cells) if cell or j in used]
    if header is None:
        # An unnamed column may fill up later. Only those around the table are surely margins.
        kept = list(range(kept[0], kept[-1] + 1))
    given = [" ".join(unicodedata.normalize("NFC", cells[j]).splitlines()) for j in kept]
    names = distinct_names(given)
    if repeated := {
        name: old for name, old in zip(names, given, strict=True) if old and name != old
    }:
        notes.append(f"Repeated column names became {listed(repeated)}.")
    return Layout(
        positions=dict(zip(names, kept, strict=True)),
        unnamed={name for name, old in zip(names, given, strict=True) if not old},
        repeated=repeated,
        margins=sorted(set(range(width)) - set(kept)),
        width=width,
        first_line=int(grid.lines[start]),
        above=[grid.row(i) for i in range(start) if told is None or rows.words[i]],
        notes=notes,
    )


class _Rows:
    """How each row compares with the numeric columns of the body."""

    def __init__(self, grid: Grid, width: int) -> None:
        self.grid = grid
        body = grid.keep((grid.lengths == width) & grid.numbers.any(axis=1))
        units = column_units(body)
        self.numeric = np.array([kind == "numbers" for kind in column_kinds(body, units)])
        # "100m" above plain numbers is a name.
        number = grid.numbers & ((grid.unit == "") | (grid.unit == units))
        self.word: Flags = (grid.form >= Form.WORD) & ~number & self.numeric
        self.words, self.numbers = self.word.sum(axis=1), (number & self.numeric).sum(axis=1)
        self.filled = grid.filled.sum(axis=1)
        self.usual = np.median(body.filled.sum(axis=1)) if len(body) else self.filled.max()
        self.used = int(np.flatnonzero(body.filled.any(axis=0)).max(initial=0)) + 1
        self.comment = grid.column(0).str.contains(r"^(#|//|%|!|@)").to_numpy()
        self.fits = (grid.lengths >= self.used) & ~grid.filled[:, width:].any(axis=1)
        near = (grid.lengths >= self.used - 1) & (grid.lengths <= width + 1)
        self.wordy = (
            near
            & (self.words >= np.maximum(self.numbers, 1))
            & (2 * self.words >= self.numeric.sum())
            & ((self.filled > 1) | (self.numeric.sum() == 1))
        )

    def first_of_data(self) -> int:
        """Return the first row that is well filled with numbers and is not just above a header."""
        data = self.fits & (self.numbers > 0) & ~self.wordy & (2 * self.filled > self.usual)
        below = int(self.comment.argmin())
        if self._is_names(below):  # Comments above a header may hold numbers, as GEO's do.
            data[:below] = False
        for i in where(data):
            following = range(i + 1, min(i + 4, len(data)))
            if self.wordy[:i].any() or not any(map(self._is_names, following)):
                return i
        return min(1, len(data) - 1)

    def find_header(
        self, start: int, exists: bool, first: bool, place: Callable[[int], str]
    ) -> int | None:
        """Return the row of names at or above row `start`. With `first`, the top one of several."""
        grid = self.grid
        if not self.numeric.any():
            return int((2 * self.filled > self.usual).argmax())
        named = where(self.wordy[:start])
        # A header may be written as a comment, and so may its units.
        named = [
            i for i in named if not self.comment[i] or (i >= start - 2 and self.wordy[start - 1])
        ]
        best = max(reversed(named), key=self._preference, default=None)
        if best is not None and self._is_names(best):
            numbering = is_numbering(grid, start, best, self.numeric)
            if not exists and not numbering and is_scale(grid, start, self.numeric):
                raise InputError(
                    f"{place(grid.lines[start])} looks like a second header, of numbers.\n"
                    f"Say --header {grid.lines[start]} if it is, or --header yes if it is data."
                )
            return next(i for i in named if self._is_names(i)) if first else best
        # Group names may stand above a header of years.
        if verdict := is_numeric_header(grid, start, self.numeric):
            return start
        if best is not None:
            return best
        above = start - 1
        if start and not self.comment[above] and self.filled[above] > 1:
            if grid.lengths[above] == self.used - 1 and self.numbers[above]:
                if exists or not self.numeric[0] or is_numeric_header(grid, above, self.numeric):
                    return above
                return None
            if self.words[above] and grid.lines[above] + 1 == grid.lines[start]:
                if self.fits[above]:
                    return above
                raise _mismatch(grid, above, self.used, place)
        if verdict is None and not exists:
            raise InputError(
                f"{place(grid.lines[start])} holds numbers, but unlike those below it.\n"
                "Say --header yes if they name the columns, or --header no if they are data."
            )
        return start if exists else None

    def is_title(self, i: int) -> bool:
        """Return whether row `i`, above a table with no header, is no row of that table."""
        lone_word = self.filled[i] == 1 and not self.grid.numbers[i].any()
        return bool(self.comment[i] or (lone_word and not self.numbers[i]))

    def describes(self, i: int, header: int) -> bool:
        """Return whether row `i`, just below the header, holds units or totals and no sample."""
        grid, cells = self.grid, self.grid.row(i)
        first = int(grid.filled[i].argmax())
        if is_summary(cells[first]):
            recurs = cells[first] in grid.column(first)[i + 1 :]
            rest = grid.keep(np.arange(len(grid)) >= i)
            return not (
                recurs or len(rest) == 1 or is_ordinary(rest, 0, cells[first], self.numeric)
            )
        if says(DESCRIPTION, cells[first]) or is_numbering(grid, i, header, self.numeric):
            return True
        if says(MAYBE_SUMMARY, cells[first]) and is_opening_statistic(
            grid, i, header, self.numeric
        ):
            return True
        if not self.words[i]:
            # A header of several rows may end with one that only names the index.
            return i > header + 1 and not grid.filled[i, self.numeric].any()
        # A pure number has the unit 1, but numbers beside other words are a sample's.
        if self.numbers[i] and not is_unit(pl.Series(cells).filter(self.word[i])).all():
            return False
        if self.numbers[i] > self.words[i] or (np.modf(grid.value[i])[0] > 0).any():
            return False
        # A word that recurs below, like "n.d.", or that holds a number, like "<0.1", is data.
        j = int(self.word[i].argmax())
        recurs = cells[j] != "-" and cells[j] in grid.column(j)[i + 1 :]
        has_id = not self.numeric[first] and re.fullmatch(r"[\w-]*\d", cells[first])
        return not (recurs or has_id or cells[j].startswith(("<", ">")) or grid.numbers[i, j])

    def _preference(self, i: int) -> tuple[int, bool, bool]:
        """Rank rows of names: short names before the questions that a survey tool adds."""
        prose = any(cell.endswith("?") or cell.count(" ") > 4 for cell in self.grid.row(i)[:50])
        return self._merit(i), not self.comment[i], not prose

    def _is_names(self, i: int) -> bool:
        return bool(self.wordy[i]) and self._merit(i) > 0.7 * self.numeric.sum()

    def _merit(self, i: int) -> int:
        """Count the row's different cells that could be names rather than units or prose."""
        cells = pl.Series(self.grid.row(i))[: self.used].unique()
        unlike = cells.str.contains(r"^$|^[(\[{<].*|^-+$|^.{60}").to_numpy()
        return int((~unlike & ~(is_unit(cells) & (cells.str.len_chars() > 1).to_numpy())).sum())


def _align(
    grid: Grid, header: int, start: int, width: int, place: Callable[[int], str]
) -> list[str]:
    """Return the cells of the header, each above its column."""
    cells = grid.row(header)[: grid.lengths[header]]
    if cells[0] == "#" and len(cells) > width:
        del cells[0]
    cells[0] = cells[0].removeprefix("# ")
    used = int(np.flatnonzero(grid.filled[start:, :width].any(axis=0)).max(initial=0)) + 1
    if grid.lengths[header] > width + 1 or len(cells) < used - 1:
        raise _mismatch(grid, header, used, place)
    if len(cells) == width - 1 and len([cell for cell in cells if cell]) < used == width:
        first = grid.column(0)[start:]
        # R calls a second copy of row 7 "7.1".
        row_names = (
            first.n_unique() == len(first) and not first.str.contains(r"[.,](\d\d|[3-9])").any()
        )
        if row_names or (
            not grid.numbers[start:, 0].any() and grid.numbers[start:, width - 1].any()
        ):
            cells.insert(0, "")  # R writes no name above the row names.
        elif grid.numbers[start:, width - 1].any():
            raise _mismatch(grid, header, used, place)
    return cells


def _mismatch(grid: Grid, header: int, width: int, place: Callable[[int], str]) -> InputError:
    return InputError(
        f"{place(grid.lines[header])} has {grid.lengths[header]:,} names, but the rows below "
        f"have {width:,} cells.\nCorrect the header or give the --delimiter. {_HEADER_HELP}"
    )
