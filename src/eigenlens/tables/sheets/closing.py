"""Recognise the rows at the ends of a table that are no data: totals, means and footnotes."""

import re
from collections.abc import Callable, Collection

import numpy as np

from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.part import Flags, where
from eigenlens.tables.sheets.captions import (
    BARE_SUMMARY,
    MAYBE_SUMMARY,
    MEAN_OF_GROUP,
    SUMMARY,
    is_summary,
    says,
)
from eigenlens.tables.sheets.statistics import is_statistic
from eigenlens.tables.sheets.sums import ENOUGH_ROWS
from eigenlens.tables.wording import note, quoted

_FOOTNOTE = re.compile(r"(?i)[*†©]|(data )?(sources?|notes?|quelle|fuente)\b|.*:\s|(\S+\s+){5}")
_SPREAD = re.compile(r"(?i)m(in|ax)imum|variance|st|[ée]cart")
# In standard deviations: a mean, even a weighted one, lies nearer the centre than most rows do.
_CENTRAL = 0.4
# Excel's descriptive statistics are 13 rows, and an office's footnotes a few dozen.
_MOST_STATISTICS, _MOST_FOOTNOTES = 13, 60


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
    earlier: Collection[str] | None,
    place: Callable[[int], str],
    notes: list[str],
) -> Grid:
    """Return a table's last rows without summaries and footnotes.

    `earlier` holds the words of its first rows, or is None if these rows are the whole table.
    """
    end = len(grid)
    for i in range(len(grid) - 1, 0, -1):
        label, j = _label(grid, i)
        if _is_footnote(grid, i, numeric, width):
            end = i
        elif is_summary(label) or (label.lower(), _label(grid, i + 1)[0].lower()) == ("min", "max"):
            # One of a column's categories, like "Average", is data unless its values say otherwise.
            if (label in grid.column(j)[:i] or label in (earlier or ())) and not numeric[j]:
                break
            above = _label(grid, i - 1)[0]
            alone = i == len(grid) - 1 and not says(f"{SUMMARY}|{MAYBE_SUMMARY}", above)
            alone &= not grid.column(j).str.contains("(?i)sub.?total").any()
            if earlier is None and alone and is_ordinary(grid, i, label, numeric):
                break
            end = i
        elif says(MAYBE_SUMMARY, label):
            samples = slice(_nearest_sample(grid, range(i, -1, -1)) + 1)
            recurs = label in grid.column(j)[samples]
            if not recurs and is_statistic(grid, i, label, samples, numeric, earlier is None):
                end = i
        elif not _is_unlike_the_rest(grid, i, numeric):
            break
    return _cut(grid, end, place, notes)


def without_group_means(grid: Grid, place: Callable[[int], str], notes: list[str]) -> Grid:
    """Return a table's last rows without a block like "Mean north" that a blank line sets off."""
    for i in range(len(grid) - 1, 0, -1):
        if not says(MEAN_OF_GROUP, _label(grid, i)[0]):
            break
        if _follows_gap(grid, i):
            return _cut(grid, i, place, notes)
    return grid


def _cut(grid: Grid, end: int, place: Callable[[int], str], notes: list[str]) -> Grid:
    if end < len(grid):
        first = f"{place(grid.lines[end])} ({quoted(_label(grid, end)[0])})"
        more = f" and {len(grid) - end - 1:,} more" if end < len(grid) - 1 else ""
        note(notes, f"Skipped {first}{more}, taken for totals or notes.")
    return grid.keep(np.arange(len(grid)) < end)


def is_opening_statistic(grid: Grid, i: int, header: int, numeric: Flags) -> bool:
    """Return whether row `i` is the like of SD, among a Mean and such just below the header."""
    start = _nearest_sample(grid, range(i, len(grid)))
    if not any(is_summary(_label(grid, k)[0]) for k in range(header + 1, start)):
        return False
    return is_statistic(grid, i, _label(grid, i)[0], slice(start, None), numeric, whole=False)


def _nearest_sample(grid: Grid, rows: range) -> int:
    """Return the first of a few `rows` that is not named like a statistic, or else the last."""
    rows = rows[: _MOST_STATISTICS + 1]
    plain = (i for i in rows if not says(f"{SUMMARY}|{MAYBE_SUMMARY}", _label(grid, i)[0]))
    return next(plain, rows[-1])


def _is_unlike_the_rest(grid: Grid, i: int, numeric: Flags) -> bool:
    """Return whether row `i` is near the end and mostly out of range, as a spread would be."""
    if i < max(len(grid) - _MOST_STATISTICS, ENOUGH_ROWS):
        return False
    row, rest = (
        grid.value[i, numeric],
        grid.value[: max(len(grid) - _MOST_STATISTICS, ENOUGH_ROWS), numeric],
    )
    outside = (row < np.fmin.reduce(rest)) | (row > np.fmax.reduce(rest))
    return bool(outside.sum() > max(0.7 * len(row), 1))


def _label(grid: Grid, i: int) -> tuple[str, int]:
    """Return the cell that says what row `i` is, and its position."""
    if i == len(grid):
        return "", 0
    cells = {j: grid.text[i * grid.width + j] for j in where(grid.form[i] == Form.WORD)[:9]}
    first = int(grid.filled[i].argmax())
    # After the numbers, "average of two runs" is a comment, as is any word in a row with a name.
    last = max(where(grid.numbers[i]), default=grid.width)
    named = min(cells, default=last) < last
    captions = (
        j
        for j, cell in cells.items()
        if (is_summary(cell) if j < last else not named and says(BARE_SUMMARY, cell))
    )
    j = next(captions, first)
    return grid.text[i * grid.width + j], j


def _is_footnote(grid: Grid, i: int, numeric: Flags, width: int) -> bool:
    label, j = _label(grid, i)
    filled = grid.filled[i]
    # A mark or a number, and what it stands for.
    cells = where(filled)
    if len(cells) == 2 < width and numeric[cells[1]] and grid.form[i, cells[1]] == Form.WORD:
        return _is_set_off(grid, i, _MOST_FOOTNOTES)
    if grid.form[i, j] != Form.WORD:
        return bool(re.fullmatch(r"\(?\d+ (rows|records)\)?", label))
    if grid.lengths[i] < width:
        # A row cut short still has its numbers in their columns, and follows the row before.
        return (_is_set_off(grid, i, 5) and filled.sum() <= 2 < width) or not (
            grid.numbers[i] & numeric
        ).any()
    if filled.sum() > 1:
        return False
    return bool(numeric[j] or _follows_gap(grid, i) or _FOOTNOTE.match(label))


def _is_set_off(grid: Grid, i: int, reach: int) -> bool:
    """Return whether there was a blank line within `reach` rows above row `i`."""
    return any(_follows_gap(grid, k) for k in range(i, max(i - reach - 1, 0), -1))


def _follows_gap(grid: Grid, i: int) -> bool:
    """Return whether there was a blank line above row `i`."""
    return bool(grid.lines[i] - grid.lines[i - 1] > 1 + "".join(grid.row(i - 1)).count("\n"))
