"""Recognise the rows that close a table without being data: totals, means and footnotes."""

import re
from collections.abc import Callable

import numpy as np

from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.part import Flags, where
from eigenlens.tables.sheets.sums import ENOUGH_ROWS, subtotals
from eigenlens.tables.wording import note, quoted

_SUMMARY = re.compile(
    r"(?i)((grand|overall|column) )?(totals?|sums?|means?|averages?|avg|median|count|minimum"
    r"|maximum|variance|st(andar)?d?[ ._]?dev(iation)?|std|summe|gesamt(summe)?|insgesamt"
    r"|mittelwert|durchschnitt|totaux|somme|moyenne|[ée]cart.type|totale|totaal|gemiddelde|suma"
    r"|soma|promedio|média|summa|итого|всего|среднее|合计|合計|总计|平均)"
    r"( (général|general|result|values?|overall|(all|of|for|over|across)\b.*|±.*))?"
    r"[\s:.=*]*(\(.*\))?"
)
# These are also people, states or trades, so they count only below one of the above.
_MAYBE_SUMMARY = re.compile(r"(?i)(min|max|s\.?d|sem?|n|cv|var|range|all|media|\d\d%)[\s:.]*")
_FOOTNOTE = re.compile(r"(?i)[*†©]|(data )?(sources?|notes?|quelle|fuente)\b|.*:\s|(\S+\s+){5}")
_SPREAD = re.compile(r"(?i)m(in|ax)imum|variance|st|[ée]cart")
# In standard deviations: a mean, even a weighted one, lies nearer the centre than most rows do.
_CENTRAL = 0.4


def is_summary(label: str) -> bool:
    """Return whether `label` is a word like Total or Mean."""
    return bool(_SUMMARY.fullmatch(label))


def is_ordinary(grid: Grid, i: int, label: str, numeric: Flags) -> bool:
    """Return whether row `i` is like the others despite its label, as a firm called Total is."""
    others = np.delete(grid.value[:, numeric], i, axis=0)
    neighbour = i - 1 if i == len(grid) - 1 else i + 1
    if len(others) < ENOUGH_ROWS or _SPREAD.match(label) or _follows_gap(grid, max(i, neighbour)):
        return False
    if len(set(grid.value[i, numeric])) == 1:
        return False  # a count of the rows
    if (grid.filled[neighbour] & ~grid.filled[i]).any() or not grid.numbers[i, numeric].all():
        return False
    seen = np.ma.masked_invalid(others)
    row, low, high = grid.value[i, numeric], seen.min(axis=0), seen.max(axis=0)
    outside = np.abs(row - (low + high) / 2) > 0.6 * (high - low)
    spread = ((row - seen.mean(axis=0)) / seen.std(axis=0)) ** 2
    return bool(outside.mean() < 0.1 and spread.mean() > _CENTRAL**2)


def without_closing_rows(
    grid: Grid,
    numeric: Flags,
    width: int,
    whole: bool,
    place: Callable[[int], str],
    notes: list[str],
) -> Grid:
    """Return the last rows of a table, or the `whole` of it, without summaries and footnotes."""
    keep = np.ones(len(grid), dtype=bool)
    end = len(grid)
    for i in range(len(grid) - 1, 0, -1):
        label, j = _label(grid, i)
        if _is_footnote(grid, i, numeric, width):
            end = i
        elif is_summary(label) or (label.lower(), _label(grid, i + 1)[0].lower()) == ("min", "max"):
            # "Average" is data where it is one of the column's categories.
            if label in grid.column(j)[:i] and not numeric[j]:
                keep &= ~subtotals(grid, where((grid.column(j) == label).to_numpy()), numeric)
                if keep[i]:
                    note(notes, f"Rows labelled {quoted(label)} recur, so they were kept as data.")
                break
            above = _label(grid, i - 1)[0]
            alone = not (is_summary(above) or _MAYBE_SUMMARY.fullmatch(above))
            alone &= i == len(grid) - 1 and not grid.column(j).str.contains("(?i)sub.?total").any()
            if whole and alone and is_ordinary(grid, i, label, numeric):
                note(notes, f"Kept {place(grid.lines[i])} ({quoted(label)}): it is like the rest.")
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
