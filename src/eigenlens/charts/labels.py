"""Find a place for each label, inside the frame and clear of the others.

This is plain geometry, in points on the page, so both renderers share it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eigenlens.charts.chart import Arrows, Labels, Mark, Points
from eigenlens.charts.rows import Floats

# A label this far from its point is joined to it by a line.
LEADER = 5.0
# Places are tried on rings around the point. Optional labels try only the first few.
_RINGS = np.array([2, 7, 12, 17, 24, 33, 44, 58, 75, 100, 135, 180, 240.0])
_NEAR_RINGS = 4
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_HEADINGS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
# Costs, as the distance that a label would rather move: to turn back towards the origin, and to
# cover one cell of markers or of arrow. Chosen by eye, on Iris, spectra and questionnaires.
_TURNING, _MARKER, _ARROW = 5.0, 2.5, 9.0
_CELL = 3.0


def place(marks: Sequence[Mark], sizes: Floats, limits: Floats, frame: Floats) -> Floats:
    """Return the middle of each label, measured from its point, or NaN where there is no room.

    `sizes` has the width and height of every text of every `Labels` mark, in order. The `frame`
    has a width and a height, and shows `limits`: low and high for x, then for y.
    """

    def on_page(x: Floats, y: Floats) -> Floats:
        return (np.column_stack([x, y]) - limits[:, 0]) / (limits[:, 1] - limits[:, 0]) * frame

    origin = on_page(np.zeros(1), np.zeros(1))
    ink = _Ink(frame)
    for mark in marks:
        if isinstance(mark, Points):
            ink.add(on_page(mark.x, mark.y), _ARROW * 2 if mark.outlined else _MARKER)
        elif isinstance(mark, Arrows):
            ink.add(_along(origin, on_page(mark.x, mark.y)), _ARROW)

    groups = [mark for mark in marks if isinstance(mark, Labels)]
    points = np.vstack([on_page(mark.x, mark.y) for mark in groups])
    optional = np.array([mark.optional for mark in groups for _ in mark.texts])
    gaps = np.array([mark.gap for mark in groups for _ in mark.texts])
    # The box touches the ring with its side or corner, whichever faces the point.
    facing = np.clip(2 * _HEADINGS, -1, 1)
    halves, middles = sizes / 2 + (1.5, 0.5), np.full_like(points, np.nan)
    for i in np.argsort(optional, kind="stable"):
        point, half = points[i], halves[i]
        if (point < 0).any() or (point > frame).any() or (2 * half > frame).any():
            continue
        rings = gaps[i] + _RINGS[: _NEAR_RINGS if optional[i] else None, None, None]
        tries = (point + rings * _HEADINGS + half * facing).reshape(-1, 2)
        tries = np.clip(tries, half + 1, frame - half - 1)
        away = (point - origin[0]) / (np.hypot(*(point - origin[0])) + 1e-9)
        distance = clearance(tries - point, half) - gaps[i]
        cost = distance + ink.under(tries, half) + np.where(distance < 1, 10 * _ARROW, 0)
        # Right beside another label's point, it would seem to name that one.
        beside = _overlaps(tries, half + LEADER - 1, points[~optional]).any(axis=1)
        cost += np.where(beside & (distance > LEADER), 2 * _ARROW, 0)
        cost += np.tile(_TURNING * (1 - _HEADINGS @ away), len(rings))
        cost[_overlaps(tries, half + halves, middles).any(axis=1)] = np.inf
        best = int(cost.argmin())
        if np.isfinite(cost[best]):
            middles[i] = tries[best]
            if distance[best] > LEADER:
                end = np.clip(point, middles[i] - half, middles[i] + half)
                ink.add(_along(point[None], end[None]), _ARROW / 2)
    offsets: Floats = middles - points
    return offsets


def clearance(offsets: Floats, halves: Floats) -> Floats:
    """Return how far the edge of each box is from the point that its middle is measured from."""
    distances: Floats = np.linalg.norm(np.maximum(np.abs(offsets) - halves, 0), axis=-1)
    return distances


def _overlaps(these: Floats, reach: Floats, those: Floats) -> NDArray[np.bool_]:
    """Return whether each of these is within reach of each of those, both across and up."""
    across, up = (np.abs(these[:, None, d] - those[:, d]) < reach[..., d] for d in (0, 1))
    near: NDArray[np.bool_] = across & up
    return near


def _along(start: Floats, ends: Floats) -> Floats:
    """Return points on the lines from `start` to each end, about one in each cell."""
    steps = int(np.abs(ends - start).max(initial=0) / _CELL) + 2
    return (start + np.linspace(0, 1, steps)[:, None, None] * (ends - start)).reshape(-1, 2)


class _Ink:
    """A coarse picture of what is already drawn."""

    def __init__(self, frame: Floats) -> None:
        self._cells = np.zeros((frame // _CELL).astype(int) + 2)
        self._sums: Floats | None = None

    def add(self, points: Floats, cost: float) -> None:
        i, j = self._index(points) + 1
        self._cells[i, j] = np.maximum(self._cells[i, j], cost)
        self._sums = None

    def under(self, middles: Floats, half: Floats) -> Floats:
        """Return the cost of what each box would cover, from a summed-area table."""
        if self._sums is None:
            self._sums = self._cells.cumsum(axis=0).cumsum(axis=1)
        (x0, y0), (x1, y1) = self._index(middles - half), self._index(middles + half) + 1
        sums = self._sums
        covered: Floats = sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]
        # The square root keeps a label in a dense cloud near its point, not at the cloud's edge.
        return np.sqrt(np.maximum(covered, 0) * _ARROW)

    def _index(self, points: Floats) -> NDArray[np.intp]:
        return np.clip(points / _CELL, 0, np.array(self._cells.shape) - 2).astype(np.intp).T
