"""Draw a chart with matplotlib, changing no global setting."""

import textwrap
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from eigenlens.charts.chart import (
    BAR_WIDTH,
    GREY,
    INK,
    Arrows,
    Bars,
    Chart,
    Grid,
    Labels,
    Line,
    Mark,
    Points,
    Rule,
)
from eigenlens.charts.matplotlib_text import BACKING, Placer, literal
from eigenlens.charts.text import short, shorten

_MARKERS = {
    "circle": "o",
    "triangle-up": "^",
    "square": "s",
    "diamond": "D",
    "triangle-down": "v",
    "cross": "P",
    "x": "X",
}
_LEGEND_ROWS = 24
_ARROW: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 10, "shrinkA": 0, "shrinkB": 0}
_DASHES = (0, (4, 2.5))


def figure_size(chart: Chart) -> tuple[float, float]:
    """Return the inches that give the plotting area its shape, with room for what surrounds it."""
    if chart.height is None:
        shape = chart.y.span / chart.x.span
        width = min(5.8, 4.8 / shape)
        height = width * shape
    else:
        width, height = 5.6, chart.height

    def inches(names: Any) -> float:
        return 0.072 * max((len(short(name)) for name in names), default=0)

    if chart.legend:
        columns = -(-len(chart.legend) // _LEGEND_ROWS)
        width += columns * (0.5 + inches([*chart.legend, chart.legend_title]))
        height = max(height, 0.3 + 0.185 * len(chart.legend) / columns)
    width += 0.95 + inches((chart.y.ticks or {}).values()) + (0.9 if chart.scale else 0)
    height += 1.05 + 0.15 * len(_wrap(chart, 5.0))
    return width, height + (0.7 * inches((chart.x.ticks or {}).values()) if chart.x.slanted else 0)


def draw(chart: Chart, ax: Axes, key: bool = True) -> Axes:
    """Draw the chart, with its legend and colour bar if `key` is true."""
    colors = None
    if chart.scale is not None:
        colormap = LinearSegmentedColormap.from_list("scale", list(chart.scale.colors))
        colors = ScalarMappable(Normalize(*chart.scale.limits), colormap)
    _draw_axes(chart, ax)
    for mark in chart.marks:
        _draw_mark(mark, ax, colors)
    if key and colors is not None and chart.scale is not None:
        bar = ax.figure.colorbar(colors, ax=ax, fraction=0.045, pad=0.03, aspect=24)
        bar.set_label(chart.scale.title, size=9, **literal())
        bar.ax.tick_params(labelsize=8.5, length=0)
        bar.ax.spines[:].set_visible(False)
    if key and chart.legend:
        _draw_legend(chart, ax)
    if chart.notes:
        inches = ax.get_window_extent().width / ax.figure.dpi
        ax.annotate(
            "\n".join(_wrap(chart, inches)),
            (0, 0),
            (0, -7),
            xycoords=("axes fraction", ax.xaxis.label),
            textcoords="offset points",
            annotation_clip=False,
            va="top",
            size=8,
            color=GREY,
            **literal(),
        )
    if any(isinstance(mark, Labels) and mark.texts for mark in chart.marks):
        ax.add_artist(Placer(chart, ax))
    return ax


def _wrap(chart: Chart, inches: float) -> list[str]:
    return textwrap.wrap(" ".join(chart.notes), max(30, int(17 * inches)))


def _draw_axes(chart: Chart, ax: Axes) -> None:
    ax.set_title(chart.title, x=0, ha="left", size=12, weight="bold", pad=9, **literal())
    ax.set(xlim=chart.x.limits, ylim=chart.y.limits, axisbelow=True)
    ax.set_aspect("equal" if chart.height is None else "auto")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, pad=4, labelsize=9, labelcolor=GREY)
    for axis, drawn in (chart.x, ax.xaxis), (chart.y, ax.yaxis):
        drawn.set_label_text(axis.title, size=10, **literal())
        if axis.ticks is None:
            drawn.grid(True, color="#e9ecef", linewidth=0.7)
            continue
        size, angle = (9, 45) if len(axis.ticks) <= 26 else (7.5, 65)
        slant: dict[str, Any] = (
            {"rotation": angle, "ha": "right", "rotation_mode": "anchor"} if axis.slanted else {}
        )
        labels = list(axis.ticks.values())
        drawn.set_ticks(list(axis.ticks), labels, size=size, color=INK, **slant, **literal())
        drawn.grid(False)


def _draw_mark(mark: Mark, ax: Axes, colors: ScalarMappable | None) -> None:
    match mark:
        case Points():
            fill: Any = mark.color
            if colors is not None and mark.shades is not None:
                fill = colors.to_rgba(mark.shades)
            ax.scatter(
                mark.x,
                mark.y,
                s=(mark.size * (0.85 if mark.shape in ("square", "diamond") else 1)) ** 2,
                color=fill,
                marker=_MARKERS[mark.shape],
                alpha=mark.opacity,
                edgecolors=INK if mark.outlined else "none",
                linewidths=1,
                zorder=2.5 if mark.outlined else 2,
            )
        case Line():
            if mark.filled:
                ax.fill(mark.x, mark.y, color=mark.color, alpha=0.08, linewidth=0, zorder=1)
            ax.plot(mark.x, mark.y, **_stroke(mark))
        case Rule():
            rule = ax.axvline if mark.axis == "x" else ax.axhline
            rule(mark.value, **_stroke(mark), zorder=2 if mark.dashed else 1)
        case Bars():
            bars = (ax.barh if mark.horizontal else ax.bar)(
                mark.places, mark.lengths, BAR_WIDTH, color=mark.color, zorder=1.5
            )
            if mark.texts:
                tags = ax.bar_label(bars, mark.texts, padding=4, size=8, bbox=BACKING, **literal())
                if mark.text_lengths is not None:
                    for tag, place, end in zip(tags, mark.places, mark.text_lengths, strict=True):
                        tag.xy = (end, place) if mark.horizontal else (place, end)
        case Arrows():
            for tip in zip(mark.x, mark.y, strict=True):
                ax.add_artist(FancyArrowPatch((0, 0), tip, color=mark.color, zorder=2.6, **_ARROW))
        case Grid():
            assert colors is not None
            low, high = colors.get_clim()
            ax.imshow(mark.values, colors.cmap, vmin=low, vmax=high, interpolation="nearest")
            size = 10 if len(mark.texts) <= 7 else 7.5
            for i, row in enumerate(mark.texts):
                for j, text in enumerate(row):
                    color = "white" if abs(mark.values[i, j]) > 0.75 * high else INK
                    ax.text(j, i, text, ha="center", va="center", size=size, color=color)


def _stroke(mark: Line | Rule) -> dict[str, Any]:
    width = mark.width if isinstance(mark, Line) else 1
    return {"color": mark.color, "linewidth": width, "linestyle": _DASHES if mark.dashed else "-"}


def _draw_legend(chart: Chart, ax: Axes) -> None:
    def handle(mark: Points | Line | Bars | Rule) -> Artist:
        if isinstance(mark, Points):
            return Line2D([], [], color=mark.color, marker=_MARKERS[mark.shape], ls="none", mew=0)
        return (
            Patch(color=mark.color) if isinstance(mark, Bars) else Line2D([], [], **_stroke(mark))
        )

    # Outside the frame, a legend is only safe where a layout engine makes room for it.
    figure = ax.get_figure(root=True)
    where: dict[str, Any] = {"loc": "best", "facecolor": "white", "edgecolor": "none"}
    if figure is not None and figure.get_layout_engine() is not None and not chart.scale:
        where = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    legend = ax.legend(
        [handle(mark) for mark in chart.legend.values()],
        shorten(chart.legend),
        title=None if chart.scale else short(chart.legend_title),
        ncols=-(-len(chart.legend) // _LEGEND_ROWS),
        fontsize=9,
        title_fontsize=9,
        alignment="left",
        handlelength=1.6,
        handletextpad=0.5,
        columnspacing=0.8,
        labelspacing=0.4,
        borderaxespad=0.2,
        **where,
    )
    legend.get_title().set_fontweight("bold")
    for text in [legend.get_title(), *legend.get_texts()]:
        text.update(literal())
