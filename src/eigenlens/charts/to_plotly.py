"""Turn a chart into the plain data that plotly.js draws."""

import base64
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from eigenlens.charts.chart import (
    BAR_WIDTH,
    INK,
    Arrows,
    Axis,
    Bars,
    Chart,
    Grid,
    Line,
    Mark,
    Points,
    Rule,
)
from eigenlens.charts.groups import SHAPES
from eigenlens.charts.plotly_text import (
    PIXELS,
    WIDTHS,
    Json,
    escape,
    label_traces,
    segments,
    text_width,
)
from eigenlens.charts.text import figure, short, shorten
from eigenlens.engine import Array

_TALLEST = 500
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

    ticks = [text_width((axis.ticks or {}).values(), 11) for axis in (chart.x, chart.y)]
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
        "legend": {"entries": len(entries), "width": text_width(names.values(), 12)},
        "labels": [label_traces(chart, width - left - 8, shape, tallest) for width in WIDTHS],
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
            bars = {"type": "bar", "x": pool.numbers(x), "y": pool.numbers(y), "width": BAR_WIDTH}
            bars["orientation"] = "h" if mark.horizontal else "v"
            # Clear copies of the bars carry the numbers, above any line that would strike them out.
            numbers = {"text": list(mark.texts), "zorder": 1, "marker": {"color": "#00000000"}}
            if mark.text_lengths is not None:
                numbers["x" if mark.horizontal else "y"] = pool.numbers(mark.text_lengths)
            return [
                bars | {"marker": {"color": mark.color}, "hoverinfo": "skip"},
                bars | numbers | hover(mark.hover),
            ]
        case Arrows():
            heads = {"symbol": "arrow", "size": 10, "color": mark.color}
            heads["angle"] = np.degrees(np.arctan2(mark.x, mark.y)).round(1).tolist()
            shafts = segments(np.zeros((len(mark.x), 2)), np.column_stack([mark.x, mark.y]))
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
    return {"color": color, "width": PIXELS * width, "dash": "6px,4px" if mark.dashed else "solid"}
