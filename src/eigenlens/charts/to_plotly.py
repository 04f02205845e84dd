"""Turn a chart into the plain data that plotly.js draws."""

import base64
import html
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from eigenlens.charts.chart import (
    GREY,
    INK,
    Arrows,
    Axis,
    Bars,
    Chart,
    Grid,
    Labels,
    Line,
    Mark,
    Points,
    Rule,
)
from eigenlens.charts.groups import SHAPES
from eigenlens.charts.labels import needs_leader, place
from eigenlens.charts.text import figure, short, shorten
from eigenlens.engine import Array

Json = dict[str, Any]

# Labels are placed for a chart this many pixels wide: on a phone, and on a desk or on paper. In
# any wider chart they only move further apart.
WIDTHS = (330, 660)
_TALLEST = 500
_PIXELS = 96 / 72
_HALO = "0 0 2px white, 0 0 2px white, 0 0 3px white"
# Only three of plotly's shapes read well in 3-D.
_SOLIDS = dict(zip(SHAPES, cycle(["circle", "diamond", "square"])))


class Pool:
    """Arrays and lists of text, each stored once however many charts use it."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._places: dict[bytes | tuple[str, ...], int] = {}

    def numbers(self, values: Array) -> Any:
        if len(values) == 1:
            return values.tolist()
        if (key := values.tobytes()) not in self._places:
            # Single precision halves the page, unless an offset or an extreme unit would ruin it.
            size = np.abs(values).max(initial=0)
            dtype = "f4" if 1e-20 < size < 1e20 and np.ptp(values) > size / 100 else "f8"
            data = base64.b64encode(values.astype(f"<{dtype}").tobytes()).decode()
            self._add(key, {"dtype": dtype, "bdata": data})
        return {"pooled": self._places[key]}

    def texts(self, texts: Sequence[str]) -> Any:
        if (key := tuple(texts)) not in self._places:
            self._add(key, [escape(text) for text in texts])
        return {"pooled": self._places[key]}

    def _add(self, key: bytes | tuple[str, ...], item: Any) -> None:
        self._places[key] = len(self.items)
        self.items.append(item)


def escape(text: str) -> str:
    """Return text that plotly shows as it is: it reads tags, entities and %{...} templates."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("\n", "<br>")


def convert(chart: Chart, pool: Pool) -> Json:
    """Return plotly's traces and layout, with what the page needs in order to size them."""
    traces, entries = [], chart.legend
    names = dict(zip(entries, shorten(entries), strict=True))
    for mark in chart.marks:
        drawn = _traces(mark, chart, pool)
        series = getattr(mark, "series", None)
        if series is not None:
            drawn = [
                part | {"name": escape(names[series]), "legendgroup": series} for part in drawn
            ]
            drawn[0]["showlegend"] = entries[series] is mark
        traces += [{"showlegend": False} | trace for trace in drawn]

    ticks = [_width((axis.ticks or {}).values(), 11) for axis in (chart.x, chart.y)]
    left = 12 + (20 if chart.y.title else 0) + (26 if chart.y.ticks is None else ticks[1])
    bottom = (
        26 + (20 if chart.x.title else 0) + round(ticks[0] * np.sin(np.radians(-_angle(chart.x))))
    )
    right = 28 if any(isinstance(mark, Bars) and mark.horizontal for mark in chart.marks) else 8
    margin = {"l": left, "r": right, "b": bottom} if chart.z is None else {"l": 0, "r": 0, "b": 0}
    layout = _axes(chart) | {"margin": margin}
    if entries and not chart.scale:
        layout["legend"] = {"title": {"text": escape(short(chart.legend_title))}}
    if chart.scale is not None:
        stops = np.linspace(0, 1, len(chart.scale.colors)).tolist()
        layout["coloraxis"] = {
            "cmin": chart.scale.limits[0],
            "cmax": chart.scale.limits[1],
            "colorscale": list(zip(stops, chart.scale.colors, strict=True)),
            "colorbar": {"title": {"text": escape(chart.scale.title)}},
        }
    shape = chart.y.span / chart.x.span if chart.height is None else None
    tallest = _TALLEST if chart.height is None else 96 * chart.height
    return {
        "title": chart.title,
        "notes": " ".join(chart.notes),
        "traces": traces,
        "layout": layout,
        "shape": shape,
        # Past this, the chart scrolls sideways on a phone rather than crush its ticks' names.
        "narrowest": left + max(150, (11 if chart.x.slanted else 0) * len(chart.x.ticks or ())),
        "tallest": tallest,
        "legend": {"entries": len(entries), "width": _width(names.values(), 12)},
        "labels": [_labels(chart, width - left - 8, shape, tallest) for width in WIDTHS],
    }


def _axes(chart: Chart) -> Json:
    def axis(of: Axis) -> Json:
        drawn: Json = {"title": {"text": escape(of.title)}, "range": list(map(float, of.limits))}
        if of.ticks is not None:
            names = [escape(name) for name in of.ticks.values()]
            drawn |= {"tickvals": list(of.ticks), "ticktext": names, "showgrid": False}
            drawn |= {"tickfont": {"color": INK}, "ticks": "", "ticklabelstandoff": 4}
            drawn["tickangle"] = _angle(of)
        return drawn

    x, y = axis(chart.x), axis(chart.y)
    if chart.z is not None:
        return {"scene": {"xaxis": x, "yaxis": y, "zaxis": axis(chart.z)}}
    if chart.height is None:
        x |= {"constrain": "domain", "constraintoward": "left"}
        y |= {"constrain": "domain", "scaleanchor": "x"}
    return {"xaxis": x, "yaxis": y}


def _angle(axis: Axis) -> int:
    return 0 if not axis.slanted else -45 if len(axis.ticks or ()) <= 14 else -90


def _traces(mark: Mark, chart: Chart, pool: Pool) -> list[Json]:
    def at(x: Array, y: Array, mode: str) -> Json:
        return {"x": pool.numbers(x), "y": pool.numbers(y), "mode": mode, "hoverinfo": "skip"}

    def hover(texts: Sequence[str]) -> Json:
        return {"hovertext": pool.texts(texts), "hoverinfo": "text"} if texts else {}

    match mark:
        case Points():
            marker = {"color": mark.color, "symbol": mark.shape, "size": round(1.4 * mark.size, 1)}
            marker["opacity"] = round(mark.opacity, 2)
            if mark.outlined:
                marker["line"] = {"color": INK, "width": 1.2}
            if mark.shades is not None:
                marker |= {"color": pool.numbers(mark.shades), "coloraxis": "coloraxis"}
            trace = at(mark.x, mark.y, "markers") | {"marker": marker} | hover(mark.hover)
            if mark.z is not None:
                marker |= {"symbol": _SOLIDS[mark.shape], "size": 0.6 * mark.size}
                trace |= {"type": "scatter3d", "z": pool.numbers(mark.z)}
            place = "%{x:.4~g}, %{y:.4~g}" + ("" if mark.z is None else ", %{z:.4~g}")
            return [trace | {"hovertemplate": f"%{{hovertext}}<br>({place})<extra></extra>"}]
        case Line():
            trace = at(mark.x, mark.y, "lines") | {"line": _stroke(mark.color, mark.width, mark)}
            if mark.filled:
                return [trace | {"fill": "toself", "fillcolor": mark.color + "14"}]
            return [trace | ({"hoverinfo": "x+y"} if mark.series else {})]
        case Rule():
            # It runs well past the frame, so that it is still there after zooming out.
            other = chart.y if mark.axis == "x" else chart.x
            ends = np.array(sorted(other.limits)) + np.array([-3, 3]) * other.span
            x, y = np.array([np.full(2, mark.value), ends])[:: 1 if mark.axis == "x" else -1]
            return [at(x, y, "lines") | {"line": _stroke(mark.color, 1, mark)}]
        case Bars():
            x, y = (mark.lengths, mark.places) if mark.horizontal else (mark.places, mark.lengths)
            bars = {"type": "bar", "x": pool.numbers(x), "y": pool.numbers(y), "width": 0.76}
            bars["orientation"] = "h" if mark.horizontal else "v"
            # Clear copies of the bars carry the numbers, above any line that would strike them out.
            numbers = {"text": list(mark.texts), "zorder": 1, "marker": {"color": "#00000000"}}
            return [
                bars | {"marker": {"color": mark.color}, "hoverinfo": "skip"},
                bars | numbers | hover(mark.hover),
            ]
        case Arrows():
            heads = {"symbol": "arrow", "size": 10, "color": mark.color}
            heads["angle"] = np.degrees(np.arctan2(mark.x, mark.y)).round(1).tolist()
            shafts = _segments(np.zeros((len(mark.x), 2)), np.column_stack([mark.x, mark.y]))
            return [
                shafts | {"line": {"color": mark.color, "width": 1.3}},
                at(mark.x, mark.y, "markers") | {"marker": heads} | hover(mark.hover),
            ]
        case Grid():
            names = [escape(name) for name in mark.names]
            tips = [
                [f"{a}<br>{b}<br>{figure(value)}" for b, value in zip(names, row, strict=True)]
                for a, row in zip(names, mark.values.tolist(), strict=True)
            ]
            cells = {"type": "heatmap", "z": mark.values.tolist()}
            cells |= {"coloraxis": "coloraxis", "hovertext": tips, "hoverinfo": "text"}
            return [cells | ({"text": mark.texts, "texttemplate": "%{text}"} if mark.texts else {})]
    return []


def _stroke(color: str, width: float, mark: Line | Rule) -> Json:
    return {"color": color, "width": _PIXELS * width, "dash": "6px,4px" if mark.dashed else "solid"}


def _segments(starts: Array, ends: Array) -> Json:
    x, y = (
        [value for pair in zip(a, b, strict=True) for value in (*pair, None)]
        for a, b in zip(starts.T.tolist(), ends.T.tolist(), strict=True)
    )
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip", "showlegend": False}


def _labels(chart: Chart, width: float, shape: float | None, tallest: float) -> list[Json]:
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
    sizes = np.array([(_width([text], size) + 2, 1.25 * size) for text, _, size in labels])
    limits = np.array([chart.x.limits, chart.y.limits])
    offsets = _PIXELS * place(chart.marks, sizes / _PIXELS, limits, frame / _PIXELS)
    # On a phone, the weaker names would bury the picture. A tap still shows them.
    room = np.cumsum(sizes.prod(axis=1)) < (np.inf if width > WIDTHS[0] else 0.2 * frame.prod())
    shown = np.flatnonzero(room & ~np.isnan(offsets[:, 0]))
    offsets, halves = offsets[shown], sizes[shown] / 2

    # A label hangs by the side or corner nearest its point, so it stays close at any size.
    sides = np.where(np.abs(offsets) > halves / 2, np.sign(offsets), 0).astype(int)
    points = np.hstack([(mark.x, mark.y) for mark in marks]).T[shown]
    hooks = points + (offsets - sides * halves) / frame * (limits[:, 1] - limits[:, 0])
    far = needs_leader(offsets / _PIXELS, sizes[shown] / _PIXELS)
    texts, colors, fonts = ([labels[i][part] for i in shown] for part in range(3))
    names: Json = {"x": hooks[:, 0].tolist(), "y": hooks[:, 1].tolist(), "mode": "text"}
    names |= {"text": [escape(str(text)) for text in texts], "hoverinfo": "skip"}
    names["textposition"] = [
        f"{('middle', 'top', 'bottom')[up]} {('center', 'right', 'left')[across]}"
        for across, up in sides
    ]
    names["textfont"] = {"color": colors, "size": fonts, "shadow": _HALO}
    leaders = _segments(points[far], hooks[far]) | {"line": {"color": GREY, "width": 0.7}}
    return [leaders, names | {"showlegend": False}]


def _width(texts: Iterable[str], size: float) -> float:
    """Return about how many pixels the widest text takes in Arial, erring on the wide side."""

    def ems(letter: str) -> float:
        if letter in "mwMW@%…&" or unicodedata.east_asian_width(letter) in "WF":
            return 1.0 if letter not in "mw" else 0.83
        return 0.33 if letter in "fijlrtI .,:;/()-'" else 0.73 if letter.isupper() else 0.58

    return round(size * max((sum(map(ems, text)) for text in texts), default=0))
