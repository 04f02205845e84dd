"""Recognise the rows that close a table without being data: totals, means and footnotes."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from eigenlens.tables.cells import Form, Grid
from eigenlens.tables.part import Flags, Floats, Rows, note, quoted, where

_SUMMARY = re.compile(
    r"(?i)((grand|overall|column) )?(totals?|sums?|means?|averages?|avg|median|count|minimum"
    r"|maximum|variance|st(andar)?d?[ ._]?dev(iation)?|std|summe|gesamt(summe)?|insgesamt"
    r"|mittelwert|durchschnitt|totaux|somme|moyenne|[ée]cart.type|totale|totaal|gemiddelde|suma"
    r"|soma|promedio|média|summa|итого|всего|среднее|合计|合計|总计|平均)"
    r"( (général|general|result|values?|overall|(all|of|for|over|across)\b.*))?[\s:.=*]*(\(.*\))?"
)
# These are also people, states or trades, so they count only below one of the above.
_MAYBE_SUMMARY = re.compile(r"(?i)(min|max|s\.?d|sem?|n|cv|var|range|all|media|\d\d%)[\s:.]*")
_FOOTNOTE = re.compile(r"(?i)[*†©]|(data )?(sources?|notes?|quelle|fuente)\b|.*:\s|(\S+\s+){5}")
# A total shown to four digits is still recognised.
_SUM_TOLERANCE = 5e-4


def is_summary(label: str) -> bool:
    """Return whether `label` is a word like Total or Mean."""
    return bool(_SUMMARY.fullmatch(label))


def without_closing_rows(
    grid: Grid, numeric: Flags, width: int, place: Callable[[int], str], notes: list[str]
) -> Grid:
    """Return the last rows of a table without its summary rows and footnotes."""
    keep = np.ones(len(grid), dtype=bool)
    end = len(grid)
    for i in range(len(grid) - 1, 0, -1):
        label, j = _label(grid, i)
        if _is_footnote(grid, i, numeric, width):
            end = i
        elif is_summary(label) or (label.lower(), _label(grid, i + 1)[0].lower()) == ("min", "max"):
            # "Average" is data where it is one of the column's categories.
            if label in grid.column(j)[:i] and not numeric[j]:
                note(notes, f"Rows labelled {quoted(label)} recur, so they were kept as data.")
                break
            end = i
            # Excel calls its subtotals "North Total", and closes them with a grand total.
            subtotal = (
                r"(^sub[- ]?|\s)total$" if label.lower() == "grand total" else "^sub[- ]?total"
            )
            keep &= ~grid.column(j).str.contains(f"(?i){subtotal}").to_numpy()
        elif not _MAYBE_SUMMARY.fullmatch(label):
            break
    keep[end:] = False
    if dropped := where(~keep):
        first = f"{place(grid.lines[dropped[0]])} ({quoted(_label(grid, dropped[0])[0])})"
        more = f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""
        note(notes, f"Skipped {first}{more}, taken for totals or notes.")
    return grid.keep(keep)


def without_sum_row(blocks: Iterable[Rows], name: str, notes: list[str]) -> Iterator[Rows]:
    """Yield the blocks, less a last row that is the sum of all others, whatever it is called."""
    last, total, n_rows = None, np.zeros(1), 0
    for block in blocks:
        if len(block.values):
            if last is not None:
                yield last
            last, total, n_rows = block, total + _sums(block.values), n_rows + len(block.values)
    if last is None:
        return
    row = last.values[-1]
    telling = ~np.isnan(row) & ((row != 0) | (total != 0))
    matches = np.isclose(total / 2, row, rtol=_SUM_TOLERANCE / 2, atol=0)[telling]
    # Among a few small whole numbers, a row can be the sum of the others by chance.
    if n_rows > 5 and len(matches) >= 2 and matches.all() and np.abs(row[telling]).max() > 1:
        note(notes, f"Skipped the last row of {name}, which is the sum of the others.")
        last = Rows(last.values[:-1], last.texts[:-1], last.done)
    yield last


def _sums(values: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Floats = values.sum(axis=0)
        gaps = np.isnan(sums)
        sums[gaps] = np.nansum(values[:, gaps], axis=0)
    return sums


def _label(grid: Grid, i: int) -> tuple[str, int]:
    """Return the cell that says what row `i` is, and its position."""
    if i == len(grid):
        return "", 0
    cells = {j: grid.text[i * grid.width + j] for j in where(grid.form[i] == Form.WORD)[:9]}
    first = int(grid.filled[i].argmax())
    j = next((j for j, cell in cells.items() if is_summary(cell)), first)
    return grid.text[i * grid.width + j], j


def _is_footnote(grid: Grid, i: int, numeric: Flags, width: int) -> bool:
    label, j = _label(grid, i)
    filled = grid.filled[i]
    if grid.form[i, j] != Form.WORD:
        return bool(re.fullmatch(r"\(?\d+ (rows|records)\)?", label))
    if grid.lengths[i] < width:
        # A row cut short still has its numbers in their columns, and follows the row before.
        set_off = any(_follows_gap(grid, k) for k in range(max(i - 5, 1), i + 1))
        return (set_off and filled.sum() <= 2 < width) or not (grid.numbers[i] & numeric).any()
    if filled.sum() > 1:
        return False
    return bool(numeric[j] or _follows_gap(grid, i) or _FOOTNOTE.match(label))


def _follows_gap(grid: Grid, i: int) -> bool:
    """Return whether there was a blank line above row `i`."""
    return bool(grid.lines[i] - grid.lines[i - 1] > 1 + "".join(grid.row(i - 1)).count("\n"))
