"""Find a place for each label, inside the frame and clear of the others.

This is plain geometry, in points on the page, so both renderers share it. A position is a complex
number, x + iy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.charts.chart import Arrows, Labels, Mark, Points
from eigenlens.engine import Array

Places = NDArray[Any]  # complex

# A label this far from its point is joined to it by a line.
LEADER = 7.5
# Places are tried on rings around the point. Optional labels try only the first few.
_RINGS = np.array([2, 7, 12, 17, 24, 33, 44, 58, 75, 100, 135, 180, 240.0])
_NEAR_RINGS = 4
_HEADINGS = np.exp(2j * np.pi * np.arange(20) / 20)
# Costs, as the distance that a label would rather move: to turn back towards the origin, and to
# cover a cell of each kind of ink. Chosen by eye, on Iris, spectra and questionnaires.
_TURNING, _MARKER, _ARROW, _TIP, _CENTROID = 6.0, 2.5, 9.0, 27.0, 600.0
# An optional label is left out if its best place costs this much, as hiding a centroid does.
_TOO_COSTLY = 70.0
_CELL, _PADDING, _NEIGHBOURLY = 3.0, 1.5 + 0.5j, 14.0


def place(marks: Sequence[Mark], sizes: Array, limits: Array, frame: Array) -> Array:
    """Return the middle of each label, measured from its point, or NaN where there is no room.

    `sizes` has the width and height of every text of every `Labels` mark, in order. The `frame`
    has a width and a height, and shows `limits`: low and high for x, then for y.
    """
    (left, _), (bottom, _) = limits
    across, up = frame / (limits[:, 1] - limits[:, 0])

    def on_page(x: Any, y: Any) -> Any:
        return (x - left) * across + 1j * (y - bottom) * up

    groups, origin = [mark for mark in marks if isinstance(mark, Labels)], on_page(0.0, 0.0)
    points = np.concatenate([on_page(mark.x, mark.y) for mark in groups])
    halves, middles = sizes @ [0.5, 0.5j] + _PADDING, np.full_like(points, np.nan)
    covered = _ink(marks, on_page, frame)
    starts = np.cumsum([0, *(len(mark.texts) for mark in groups)])
    for mark, start in sorted(zip(groups, starts, strict=False), key=lambda pair: pair[0].optional):
        own = slice(start, start + len(mark.texts))
        tries, costs = _options(mark, points[own], halves[own], origin, frame)
        costs += covered(tries, halves[own, None])
        for i, (places, cost) in enumerate(zip(tries, costs, strict=True), start):
            taken = ~np.isnan(middles)
            clashes = _within(places[:, None] - middles[taken], halves[i] + halves[taken])
            cost[clashes.any(axis=1)] = np.inf
            if cost[best := cost.argmin()] < (_TOO_COSTLY if mark.optional else np.inf):
                middles[i] = places[best]
    return np.column_stack([(middles - points).real, (middles - points).imag])


def needs_leader(offsets: Array, sizes: Array) -> NDArray[np.bool_]:
    """Return whether each label, at this offset from its point, is too far to go without a line."""
    return _clearance(offsets @ [1, 1j], sizes @ [0.5, 0.5j]) > LEADER


def _options(
    mark: Labels, points: Places, halves: Places, origin: complex, frame: Array
) -> tuple[Places, Array]:
    """Return a row of places to try for each label, and how far each is from ideal."""
    rings = mark.gap + _RINGS[: _NEAR_RINGS if mark.optional else None]
    headings, point, half = np.tile(_HEADINGS, len(rings)), points[:, None], halves[:, None]
    tries = point + np.repeat(rings, len(_HEADINGS)) * headings
    # The box touches the ring with its side or corner, whichever faces the point.
    x = tries.real + half.real * np.clip(2 * headings.real, -1, 1)
    y = tries.imag + half.imag * np.clip(2 * headings.imag, -1, 1)
    x = np.clip(x, half.real + 1, frame[0] - half.real - 1)
    tries = x + 1j * np.clip(y, half.imag + 1, frame[1] - half.imag - 1)

    # A label leans away from the origin, and from points so near that it might seem to name them.
    between = point - points
    lean = np.sign(points - origin) + (np.sign(between) * (abs(between) < _NEIGHBOURLY)).sum(axis=1)
    distances = _clearance(tries - point, half) - mark.gap
    costs = distances + _TURNING * (1 - (headings * np.sign(lean).conj()[:, None]).real)
    costs[distances < 1] += 10 * _ARROW
    middle = frame @ [0.5, 0.5j]
    costs[~(_within(points - middle, 1.001 * middle) & _within(halves + 1 + 1j, middle))] = np.inf
    return tries, costs


def _ink(
    marks: Sequence[Mark], on_page: Callable[[Any, Any], Any], frame: Array
) -> Callable[[Places, Places], Array]:
    """Return the cost of what a box would cover, as a function of its middle and half its size."""
    cells = np.zeros((frame // _CELL).astype(int) + 2)

    def cell(places: Places, shift: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        i = np.clip(places.real / _CELL, 0, cells.shape[0] - 2).astype(np.intp)
        j = np.clip(places.imag / _CELL, 0, cells.shape[1] - 2).astype(np.intp)
        return i + shift, j + shift

    drawn: dict[float, list[Places]] = {_MARKER: [], _ARROW: [], _TIP: [], _CENTROID: []}
    for mark in marks:
        if isinstance(mark, Points):
            drawn[_CENTROID if mark.outlined else _MARKER].append(on_page(mark.x, mark.y))
        elif isinstance(mark, Arrows):
            along = np.linspace(0, 1, len(cells))[:, None]
            drawn[_ARROW].append(on_page(along * mark.x, along * mark.y).ravel())
            drawn[_TIP].append(on_page(mark.x, mark.y))
    for cost, places in drawn.items():
        if places:
            cells[cell(np.concatenate(places), 1)] = cost
    sums = cells.cumsum(axis=0).cumsum(axis=1)

    def covered(middles: Places, halves: Places) -> Array:
        (x0, y0), (x1, y1) = cell(middles - halves, 0), cell(middles + halves, 1)
        total: Array = sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]
        # The square root keeps a label in a dense cloud near its point, not at the cloud's edge.
        return np.sqrt(total * _ARROW)

    return covered


def _within(offsets: Places, reach: Places) -> NDArray[np.bool_]:
    return np.asarray((abs(offsets.real) < reach.real) & (abs(offsets.imag) < reach.imag))


def _clearance(offsets: Places, halves: Places) -> Array:
    """Return how far the edge of each box is from the point that its middle is measured from."""
    across = np.maximum(np.abs(offsets.real) - halves.real, 0)
    up = np.maximum(np.abs(offsets.imag) - halves.imag, 0)
    distances: Array = np.sqrt(across * across + up * up)
    return distances
