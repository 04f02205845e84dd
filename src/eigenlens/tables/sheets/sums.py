"""Recognise a row of sums or means by its values alone."""

from collections.abc import Iterable, Iterator

import numpy as np

from eigenlens.tables.part import Floats, Rows
from eigenlens.tables.wording import note

# A total shown to four digits is still recognised.
_SUM_TOLERANCE = 5e-4
# Fewer rows say too little about what an ordinary row is like.
ENOUGH_ROWS = 8
# A row is taken for the mean of the others if chance would give it less often than this.
_CHANCE = 1e-5


def without_sum_row(blocks: Iterable[Rows], name: str, notes: list[str]) -> Iterator[Rows]:
    """Yield the blocks, less a last row that is the sum or mean of the rest, by whatever name."""
    last, recent, total, counts = None, np.empty((0, 0)), np.zeros(1), np.zeros(1)
    for block in blocks:
        if len(block.values):
            if last is not None:
                yield last
            sums, filled = column_sums(block.values)
            last, total, counts = block, total + sums, counts + filled
            recent = block.values if len(block.values) > ENOUGH_ROWS else recent
    if last is None:
        return
    row = last.values[-1]
    with np.errstate(all="ignore"):
        # Among a few small whole numbers, a row can be the sum of the others by chance.
        is_sum = counts.max(initial=0) > 5 and _is_sum(row, total - row)
        is_mean = len(recent) > 0 and _is_mean(row, (total - row) / (counts - 1), recent[-1000:-1])
    if is_sum or is_mean:
        what = "sum" if is_sum else "mean"
        note(notes, f"Skipped the last row of {name}, which is the {what} of the others.")
        last = Rows(last.values[:-1], last.texts[:-1], last.done)
    yield last


def column_sums(values: Floats) -> tuple[Floats, Floats]:
    """Return the sum of each column, and how many values it has."""
    counts = np.full(values.shape[1], float(len(values)))
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Floats = np.einsum("ij->j", values)  # Quicker than sum, if less exact.
        gaps = np.isnan(sums)
        sums[gaps] = np.nansum(values[:, gaps], axis=0)
    counts[gaps] -= np.isnan(values[:, gaps]).sum(axis=0)
    return sums, counts


def _is_sum(row: Floats, sums: Floats) -> bool:
    telling = ~np.isnan(row) & ((row != 0) | (sums != 0))
    matches = np.isclose(sums, row, rtol=_SUM_TOLERANCE, atol=0)[telling]
    return bool(len(matches) >= 2 and matches.all() and np.abs(row[telling]).max() > 1)


def _is_mean(row: Floats, means: Floats, others: Floats) -> bool:
    """Return whether `row` is the means as rounded, and too precisely so for chance."""
    step = last_place(row)
    if (np.abs(row - means) > 0.501 * step).any():
        return False
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    # The middle answer to every question is data, and so is the centre point of a design.
    telling = (row % 1 > 0) & (high > low) & ~np.isclose(row, (low + high) / 2, rtol=1e-9, atol=0)
    chances = np.minimum(2 * step / (high - low), 1)[telling]
    return bool(len(chances) >= 2 and chances.prod() < _CHANCE)


def last_place(values: Floats) -> Floats:
    """Return the unit of each value's last decimal, down to the sixth."""
    steps, each = 10.0 ** -np.arange(7), values[..., None]
    exact = np.isclose(np.round(each / steps) * steps, each, rtol=1e-13, atol=0)
    exact[..., -1] = True
    return np.asarray(steps[exact.argmax(axis=-1)])
