"""Users' text in plotly: shown as it was typed, and kept clear of other text."""

import html
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from eigenlens.charts.chart import (
    GREY,
    Chart,
    Labels,
)
from eigenlens.charts.labels import needs_leader, place
from eigenlens.engine import Array

Json = dict[str, Any]

# Labels are placed for a chart this many pixels wide: on a phone, and on a desk or on paper. In
# any wider chart they only move further apart.
WIDTHS = (330, 660)
PIXELS = 96 / 72
_HALO = "0 0 2px white, 0 0 2px white, 0 0 3px white"


def escape(text: str) -> str:
    """Return text that plotly shows as it is: it reads tags, entities and %{...} templates."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("\n", "<br>")


def segments(starts: Array, ends: Array) -> Json:
    x, y = (
        [value for pair in zip(a, b, strict=True) for value in (*pair, None)]
        for a, b in zip(starts.T.tolist(), ends.T.tolist(), strict=True)
    )
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip", "showlegend": False}


def label_traces(chart: Chart, width: float, shape: float | None, tallest: float) -> list[Json]:
    """Return traces for the chart's labels, placed for a plotting area of this width."""
    marks = [mark for mark in chart.marks if isinstance(mark, Labels) and mark.texts]
    if not marks:
        return []
    frame = np.array([width, tallest])
    if shape is not None:
        frame = min(width, tallest / shape) * np.array([1, shape])
    zoom = 1.3 if width > WIDTHS[0] else 1.1
    labels = [
        (text, mark.color, round(zoom * mark.size, 1)) for mark in marks for text in mark.texts
    ]
    sizes = np.array([(text_width([text], size) + 2, 1.25 * size) for text, _, size in labels])
    limits = np.array([chart.x.limits, chart.y.limits])
    offsets = PIXELS * place(chart.marks, sizes / PIXELS, limits, frame / PIXELS)
    # On a phone, the weaker names would bury the picture. A tap still shows them.
    room = np.cumsum(sizes.prod(axis=1)) < (np.inf if width > WIDTHS[0] else 0.2 * frame.prod())
    shown = np.flatnonzero(room & ~np.isnan(offsets[:, 0]))
    offsets, halves = offsets[shown], sizes[shown] / 2

    # A label hangs by the side or corner nearest its point, so it stays close at any size.
    sides = np.where(np.abs(offsets) > halves / 2, np.sign(offsets), 0).astype(int)
    points = np.hstack([(mark.x, mark.y) for mark in marks]).T[shown]
    hooks = points + (offsets - sides * halves) / frame * (limits[:, 1] - limits[:, 0])
    far = needs_leader(offsets / PIXELS, sizes[shown] / PIXELS)
    texts, colors, fonts = ([labels[i][part] for i in shown] for part in range(3))
    names: Json = {"x": hooks[:, 0].tolist(), "y": hooks[:, 1].tolist(), "mode": "text"}
    names |= {"text": [escape(str(text)) for text in texts], "hoverinfo": "skip"}
    names["textposition"] = [
        f"{('middle', 'top', 'bottom')[up]} {('center', 'right', 'left')[across]}"
        for across, up in sides
    ]
    names["textfont"] = {"color": colors, "size": fonts, "shadow": _HALO}
    leaders = segments(points[far], hooks[far]) | {"line": {"color": GREY, "width": 0.7}}
    return [leaders, names | {"showlegend": False}]


def text_width(texts: Iterable[str], size: float) -> float:
    """Return about how many pixels the widest text takes in Arial, erring on the wide side."""

    def ems(letter: str) -> float:
        if letter in "mwMW@%…&" or unicodedata.east_asian_width(letter) in "WF":
            return 1.0 if letter not in "mw" else 0.83
        return 0.33 if letter in "fijlrtI .,:;/()-'" else 0.73 if letter.isupper() else 0.58

    return round(size * max((sum(map(ems, text)) for text in texts), default=0))
