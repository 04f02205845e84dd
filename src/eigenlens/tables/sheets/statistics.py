"""Whether a row called Max, N or SD is that statistic of the others, or a sample of that name."""

import numpy as np

from eigenlens.tables.cells.grid import Grid
from eigenlens.tables.part import Flags, Floats
from eigenlens.tables.sheets.captions import COUNT, DEVIATION, GREATEST, LEAST, says
from eigenlens.tables.sheets.sums import last_place

# Deviations are shown rounded.
_ROUNDING = 0.02
# The last rows of a table may vary so much more or less than all do, apart from chance.
_DRIFT = 0.2


def is_statistic(
    grid: Grid, i: int, label: str, samples: slice, numeric: Flags, whole: bool
) -> bool:
    """Compare row `i` with the `samples`, which are all that the table has if it is `whole`."""
    columns = numeric & grid.numbers[i] & (grid.numbers[samples].sum(axis=0) > 1)
    row, others = grid.value[i, columns], grid.value[samples, columns]
    if len(row) < 2:
        return False
    # Only a row below the samples knows from its line how many there can be.
    most_rows = grid.lines[i] if samples.stop else row.max()
    return bool(_agreeing(label, row, others, whole, most_rows).mean() > 0.8)


@np.errstate(all="ignore")
def _agreeing(label: str, row: Floats, others: Floats, whole: bool, most_rows: float) -> Flags:
    counts = (~np.isnan(others)).sum(axis=0)
    if says(f"{LEAST}|{GREATEST}", label):
        sign = -1 if says(LEAST, label) else 1
        excess = sign * row - np.nanmax(sign * others, axis=0)
        return np.asarray((np.abs(excess) if whole else -excess) <= 0.501 * last_place(row))
    if says(COUNT, label):
        plausible = (row >= counts) & (row % 1 == 0) & (row <= most_rows) & (2 * row > most_rows)
        return np.asarray(row == counts if whole else plausible)
    if says(DEVIATION, label):
        # The divisor may have been n or n - 1, and a few rows give only an estimate.
        tolerance = _ROUNDING + 1 / counts if whole else _DRIFT + 3 / np.sqrt(counts)
        return np.asarray(np.abs(row / np.nanstd(others, axis=0) - 1) <= tolerance)
    return np.zeros(len(row), dtype=bool)
