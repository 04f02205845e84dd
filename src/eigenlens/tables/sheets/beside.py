"""Recognise a second, shorter table to the right of the first, such as one of group means."""

import numpy as np

from eigenlens.tables.cells.grid import Grid
from eigenlens.tables.sheets.layout import Layout

# In fewer rows, a column often ends early by chance.
_FEWEST_ROWS = 6


def columns_beside(body: Grid, layout: Layout) -> set[str]:
    """Return the columns beyond an empty one, if they end early or also repeat the names."""
    names, positions = list(layout.positions), np.array(list(layout.positions.values()))
    gaps = np.flatnonzero(np.diff(positions) > 1) + 1
    if not len(gaps) or len(body) < _FEWEST_ROWS:
        return set()
    filled = body.filled[:, positions]
    heights = np.where(filled.any(axis=0), len(body) - filled[::-1].argmax(axis=0), 0)
    onwards = np.maximum.accumulate(heights[::-1])[::-1]
    numbers = np.cumsum(body.numbers[:, positions].any(axis=0))
    repeats = np.cumsum([name in layout.repeated for name in reversed(names)])[::-1]
    for j in gaps[(numbers[gaps - 1] > 1) & (onwards[gaps] > 0)]:
        short = 2 * onwards[j] <= len(body)
        if short or (onwards[j] < onwards[0] and 2 * repeats[j] >= len(names) - j):
            return set(names[j:])
    return set()
