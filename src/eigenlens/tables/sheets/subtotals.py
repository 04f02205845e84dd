"""Recognise rows within a table that sum up the group of rows above them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from eigenlens.tables.part import Flags, Floats, Request, Rows, frame_of
from eigenlens.tables.sheets.captions import (
    MAYBE_SUMMARY,
    OF_GROUP,
    SUBTOTAL,
    SUMMARY,
    says,
    which_say,
)
from eigenlens.tables.sheets.sums import column_sums, last_place
from eigenlens.tables.wording import note, quoted

# Beside a caption, this is near enough: the rows may have been rounded after they were added.
_TOLERANCE = 5e-3
_NAMED = f"{SUMMARY}|{SUBTOTAL}|{OF_GROUP}"


@dataclass
class Subtotals:
    """Takes a table's blocks in order. A caption and the values must both say that a row is one."""

    notes: list[str]
    _sums: Floats | float = 0.0  # of the group that the last block left open
    _counts: Floats | float = 0.0
    _closed: bool = False  # the last row was a subtotal
    _told: set[str] = field(default_factory=set)

    def flags(self, values: Floats, captions: Sequence[pl.Series]) -> Flags:
        """Flag the subtotals among some rows, given the columns that may name them."""
        named = np.zeros(len(values), dtype=bool)
        for column in captions:
            named |= which_say(_NAMED, column)
        if not len(values) or not (named.any() or self._closed):
            sums, counts = column_sums(values)
            self._sums, self._counts = self._sums + sums, self._counts + counts
            return named
        beside = np.zeros_like(named)
        for column in captions:
            means = which_say("mean|average|avg|median|mittelwert|moyenne", column)
            beside |= (
                _with_followers(means, which_say(MAYBE_SUMMARY, column), self._closed) & ~means
            )
        found = np.any([which_say(SUBTOTAL, column) for column in captions], axis=0)
        found[named] |= _sum_up(values[named], *self._groups(values, named, named | beside))
        found = _with_followers(found, named | beside, self._closed)
        self._closed = bool(found[-1])
        self._tell("Skipped subtotals, such as {}.", found, captions)
        kept = np.any([which_say(SUMMARY, column) for column in captions], axis=0) & ~found
        self._tell("Kept rows such as {}: they do not sum up the rows above.", kept, captions)
        return found

    def _tell(self, decision: str, rows: Flags, captions: Sequence[pl.Series]) -> None:
        if rows.any() and decision not in self._told:
            self._told.add(decision)
            cells = (column[int(rows.argmax())] or "" for column in captions)
            example = next((cell for cell in cells if says(_NAMED, cell)), "")
            note(self.notes, decision.format(quoted(example)))

    def _groups(self, values: Floats, ends: Flags, others: Flags) -> tuple[Floats, Floats]:
        """Return the sums and counts of the rows before each end, leaving out the `others`."""
        counted = ~np.isnan(values) & ~others[:, None]
        starts = np.r_[0, np.flatnonzero(ends)]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.add.reduceat(np.where(counted, values, 0), starts)
        counts = np.add.reduceat(counted, starts, dtype=float)
        sums[0] += self._sums
        counts[0] += self._counts
        self._sums, self._counts = sums[-1], counts[-1]
        return sums[:-1], counts[:-1]


def without_subtotals(
    read: Callable[[Request], Iterable[Rows]],
    request: Request,
    captions: Sequence[str],
    notes: list[str],
) -> Iterator[Rows]:
    """Yield the requested rows less the subtotals. The `captions` are read along, to find them."""
    captions = [name for name in captions if request.numbers and name not in request.numbers]
    if not captions:
        yield from read(request)
        return
    subtotals, names = Subtotals(notes), tuple(dict.fromkeys([*request.texts, *captions]))
    for rows in read(replace(request, texts=names)):
        found = subtotals.flags(rows.values, [rows.texts[name] for name in captions])
        values, texts, done = rows.filter(~found) if found.any() else rows
        yield Rows(values, frame_of({n: texts[n] for n in request.texts}, len(values)), done)


@np.errstate(all="ignore")
def _sum_up(rows: Floats, sums: Floats, counts: Floats) -> Flags:
    """Flag the rows that are the sums of their groups, or the means."""
    several = counts.max(axis=1) > 1
    telling = ~np.isnan(rows) & ((rows != 0) | (sums != 0))
    added = np.isclose(rows, sums, rtol=_TOLERANCE, atol=0) & telling
    # Rates and prices do not add up, so half of the columns will do, if there were rows to add.
    is_sum = added.any(axis=1) & (2 * added.sum(axis=1) >= telling.sum(axis=1))
    is_sum &= several | ((rows == sums) | ~telling).all(axis=1)
    averaged = np.abs(rows - sums / counts) <= 0.501 * last_place(rows[:20]).min(axis=0, initial=1)
    is_mean = (averaged | ~telling).all(axis=1) & ((rows % 1 > 0).sum(axis=1) > 1)
    # Where "Average" is a rating, one of its many rows may lie at the mean by chance.
    found: Flags = is_sum | is_mean
    return found if 2 * found[several].sum() >= several.sum() else np.zeros_like(found)


def _with_followers(rows: Flags, may_follow: Flags, before: bool) -> Flags:
    """Extend each flagged row over the rows right below it that `may_follow`."""
    numbers = np.arange(len(rows))
    leaders = np.maximum.accumulate(np.where(rows | ~may_follow, numbers, -1))
    return np.append(rows, before)[leaders]
