"""What a chart shows, as plain data. A renderer only draws and escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eigenlens.engine import Array

INK, GREY, PALE, BLUE, RED = "#22272e", "#68717c", "#b9c0c8", "#0072b2", "#d55e00"
# Viridis for quantities, and ColorBrewer's blue to red for values with a sign.
SEQUENTIAL = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
DIVERGING = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
BAR_WIDTH = 0.76

Shape = Literal["circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "x"]


@dataclass(frozen=True)
class Points:
    """Markers, in one colour or shaded by a quantity. Sizes, here and below, are in points."""

    x: Array
    y: Array
    color: str = BLUE
    shape: Shape = "circle"
    size: float = 5
    opacity: float = 1
    outlined: bool = False
    z: Array | None = None
    shades: Array | None = None
    hover: Sequence[str] = ()
    series: str | None = None  # the legend entry, shared by all the marks of one group


@dataclass(frozen=True)
class Line:
    x: Array
    y: Array
    color: str = INK
    width: float = 1.4
    dashed: bool = False
    filled: bool = False
    series: str | None = None


@dataclass(frozen=True)
class Bars:
    places: Array
    lengths: Array
    color: str = BLUE
    horizontal: bool = False
    texts: Sequence[str] = ()
    hover: Sequence[str] = ()
    series: str | None = None
    text_lengths: Array | None = None  # where the texts stand, if not at the ends of the bars


@dataclass(frozen=True)
class Arrows:
    """Arrows from the origin."""

    x: Array
    y: Array
    color: str = INK
    hover: Sequence[str] = ()


@dataclass(frozen=True)
class Labels:
    """Names near their points, most important first, moved so that none covers another."""

    x: Array
    y: Array
    texts: Sequence[str]
    color: str = INK
    size: float = 9
    gap: float = 0  # the radius of the markers that they name
    optional: bool = False  # leave one out rather than move it far


@dataclass(frozen=True)
class Rule:
    """A line right across the chart, at `value` on one axis."""

    axis: Literal["x", "y"]
    value: float
    color: str = GREY
    dashed: bool = True
    series: str | None = None


@dataclass(frozen=True)
class Grid:
    """A matrix of coloured cells. Cell (i, j) is centred on x = j, y = i."""

    values: Array
    names: Sequence[str]
    texts: Sequence[Sequence[str]] = ()


Mark = Points | Line | Bars | Arrows | Labels | Rule | Grid


@dataclass(frozen=True)
class Axis:
    title: str
    limits: tuple[float, float]
    ticks: Mapping[int, str] | None = None
    slanted: bool = False

    @property
    def span(self) -> float:
        return abs(self.limits[1] - self.limits[0])


@dataclass(frozen=True)
class ColorScale:
    title: str
    limits: tuple[float, float]
    colors: Sequence[str]


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    notes: Sequence[str] = ()
    height: float | None = None  # of the plotting area, in inches; None makes the axes equal
    legend_title: str = ""
    scale: ColorScale | None = None
    z: Axis | None = None

    @property
    def legend(self) -> dict[str, Points | Line | Bars | Rule]:
        """The first mark of each series, which stands for it in the legend."""
        entries: dict[str, Points | Line | Bars | Rule] = {}
        for mark in self.marks:
            if isinstance(mark, Points | Line | Bars | Rule) and mark.series is not None:
                entries.setdefault(mark.series, mark)
        return entries


ORIGIN = (Rule("x", 0, PALE, dashed=False), Rule("y", 0, PALE, dashed=False))


def padded(values: Array, margin: float = 0.05) -> tuple[float, float]:
    """Return limits that hold `values`, with a share of their range to spare at each end."""
    low, high = float(np.min(values)), float(np.max(values))
    spare = margin * (high - low) if high > low else abs(high) or 1.0
    return low - spare, high + spare


def extent(marks: Sequence[Mark]) -> Array:
    """Return the origin and every point that the marks reach, as a row of x and a row of y."""
    placed = [mark for mark in marks if isinstance(mark, Points | Line | Arrows)]
    reach = np.hstack([np.zeros((2, 1)), *(np.stack([mark.x, mark.y]) for mark in placed)])
    # Room for a name beyond its arrow. About 55 letters span the chart.
    letter = np.ptp(reach, axis=1).max() / 55
    for mark in marks:
        if isinstance(mark, Labels) and not mark.optional:
            lengths = np.minimum([len(text) + 1 for text in mark.texts], 15) * letter
            ends = [mark.x + np.sign(mark.x) * lengths, mark.y + np.sign(mark.y) * 2 * letter]
            reach = np.hstack([reach, ends])
    return reach


def equal_axes(titles: Sequence[str], reach: Array) -> tuple[Axis, Axis]:
    """Return axes around `reach` that, on one scale, are between square and twice as wide."""
    middle = (reach.max(axis=1) + reach.min(axis=1)) / 2
    width, height = np.ptp(reach, axis=1) / 2
    spare = 0.1 * max(width, height) or 1.0
    halves = np.array([max(width, height), max(height, width / 2)]) + spare
    x, y = (Axis(t, (m - h, m + h)) for t, m, h in zip(titles, middle, halves, strict=True))
    return x, y
