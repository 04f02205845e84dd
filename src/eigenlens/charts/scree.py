"""The chart of the variances."""

import numpy as np

from eigenlens.charts.chart import (
    BAR_WIDTH,
    BLUE,
    INK,
    PALE,
    RED,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Points,
    Rule,
)
from eigenlens.charts.subject import Subject
from eigenlens.charts.text import figure, percent
from eigenlens.engine import Array

# Ten bars show an elbow, as in factoextra, and fifteen still have room for their percentages.
_USUAL, _MOST_NUMBERED, _PAST_THE_CUT = 10, 15, 3
# A percentage and its padding take up this share of the axis, in the shorter of the two renderings.
_TEXT_HEIGHT = 0.09


def scree(subject: Subject) -> Chart:
    fit, k = subject.decomposition, subject.n_components
    variances = fit.spectrum[: max(_USUAL, k + _PAST_THE_CUT)]
    n, shares = len(variances), variances / fit.total_variance
    places, running, numbered = np.arange(1.0, n + 1), np.cumsum(shares), n <= _MOST_NUMBERED
    hover = [
        f"PC{i + 1}: {percent(shares[i])}\nVariance {figure(variances[i])}\n"
        f"Cumulative {percent(running[i])}"
        for i in range(n)
    ]
    texts = [percent(share) for share in shares] if numbered else []
    # As in a Pareto chart, the total leaves from the first bar's corner, clear of its percentage.
    lines = [Line(np.r_[1 + BAR_WIDTH / 2, places[1:]], 100 * running, INK, series="Cumulative")]
    top = running[-1]
    if subject.parallel is not None and len(subject.parallel):
        noise = subject.parallel[:n] / fit.total_variance
        series, top = "Noise (parallel analysis)", max(top, noise[0])
        lines.append(Line(places[: len(noise)], 100 * noise, RED, dashed=True, series=series))
    heights = 100 * shares
    clear = _clear_of(lines, places, heights, 108 * top * _TEXT_HEIGHT)
    marks: list[Mark] = [
        Bars(
            places[at], heights[at], color, texts=texts[at], hover=hover[at], text_lengths=clear[at]
        )
        for at, color in ((slice(k), BLUE), (slice(k, n), PALE))
        if len(places[at])
    ]
    marks += lines
    if numbered:
        marks.append(
            Points(places[1:], 100 * running[1:], INK, size=4, hover=hover[1:], series="Cumulative")
        )
    if k < n:
        marks.append(Rule("x", k + 0.5, series=f"Cut: {k:,} kept"))

    kept = "1 component keeps" if k == 1 else f"{k:,} components keep"
    notes = [f"{kept} {percent(running[k - 1])} of the variance."]
    if n < (possible := min(fit.n_rows, len(subject.columns))):
        notes.append(f"The first {n:,} of {possible:,} are shown.")
    if subject.rotation is not None:
        notes.append(f"Shares are before the {subject.rotation.method} rotation.")
    ticks = {i: str(i) for i in range(1, n + 1)} if numbered else None
    x, y = Axis("Component", (0.4, n + 0.6), ticks), Axis("Variance explained (%)", (0, 108 * top))
    return Chart("Scree plot", x, y, marks, notes, height=3.2)


def _clear_of(lines: list[Line], places: Array, heights: Array, room: float) -> Array:
    """Return the lowest height, from each bar's top, that has `room` above it free of the lines."""
    across = places + np.array([[-0.5], [0], [0.5]]) * BAR_WIDTH
    levels = np.array([np.interp(across, line.x, line.y) for line in lines])
    lows, highs = np.sort([levels.min(axis=1), levels.max(axis=1)], axis=1)
    for low, high in zip(lows, highs, strict=True):
        heights = np.where(low < heights + room, np.maximum(heights, high), heights)
    return heights
