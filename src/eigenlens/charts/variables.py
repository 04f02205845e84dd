"""Charts of the measurements themselves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eigenlens.charts.chart import (
    DIVERGING,
    INK,
    ORIGIN,
    Arrows,
    Axis,
    Chart,
    ColorScale,
    Grid,
    Labels,
    Line,
    Mark,
    equal_axes,
    extent,
    padded,
)
from eigenlens.charts.scores import group_notes
from eigenlens.charts.subject import Subject
from eigenlens.charts.text import figure, percent, shorten
from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.stats.ellipse import Ellipse
from eigenlens.stats.interpretation import ratio, strongest

# The most variables with room for a number in each cell, for a name, and for a visible cell.
_NUMBERED, _NAMED, _CELLS = 14, 36, 150
# The digits that fit across the heat map.
_LETTERS_ACROSS = 56
# A correlation that makes an ellipse clearly tilted, and clearly not a line.
_TELLING = 0.8

Pair = Sequence[str] | None


def heatmap(subject: Subject) -> Chart:
    p, notes = len(subject.columns), []
    if subject.positions is not None and p > _NAMED:
        chosen = np.arange(0, p, -(-p // _CELLS))
        if len(chosen) < p:
            notes.append(f"An evenly spaced sample: {len(chosen)} of {p:,} variables.")
    elif p > _NAMED:
        chosen = _representatives(subject)
        notes.append(f"The {len(chosen)} of {p:,} variables that load most, by component.")
    else:
        chosen = np.arange(p)
    matrix, caveat = _covariances(subject, chosen, chosen)
    names, n = [subject.columns[j] for j in chosen.tolist()], len(chosen)

    kind = "Correlation" if subject.standardized else "Covariance"
    kind = kind if subject.decomposition.centered else "Cross-product"
    top = 1.0 if subject.standardized else float(np.abs(matrix).max())
    texts, unit = _cells(matrix, top) if n <= _NUMBERED else ([], [])
    ticks = dict(list(enumerate(shorten(names)))[:: 1 if n <= _NAMED else n // 8])
    x = Axis("", (-0.5, n - 0.5), ticks, slanted=sum(map(len, ticks.values())) > 44)
    y = Axis("", (n - 0.5, -0.5), ticks)
    scale, notes = ColorScale(kind, (-top, top), DIVERGING), notes + caveat + unit
    return Chart(f"{kind} matrix", x, y, [Grid(matrix, names, texts)], notes, scale=scale)


def scatter(subject: Subject, variables: Pair = None, level: float | None = 0.95) -> Chart:
    pair, cloud = _find(subject, variables) or _most_different(subject), subject.cloud
    xy, titles = _measure(subject, pair), _titles(subject, pair)
    spread, notes = _spread_ties(xy)
    marks = [*cloud.points(spread), *cloud.ellipses(xy, level), *cloud.centroids(xy)]
    marks += cloud.labels(spread)
    reach, notes = extent(marks), [*group_notes(marks, level), *notes, *cloud.notes]
    if subject.standardized:
        (x, y), height, marks = equal_axes(titles, reach), None, [*ORIGIN, *marks]
    else:
        x, y = (Axis(t, padded(values[1:])) for t, values in zip(titles, reach, strict=True))
        height = 4.0
    return Chart("Two of the variables", x, y, marks, notes, height, cloud.title, cloud.scale)


def geometry(subject: Subject, variables: Pair = None, level: float = 0.95) -> list[Chart]:
    """Two variables with their ellipse and its axes, then the same turned onto those axes."""
    pair, cloud = _find(subject, variables) or _most_telling(subject), subject.cloud
    xy = _measure(subject, pair)
    points, weights = cloud.typical(xy, np.arange(len(xy)))
    ellipse = Ellipse.from_points(points, level, weights)
    xy, ties = _spread_ties(xy - ellipse.center)
    outline = ellipse.outline(120) - ellipse.center
    # The second axis is a quarter turn from the first, so the picture is turned and not mirrored.
    cos, sin = ellipse.axes[0]
    axes = np.array([[cos, sin], [-sin, cos]])
    tips = axes * ellipse.semi_axes[:, None]
    radius = 1.1 * max(np.nanmax(np.hypot(*xy.T)), 1.2 * ellipse.semi_axes[0])

    def view(title: str, titles: list[str], turn: Array, notes: list[str]) -> Chart:
        (x, y), (rim_x, rim_y) = turn @ tips.T, turn @ outline.T
        marks: list[Mark] = [*ORIGIN, *cloud.points(xy @ turn.T), Line(rim_x, rim_y, INK, 1)]
        marks += [Arrows(x, y), Labels(x, y, ["Axis 1", "Axis 2"])]
        across, up = (Axis(name, (-radius, radius)) for name in titles)
        return Chart(title, across, up, marks, notes, None, cloud.title, cloud.scale)

    shares = ellipse.semi_axes**2 / np.sum(ellipse.semi_axes**2)
    turned = [f"Axis {i + 1} ({percent(share)})" for i, share in enumerate(shares)]
    before = [f"The ellipse covers {100 * level:g}% of the rows, assuming normality.", *ties]
    after = "Its axes are the principal components of these two variables alone."
    return [
        view("The data and its ellipse", _titles(subject, pair, "centred"), np.eye(2), before),
        view("Turned onto its axes", turned, axes, [after, *cloud.notes]),
    ]


def _cells(matrix: Array, top: float) -> tuple[list[list[str]], list[str]]:
    """Return a number for each cell, and a note if they only fit with a factor taken out."""
    unit = 1.0
    if not 0.5 <= top < 100:
        texts = [[figure(value) for value in row] for row in matrix]
        if len(texts) * max(len(text) for row in texts for text in row) <= _LETTERS_ACROSS:
            return texts, []
        unit = 10 ** np.floor(np.log10(top))
    texts = [[f"{value / unit:z.2f}".replace("-", "−") for value in row] for row in matrix]
    return texts, [] if unit == 1 else [f"Numbers are in units of {figure(unit)}."]


def _covariances(
    subject: Subject, left: NDArray[np.intp], right: NDArray[np.intp]
) -> tuple[Array, list[str]]:
    """Return part of the matrix that was decomposed, and a note if it is an estimate."""
    fit, rows = subject.decomposition, subject.rows
    if fit.covariance is not None:
        return fit.covariance[np.ix_(left, right)], []
    if rows is None or rows.values is None:
        matrix = fit.loadings[left] @ fit.loadings[right].T
        matrix = np.where(left[:, None] == right, fit.column_variances[right], matrix)
        return matrix, [f"As implied by the {subject.n_components} kept components."]

    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    weights = weights if rows.typical is None else weights * rows.typical

    def rescaled(columns: NDArray[np.intp]) -> Array:
        # Each column is given its exact variance, which keeps an estimated correlation within ±1.
        assert rows.values is not None
        centred = np.nan_to_num(rows.values[:, columns] - fit.mean[columns])
        centred = centred * np.sqrt(weights)[:, None]
        norms = np.linalg.norm(centred, axis=0)
        return ratio(centred * np.sqrt(fit.column_variances[columns]), norms)

    sampled = len(rows) < subject.n_rows
    note = f"Estimated from a sample: {len(rows):,} of {subject.n_rows:,} rows."
    return rescaled(left).T @ rescaled(right), [note] if sampled else []


def _representatives(subject: Subject) -> NDArray[np.intp]:
    """Return the leading variables of each of the first few components, like beside like."""
    chosen: list[int] = []
    leading = subject.loadings.T[:4]
    for column in leading:
        strengths = np.abs(column)
        strengths[chosen] = -strengths.max()
        best = strongest(strengths, _NAMED // len(leading))
        chosen += sorted(best, key=lambda j: -column[j])
    return np.array(chosen)


def _find(subject: Subject, variables: Pair) -> list[int]:
    if np.count_nonzero(subject.decomposition.column_variances) < 2:
        raise InputError("this chart needs two variables that vary.")
    if variables is None:
        return []
    if isinstance(variables, str) or len(variables) != 2:
        raise InputError(f"give the names of two variables, not {variables!r}.")
    for name in variables:
        if str(name) not in subject.columns:
            examples = ", ".join(subject.columns[:4])
            raise InputError(f'"{name}" is not one of the measurements, such as {examples}.')
    return [list(subject.columns).index(str(name)) for name in variables]


def _most_different(subject: Subject) -> list[int]:
    """Return the variable that best stands for the first component, and another for the second."""
    fits = np.abs(subject.correlations[:, :2]) - subject.decomposition.constant[:, None]
    (first,) = strongest(fits[:, 0], 1)
    return [first, next(j for j in strongest(fits[:, -1], 2) if j != first)]


def _most_telling(subject: Subject) -> list[int]:
    """Return the first component's leading variable, and one that is well correlated with it."""
    first, variances = _most_different(subject)[0], subject.decomposition.column_variances
    others = np.setdiff1d(np.flatnonzero(variances), [first])
    covariances, _ = _covariances(subject, np.array([first]), others)
    # This is the correlation when the variances are equal, and less when one dwarfs the other.
    tilts = 2 * np.abs(covariances[0]) / (variances[first] + variances[others])
    return [first, int(others[np.abs(tilts - _TELLING).argmin()])]


def _measure(subject: Subject, pair: list[int]) -> Array:
    fit, values = subject.decomposition, subject.cloud.rows.values
    if values is None:
        raise InputError("this chart shows the measurements, and they were not kept.")
    if np.isnan(values[:, pair]).any(axis=1).all():
        raise InputError("no row has both of these variables.\nChoose two others.")
    if fit.scale is None:
        return values[:, pair]
    return ratio(values[:, pair] - fit.mean[pair], fit.scale[pair])


def _spread_ties(xy: Array) -> tuple[Array, list[str]]:
    """Move points a little if most would hide behind others, as answers on a scale do."""
    if len(np.unique(xy, axis=0)) > len(xy) / 2:
        return xy, []
    steps = [np.diff(np.unique(column[~np.isnan(column)])) for column in xy.T]
    reach = 0.35 * np.array([np.median(step) if len(step) else 0 for step in steps])
    jitter = np.random.default_rng(0).uniform(-reach, reach, xy.shape)
    return xy + jitter, ["Tied points are spread apart."]


def _titles(subject: Subject, pair: list[int], otherwise: str = "") -> list[str]:
    state = "standardised" if subject.standardized else otherwise
    return [
        f"{name} ({state})" if state else name for name in shorten(subject.columns[j] for j in pair)
    ]
