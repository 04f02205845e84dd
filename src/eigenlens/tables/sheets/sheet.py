"""A table that people laid out in cells, whether in a text file or a workbook."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.cells.faults import check_cells, check_values
from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.cells.kinds import column_kinds, column_units
from eigenlens.tables.cells.notation import Notation, decide_notation
from eigenlens.tables.options import ReadOptions
from eigenlens.tables.part import Flags, Kind, NoRowsError, Request, Rows, Survey, frame_of, where
from eigenlens.tables.sheets.beside import columns_beside
from eigenlens.tables.sheets.captions import SUMMARY, which_say
from eigenlens.tables.sheets.closing import without_closing_rows, without_group_means
from eigenlens.tables.sheets.layout import Layout, find_layout
from eigenlens.tables.sheets.subtotals import Subtotals
from eigenlens.tables.sheets.sums import without_sum_rows
from eigenlens.tables.wording import note

# Instruments write up to so many lines of settings above their table.
_LONGEST_PREAMBLE = 100


@dataclass
class Sheet:
    """All that is needed to turn any rows of one table into numbers."""

    name: str
    line_word: str  # "line" or "row"
    layout: Layout
    numeric: Flags
    notation: Notation
    notes: list[str]
    captions: list[str]  # where a row would say that it is a subtotal; none if rows are variables
    words: set[str] = field(default_factory=set)  # the like of "Average" among the first data rows

    def place(self, line: int) -> str:
        return _place(self.line_word, self.name, line)

    def data_rows(self, grid: Grid, last: bool) -> Grid:
        """Return the rows that are data. The `last` rows of the table may close with others."""
        grid = grid.keep(grid.filled.any(axis=1) & (grid.lines >= self.layout.first_line))
        first, above = grid.column(0), self.layout.above
        needed = max(self.layout.positions.values()) + 1
        remark = ~(grid.numbers & self.numeric).any(axis=1) | (grid.lengths < needed)
        skip = first.str.contains(r"^(#\s|#[a-zA-Z]+\s|#$|```)").to_numpy() & remark
        for i in where(first.is_in([row[0] for row in above]).to_numpy()):
            skip[i] |= grid.row(i) in above
        if skip.any():
            note(self.notes, f"Skipped comments or repeated headers within {self.name}.")
        grid = grid.keep(~skip)
        if last:
            earlier = None if self.layout.first_line in grid.lines else self.words
            grid = without_closing_rows(grid, self.numeric, needed, earlier, self.place, self.notes)
            grid = without_group_means(grid, self.place, self.notes) if self.captions else grid
        margins = [*self.layout.margins, *range(self.layout.width, grid.width)]
        outside = grid.filled[:, margins].any(axis=1) | (grid.lengths > grid.width)
        for i in where(outside | (grid.lengths < needed))[:1]:
            n_cells = int(grid.lengths[i])
            fault = f"{n_cells:,} cell{'s' * (n_cells > 1)} where others have {self.layout.width:,}"
            if n_cells == self.layout.width:
                fault = "a value in a column without a name"
            remedy = "Correct it: mark each gap with NA, and quote text that holds the delimiter."
            if grid.lines[i] < _LONGEST_PREAMBLE:
                remedy += " If the table starts further down, say where with --header LINE."
            raise InputError(f"{self.place(grid.lines[i])} has {fault}.\n{remedy}")
        return grid

    def without_subtotals(self, grid: Grid) -> Grid:
        """Return the first data rows of the table less their subtotals."""
        if not (self.captions and (columns := where(self.numeric))):
            return grid
        captions = [grid.column(self.layout.positions[name]) for name in self.captions]
        values = self.notation[columns].read(grid, columns)[0]
        return grid.keep(~Subtotals(self.notes).flags(values, captions))

    def convert(self, grid: Grid, request: Request, done: float) -> Rows:
        """Return the requested columns of data rows, or raise an error about the first bad cell."""
        positions = self.layout.positions
        columns = [positions[name] for name in request.numbers]
        values, faults = self.notation[columns].read(grid, columns)
        if request.text_rows is not None:
            wordy = faults.any(axis=1) & ~grid.numbers[:, columns].any(axis=1)
            for row in map(grid.row, where(wordy)):
                request.text_rows.append([row[j] for j in positions.values()])
            grid, values, faults = grid.keep(~wordy), values[~wordy], faults[~wordy]
        check_cells(grid, columns, request, faults, self.place)
        check_values(values, request, lambda i: self.place(grid.lines[i]))
        texts = {name: grid.column(positions[name]).replace("", None) for name in request.texts}
        return Rows(values, frame_of(texts, len(grid)), done)


@dataclass
class GridPart:
    """A sheet whose cells are all in memory."""

    name: str
    notes: list[str]
    sheet: Sheet
    grid: Grid

    def read(self, request: Request) -> Iterator[Rows]:
        rows = self.sheet.convert(self.grid, request, done=1.0)
        return without_sum_rows([rows], self.name, self.notes, on_top=bool(self.sheet.captions))


def open_sheet(
    name: str, head: Grid, width: int, complete: bool, delimiter: str, options: ReadOptions
) -> tuple[Sheet, Grid, Survey]:
    """Study the first rows of a table. A workbook has no `delimiter`."""
    head = head.keep(head.filled.any(axis=1))
    if not len(head):
        raise NoRowsError(f"{name} is empty.\nGive a table with one row for each sample.")
    line_word = "line" if delimiter else "row"
    layout = find_layout(head, width, options, delimiter == " ", partial(_place, line_word, name))

    def study(grid: Grid) -> tuple[Sheet, list[Kind]]:
        units = column_units(grid)
        kinds = column_kinds(grid, units)
        notation = decide_notation(grid, kinds, units, delimiter, options.decimal_mark())
        numeric = np.array([kind == "numbers" for kind in kinds])
        first, *others = layout.positions
        wordy = [name for name in others if kinds[layout.positions[name]] in ("text", "dates")]
        # The rows of a transposed table are variables, and a total is as good a one as any.
        captions = [] if options.transpose else [first, *wordy[:1]]
        return Sheet(name, line_word, layout, numeric, notation, layout.notes, captions), kinds

    # Totals and notes are known by the columns' kinds, and must then have no say in them.
    sheet, kinds = study(head.keep(head.lines >= layout.first_line))
    body = sheet.without_subtotals(sheet.data_rows(head, last=complete))
    if len(body) < (head.lines >= layout.first_line).sum():
        sheet, kinds = study(body)

    if not complete:
        sheet.words = set(body.text.filter(which_say(SUMMARY, body.text)))

    names = [""] * head.width
    for column, j in layout.positions.items():
        names[j] = column
    sheet.notes += sheet.notation.describe(names, body, sheet.numeric)
    columns = list(layout.positions.values())
    padded = body.text.str.contains(r"^0[0-9]+$").to_numpy().reshape(body.form.shape).any(axis=0)
    doubts = {} if options.decimal or delimiter == "," else sheet.notation.doubts(body)
    survey = Survey(
        names=list(layout.positions),
        kinds=[kinds[j] for j in columns],
        values=sheet.notation[columns].read(body, columns)[0],
        texts={
            names[j]: body.column(j).filter(body.form[:, j] >= Form.WORD)
            for j in columns
            if kinds[j] not in ("numbers", "empty")
        },
        complete=complete,
        unnamed=layout.unnamed,
        repeated=layout.repeated,
        beside=columns_beside(body, layout),
        doubts={names[j]: readings for j, readings in doubts.items()},
        notation=sheet.notation[columns],
        zero_padded={names[j] for j in where(padded)},
    )
    return sheet, body, survey


def _place(line_word: str, name: str, line: int) -> str:
    return f"{line_word} {line:,} of {name}"
