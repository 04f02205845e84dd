"""Charts of how the variables make up the components."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from eigenlens.charts.chart import (
    BLUE,
    GREY,
    INK,
    ORIGIN,
    PALE,
    RED,
    Arrows,
    Axis,
    Bars,
    Chart,
    Labels,
    Line,
    Mark,
    Points,
    Rule,
    equal_axes,
    extent,
    padded,
)
from eigenlens.charts.groups import COLORS
from eigenlens.charts.scores import group_notes
from eigenlens.charts.subject import Subject
from eigenlens.charts.text import figure, percent, shorten
from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.stats.interpretation import ratio, strongest

# Fifteen names fit around a circle. It is not worth leaving out just a few more.
_ARROWS, _ALL_ARROWS, _BARS, _ALL_BARS = 15, 20, 20, 25
# More lines than this tangle.
_LINES = 4
# Enough faint dots to show where the variables without arrows lie.
_DOTS = 1500
# Rows' names compete with the arrows' names, so a biplot has room for fewer.
_MOST_NAMED = 45


def loadings(
    subject: Subject, components: int | Sequence[int] | None = None, top: int | None = None
) -> Chart:
    if subject.positions is not None and top is None:
        most = _LINES if components is None else len(COLORS)
        return _lines(subject, subject.positions, subject.pick(components, 1, most))
    shown = subject.pick(components, 1, 2)
    if len(shown) == 1:
        values = subject.loadings[:, shown[0]]
        chart = _ranking(subject, values, values, top, figure)
        return replace(chart, title=f"Loadings on {subject.title(shown[0])}")
    marks, notes = _arrows(subject, shown, subject.loadings, top, BLUE, dots=True)
    x, y = equal_axes(subject.titles(shown), extent(marks))
    return Chart("Loadings", x, y, [*ORIGIN, *marks], notes)


def circle(
    subject: Subject, components: int | Sequence[int] | None = None, top: int | None = None
) -> Chart:
    shown = subject.pick(components, 2, 2)
    marks, notes = _arrows(subject, shown, subject.correlations, top, BLUE, dots=True)
    if extra := list(subject.supplementary.items())[:_ARROWS]:
        tips = np.nan_to_num([values[shown] for _, values in extra])
        marks += _named_arrows(subject, shown, [name for name, _ in extra], tips, RED, 1)
        notes.append("Orange arrows are supplementary variables.")
    # Correlations with two correlated components fill an ellipse, not the circle.
    r = 0 if subject.rotation is None else subject.rotation.correlations[shown[0], shown[1]]
    turn = np.linspace(0, 2 * np.pi, 120)
    rim = Line(np.cos(turn), np.cos(turn - np.arccos(r)), GREY, 0.9)
    marks = [*ORIGIN, rim, *marks]
    x, y = equal_axes(subject.titles(shown), extent(marks))
    notes.insert(0, "An arrow near the rim is well shown by these two components.")
    if abs(r) > 0.01:
        notes.insert(1, f"The rim is an ellipse because they correlate, at {figure(r)}.")
    return Chart("Correlation circle", x, y, marks, notes)


def biplot(
    subject: Subject,
    components: int | Sequence[int] | None = None,
    top: int | None = None,
    level: float | None = 0.95,
) -> Chart:
    """Gabriel's covariance biplot: a point times an arrow estimates that cell of the table."""
    shown, cloud = subject.pick(components, 2, 2), subject.cloud
    xy = cloud.rows.scores[:, shown]
    if not (subject.rotation or subject.whitened):
        xy = ratio(xy, np.sqrt(subject.decomposition.variances[shown]))
    points = [replace(mark, opacity=0.8 * mark.opacity) for mark in cloud.points(xy)]
    # The longest arrow reaches most of the way out through the cloud, whatever the units.
    reach = 0.8 * np.hypot(*xy.T).max() or 1.0
    stretch = reach / (np.hypot(*subject.loadings[:, shown].T).max() or 1.0)
    arrows, notes = _arrows(subject, shown, subject.loadings, top, INK, stretch=stretch)
    marks = [*ORIGIN, *points, *cloud.ellipses(xy, level), *arrows, *cloud.labels(xy, _MOST_NAMED)]
    x, y = equal_axes(subject.titles(shown), extent(marks))
    scaling = f"Points are scores scaled to variance 1. Arrows are loadings × {figure(stretch)}."
    notes = [scaling, *notes, *group_notes(marks, level), *cloud.notes]
    return Chart("Biplot", x, y, marks, notes, legend_title=cloud.title, scale=cloud.scale)


def contributions(
    subject: Subject, component: int | Sequence[int] = 1, top: int | None = None
) -> Chart:
    (shown,) = subject.pick(component, 1, 1)
    values = subject.loadings[:, shown]
    shares = values**2 / (values @ values or 1.0)
    chart = _ranking(subject, 100 * shares, values, top, lambda length: percent(length / 100))
    even = 1 / np.count_nonzero(subject.decomposition.column_variances)
    return replace(
        chart,
        title=f"Contributions to {subject.title(shown)}",
        x=replace(chart.x, title="Contribution (%)"),
        marks=[*chart.marks, Rule("x", 100 * even, INK)],
        notes=[f"Dashed: an equal share for every variable, {percent(even)}.", *chart.notes],
    )


def _count(subject: Subject, top: int | None, usual: int, all_up_to: int) -> int:
    p = len(subject.columns)
    if top is not None and top < 1:
        raise InputError(f"top is {top}. Give how many variables to show: 1 or more.")
    return min(p, top or (p if p <= all_up_to else usual))


def _arrows(
    subject: Subject,
    shown: list[int],
    table: Array,
    top: int | None,
    color: str,
    stretch: float = 1,
    dots: bool = False,
) -> tuple[list[Mark], list[str]]:
    """Return arrows for the strongest rows of `table`, and a note if others are left out."""
    tips, p = table[:, shown], len(table)
    count, lengths = _count(subject, top, _ARROWS, _ALL_ARROWS), np.hypot(*tips.T)
    if subject.positions is None:
        chosen = np.array(strongest(lengths, count))
        which = f"the {count} strongest of {p:,} variables"
    else:
        # A spectrum's strongest variables are all neighbours on one peak.
        bands = np.array_split(np.arange(p), count)
        chosen = np.array([band[lengths[band].argmax()] for band in bands])
        which = f"the strongest of {p:,} variables in each of {count} bands"
    chosen = chosen[lengths[chosen] > 0]
    names = [subject.columns[j] for j in chosen]
    marks = _named_arrows(subject, shown, names, tips[chosen], color, stretch)
    if count == p:
        return marks, []
    notes = [f"Arrows show {which}."]
    if dots:
        others = np.delete(np.arange(p), chosen)
        drawn = others[:: -(-len(others) // _DOTS)]
        hover = [subject.columns[j] for j in drawn]
        size = 4.5 if len(drawn) < 100 else 2.5
        marks.insert(0, Points(tips[drawn, 0], tips[drawn, 1], PALE, size=size, hover=hover))
        notes.append(f"Dots are {'the' if len(drawn) == len(others) else 'a sample of the'} rest.")
    return marks, notes


def _named_arrows(
    subject: Subject, shown: list[int], names: list[str], tips: Array, color: str, stretch: float
) -> list[Mark]:
    across, up = map(subject.name, shown)
    hover = [
        f"{name}\n{across}: {figure(x)}\n{up}: {figure(y)}"
        for name, (x, y) in zip(names, tips, strict=True)
    ]
    x, y = stretch * tips.T
    labels = Labels(x, y, shorten(names), RED if color == RED else INK)
    return [Arrows(x, y, color, hover), labels]


def _lines(subject: Subject, positions: Array, shown: list[int]) -> Chart:
    values = subject.loadings[:, shown]
    lines = [
        Line(positions, column, color, series=subject.title(i))
        for i, column, color in zip(shown, values.T, COLORS, strict=False)
    ]
    x = Axis("Variable", (float(positions[0]), float(positions[-1])))
    y = Axis("Loading", padded(np.append(values, 0)))
    k = subject.n_components
    notes = [f"{len(shown)} of the {k:,} components."] if len(shown) < k else []
    return Chart("Loadings", x, y, [ORIGIN[1], *lines], notes, height=3.2)


def _ranking(
    subject: Subject, lengths: Array, signs: Array, top: int | None, said: Callable[[float], str]
) -> Chart:
    """Sorted bars, coloured by the sign of the loading."""
    p, count = len(lengths), _count(subject, top, _BARS, _ALL_BARS)
    chosen = np.array(strongest(np.abs(lengths), count))
    marks: list[Mark] = []
    for negative, color, series in (False, BLUE, "Positive"), (True, RED, "Negative"):
        if len(places := np.flatnonzero((signs[chosen] < 0) == negative)):
            own = chosen[places]
            labels, hover = [*map(said, lengths[own].tolist())], [subject.columns[j] for j in own]
            marks.append(
                Bars(places.astype(float), lengths[own], color, True, labels, hover, series)
            )
    low, high = padded(np.append(lengths[chosen], 0), 0.16)
    x = Axis("Loading", (low if lengths[chosen].min() < 0 else 0, high))
    ticks = dict(enumerate(shorten(subject.columns[j] for j in chosen)))
    notes = [f"The {count} largest of {p:,} variables."] if count < p else []
    y = Axis("", (count - 0.4, -0.6), ticks)
    return Chart("", x, y, marks, notes, max(1.6, 0.4 + 0.2 * count), "Loading")
