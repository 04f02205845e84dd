"""Charts of the rows: their scores, their classes, and how unusual they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.charts.chart import (
    INK,
    ORIGIN,
    RED,
    Axis,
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
from eigenlens.charts.groups import Cloud
from eigenlens.charts.subject import Subject
from eigenlens.charts.text import figure, short, shorten
from eigenlens.errors import InputError
from eigenlens.stats.outliers import severity

# More names, or more lines right across a strip, would hide the points.
_NAMED_OUTLIERS, _MOST_RULES = 8, 6


def scores(
    subject: Subject, components: int | Sequence[int] | None = None, level: float | None = 0.95
) -> Chart:
    shown, cloud = subject.pick(components, 1, 2), subject.cloud
    if len(shown) == 1:
        return _strip(subject, cloud, shown[0])
    xy = cloud.rows.scores[:, shown]
    marks = [*ORIGIN, *cloud.points(xy), *cloud.ellipses(xy, level), *cloud.centroids(xy)]
    marks += cloud.labels(xy)
    x, y = equal_axes(subject.titles(shown), extent(marks))
    notes = [*group_notes(marks, level), *cloud.notes]
    return Chart("Scores", x, y, marks, notes, legend_title=cloud.title, scale=cloud.scale)


def scores_3d(subject: Subject, components: Sequence[int] | None = None) -> Chart:
    shown, cloud = subject.pick(components, 3, 3), subject.cloud
    xyz = cloud.rows.scores[:, shown]
    x, y, z = (Axis(subject.title(i), padded(c)) for i, c in zip(shown, xyz.T, strict=True))
    notes = ["Drag to turn it. Each axis has its own scale.", *cloud.notes]
    marks = cloud.points(xyz)
    return Chart("Scores in 3-D", x, y, marks, notes, 4.8, cloud.title, cloud.scale, z)


def classes(subject: Subject) -> Chart:
    rows, rule = subject.cloud.rows, subject.thresholds
    if rule is None or rows.target is None:
        raise InputError("there are no cuts to draw.\nName a column of classes with classify.")
    cloud = Cloud(rows, rows.target.cast(str), subject.n_rows)
    # Lanes in the order of the cuts make a staircase, in which the errors stand out.
    place = {name: i for i, name in enumerate(rule.classes)}
    cloud.groups.sort(key=lambda group: place.get(str(group.name), len(place)))
    strip = _strip(subject, cloud, 0)
    cuts = np.unique(rule.cuts)
    lines: list[Mark] = [Rule("x", cut, INK) for cut in cuts]
    listed = f", at {' and '.join(map(figure, cuts))}" if len(cuts) <= 3 else ""
    if len(cuts) > _MOST_RULES and len(cloud.categories) == len(rule.classes):
        # Each cut crosses only the two lanes that it parts.
        spans = np.arange(len(rule.cuts))[:, None] + [-0.5, 1.5]
        lines = [
            Line(np.full(2, x), y, INK, 1, True) for x, y in zip(rule.cuts, spans, strict=True)
        ]
    note = f"Dashed: the {'cut' if len(cuts) == 1 else 'cuts'} with the fewest errors{listed}."
    return replace(
        strip,
        title=f"Classes along {subject.name(0)}",
        marks=[*strip.marks, *lines],
        notes=[note, *strip.notes],
    )


def outliers(subject: Subject) -> Chart:
    cloud, t2_limit, q_limit = subject.cloud, subject.t2_limit, subject.q_limit
    t2, q = cloud.rows.t2, cloud.rows.q
    if t2 is None or t2_limit is None:
        raise InputError("this analysis has no outlier limits.\nRun it with outliers=True.")
    t2_title = "T²: far from the centre, along the components"
    if q is None or q_limit is None:
        title, titles, excess = "T² of each row", ("Row", "T²"), t2 / t2_limit
        xy = np.column_stack([cloud.rows.numbers + 1.0, t2])
        rules, corner = [Rule("y", t2_limit, RED)], (0.0, t2_limit)
        note = (
            f"Dashed: the limit, T² = {figure(t2_limit)}. The components leave no residual to test."
        )
    else:
        title, titles = "Q against T²", (t2_title, "Q: left unexplained")
        xy, excess = np.column_stack([t2, q]), severity(t2, q, t2_limit, q_limit)
        rules, corner = [Rule("x", t2_limit, RED), Rule("y", q_limit, RED)], (t2_limit, q_limit)
        note = f"Dashed: the limits, T² = {figure(t2_limit)} and Q = {figure(q_limit)}."

    plain = Cloud(cloud.rows, None, subject.n_rows)
    (usual,) = plain.points(np.where(excess[:, None] <= 1, xy, np.nan))
    (unusual,) = plain.points(np.where(excess[:, None] > 1, xy, np.nan))
    marks: list[Mark] = [
        replace(usual, series="Within the limits"),
        replace(unusual, color=RED, shape="diamond", opacity=0.85, series="Unusual"),
    ]
    worst = np.argsort(-excess)[: min(_NAMED_OUTLIERS, np.count_nonzero(excess > 1))]
    marks.append(
        Labels(xy[worst, 0], xy[worst, 1], shorten(cloud.names[i] for i in worst), size=8, gap=2.5)
    )
    reach = np.fmax(np.nanmax(xy, axis=0), corner)
    x, y = (Axis(t, (-0.015 * r, 1.1 * r)) for t, r in zip(titles, reach, strict=True))
    return Chart(title, x, y, [*rules, *marks], [note, *cloud.notes], height=3.6)


def group_notes(marks: Sequence[Mark], level: float | None) -> list[str]:
    """Say what the ellipses and centroids among `marks` mean."""
    notes = []
    if level is not None and any(isinstance(mark, Line) and mark.filled for mark in marks):
        notes.append(f"Ellipses cover {100 * level:g}% of each group, assuming normality.")
    if any(isinstance(mark, Points) and mark.outlined for mark in marks):
        notes.append("Large markers are group means.")
    return notes


def _strip(subject: Subject, cloud: Cloud, component: int) -> Chart:
    """One score on a number line, with a lane for each group."""
    lanes = [group for group in cloud.groups if group.name is not None and not cloud.scale]
    xy = np.column_stack([cloud.rows.scores[:, component], np.zeros(len(cloud.rows))])
    for lane, group in enumerate(lanes):
        xy[group.index, 1] = lane
    centroids = [mark for mark in cloud.centroids(xy) if isinstance(mark, Points)]
    # Steps of the golden ratio spread the points evenly across a lane, with no random jitter.
    ranks = np.argsort(np.lexsort(xy.T))
    xy[:, 1] += 0.64 * (ranks * 0.618034 % 1 - 0.5)
    marks = [*cloud.points(xy), *centroids, *cloud.labels(xy)]
    if lanes:
        marks = [replace(m, series=None) if isinstance(m, Points) else m for m in marks]
    n = max(len(lanes), 1)
    ticks = dict(enumerate(shorten(str(group.name) for group in lanes)))
    x = Axis(subject.title(component), padded(xy[:, 0]))
    y = Axis(short(cloud.title) if lanes else "", (n - 0.5, -0.5), ticks)
    notes = [*group_notes(marks, None), "Height within a strip has no meaning.", *cloud.notes]
    height = float(np.interp(n, [1, 8, 48], [1.3, 3.6, 8]))
    return Chart("Scores", x, y, marks, notes, height, cloud.title, cloud.scale)
