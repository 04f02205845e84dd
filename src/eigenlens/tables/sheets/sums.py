"""Recognise rows of sums or means by their values alone."""

from collections.abc import Iterable, Iterator

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.part import Flags, Floats, Rows
from eigenlens.tables.wording import note

# A total shown to four digits is still recognised.
_SUM_TOLERANCE = 5e-4
# Fewer rows say too little about what an ordinary row is like.
ENOUGH_ROWS = 8
# A row is taken for the mean of the others if chance would give it less often than this.
_CHANCE = 1e-5
# Fewer rows than the first, or numbers up to the second, are often a sum by chance.
_FEWEST_ADDED, _SMALL = 5, 20
# Room for a sum, a mean, a spread, the extremes and a count.
_CLOSING_ROWS = 6


def without_sum_rows(
    blocks: Iterable[Rows], name: str, notes: list[str], on_top: bool
) -> Iterator[Rows]:
    """Yield the blocks, less rows at the end, or `on_top`, that sum up the rest, by any name."""
    last, first, recent = None, np.empty(0), np.empty((0, 0))
    total, counts, n_blocks = np.zeros(1), np.zeros(1), 0
    for block in (block for block in blocks if len(block.values)):
        if last is None:
            first = block.values[0].copy()
        else:
            yield last
        sums, filled = column_sums(block.values)
        last, total, counts, n_blocks = block, total + sums, counts + filled, n_blocks + 1
        recent = block.values if n_blocks == 1 or len(block.values) > ENOUGH_ROWS else recent
    if last is None:
        return
    keep = ~_closing(last.values, total, counts, recent)
    if not keep.all():
        rows = "a row" if (~keep).sum() == 1 else f"{(~keep).sum()} rows"
        note(notes, f"Skipped {rows} at the end of {name}, for the sum or mean of the others.")
    elif on_top and _is_sum(first, total / 2, recent[1:]):
        if n_blocks > 1:
            raise InputError(
                f"the first row of {name} is the sum of the others.\nCall it Total, or delete it."
            )
        note(notes, f"Skipped the first row of {name}, which is the sum of the others.")
        keep[0] = False
    yield last if keep.all() else last.filter(keep)


@np.errstate(all="ignore")
def _closing(values: Floats, total: Floats, counts: Floats, recent: Floats) -> Flags:
    """Flag a sum among the last rows, and a mean with the statistics that follow it."""
    flags, start = np.zeros(len(values), dtype=bool), max(len(values) - _CLOSING_ROWS, 0)
    sums, filled = column_sums(values[start:])
    total, counts = total - sums, counts - filled
    for i, row in enumerate(values[start:], start):
        others = (recent[:i] if recent is values else recent)[-1000:]
        if len(others) >= ENOUGH_ROWS and _is_mean(row, total / counts, others):
            flags[i:] = True
            break
        flags[i] = _is_sum(row, total, others)
        if not flags[i]:
            total, counts = total + np.nan_to_num(row), counts + ~np.isnan(row)
    return flags


def column_sums(values: Floats) -> tuple[Floats, Floats]:
    """Return the sum of each column, and how many values it has."""
    counts = np.full(values.shape[1], float(len(values)))
    with np.errstate(over="ignore", invalid="ignore"):
        sums: Floats = np.einsum("ij->j", values)  # Quicker than sum, if less exact.
        gaps = np.isnan(sums)
        sums[gaps] = np.nansum(values[:, gaps], axis=0)
    counts[gaps] -= np.isnan(values[:, gaps]).sum(axis=0)
    return sums, counts


@np.errstate(all="ignore")
def _is_sum(row: Floats, sums: Floats, others: Floats) -> bool:
    """Return whether `row` is the sums, in a way that `others`, some of the rows, make unlikely."""
    close = np.isclose(sums, row, rtol=_SUM_TOLERANCE, atol=0)
    if len(others) < _FEWEST_ADDED or close.sum() < 2:
        return False
    # Small whole numbers add up by chance, and so does a rare answer that is given twice.
    dwarfs = np.abs(row) > 2 * np.fmax.reduce(np.abs(others))
    precise = ((row % 1 > 0) | (np.abs(row) > _SMALL)) & ~(others == row).any(axis=0)
    if (close | np.isnan(row)).all():
        return bool((close & (dwarfs | precise)).sum() >= 2)
    # Rates and prices do not add up, so a quarter of the columns will do if they leave no doubt.
    return bool((close & dwarfs & precise).sum() >= max(2, np.isfinite(row).sum() / 4))


def _is_mean(row: Floats, means: Floats, others: Floats) -> bool:
    """Return whether `row` is the means as rounded, and too precisely so for chance."""
    step = last_place(row)
    # Where it recurs, someone has filled empty rows with the means.
    if (np.abs(row - means) > 0.501 * step).any() or (others == row).all(axis=1).any():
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
