"""Users' text in matplotlib: drawn as it was typed, and kept clear of other text."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text

from eigenlens.charts.chart import (
    GREY,
    Chart,
    Labels,
)
from eigenlens.charts.labels import needs_leader, place

# matplotlib's own font has no Chinese, Japanese or Korean. These are the usual ones that do.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)
BACKING = {"boxstyle": "round,pad=0.08", "facecolor": "white", "edgecolor": "none", "alpha": 0.75}


def literal() -> dict[str, Any]:
    """Return the text properties under which a name is drawn as it was typed."""
    return {"parse_math": False, "usetex": False, "family": [*rcParams["font.family"], *_fonts()]}


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]


class Placer(Artist):
    """Moves the labels just before each drawing, so that they suit any later size or layout."""

    zorder = -1

    def __init__(self, chart: Chart, ax: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._marks, self._ax = chart.marks, ax
        self._labels: list[Annotation] = [
            ax.annotate(
                text,
                (x, y),
                (0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                size=mark.size,
                color=mark.color,
                bbox=None if mark.color == GREY else BACKING,
                arrowprops={"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0},
                in_layout=False,
                **literal(),
            )
            for mark in chart.marks
            if isinstance(mark, Labels)
            for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True)
        ]
        self._place(None)

    def draw(self, renderer: RendererBase) -> None:
        self._place(renderer)

    def _place(self, renderer: RendererBase | None) -> None:
        ax, points = self._ax, 72 / self._ax.figure.dpi
        for label in self._labels:
            label.set_visible(True)
        # An annotation's own extent would include its line.
        sizes = points * np.array([Text.get_window_extent(t, renderer).size for t in self._labels])
        limits = np.array([ax.get_xlim(), ax.get_ylim()])
        offsets = place(self._marks, sizes, limits, points * np.array(ax.get_window_extent().size))
        for label, offset, size in zip(self._labels, offsets, sizes, strict=True):
            label.set_visible(not np.isnan(offset).any())
            label.xyann = tuple(np.nan_to_num(offset))
            assert label.arrow_patch is not None
            label.arrow_patch.set_visible(bool(needs_leader(offset, size)))
