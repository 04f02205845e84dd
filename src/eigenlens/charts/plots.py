"""The charts of one analysis, as matplotlib Axes and as files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.charts import loadings, scores, scree, variables
from eigenlens.charts.chart import Chart
from eigenlens.charts.subject import Subject
from eigenlens.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Components = int | Sequence[int] | None

CHARTS: dict[str, Callable[[Subject], Chart | list[Chart]]] = {
    "scree": scree.scree,
    "scores": scores.scores,
    "loadings": loadings.loadings,
    "circle": loadings.circle,
    "biplot": loadings.biplot,
    "contributions": loadings.contributions,
    "heatmap": variables.heatmap,
    "scatter": variables.scatter,
    "geometry": variables.geometry,
    "outliers": scores.outliers,
    "classes": scores.classes,
}
# Without a date in it, the same chart is the same file.
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


class Plots:
    """The charts of one analysis.

    Each method draws on `ax`, or on a new pyplot figure, and returns the Axes. Components are
    numbered from 1, and the default is the leading ones. `top` is how many variables to name, and
    `level` is the share of a normal group that an ellipse covers.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    def scree(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each component's share of the variance, the running total, and the cut."""
        return _show(scree.scree(self.subject), ax)

    def scores(
        self, components: Components = None, *, level: float | None = 0.95, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the rows on two components, or on a number line for one.

        ``level=None`` leaves out the groups' ellipses.
        """
        return _show(scores.scores(self.subject, components, level), ax)

    def loadings(
        self, components: Components = None, *, top: int | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw loadings: arrows for two components, bars for one, and lines for a spectrum.

        Giving `top` draws a spectrum as arrows or bars too.
        """
        return _show(loadings.loadings(self.subject, components, top), ax)

    def circle(
        self, components: Components = None, *, top: int | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw each variable's correlations with two components, inside the unit circle."""
        return _show(loadings.circle(self.subject, components, top), ax)

    def biplot(
        self,
        components: Components = None,
        *,
        top: int | None = None,
        level: float | None = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the rows, as scores of variance 1, under arrows for the loadings."""
        return _show(loadings.biplot(self.subject, components, top, level), ax)

    def contributions(
        self, component: int = 1, *, top: int | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the variables' shares of one component, largest first."""
        return _show(loadings.contributions(self.subject, component, top), ax)

    def heatmap(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the correlation or covariance matrix that was decomposed."""
        return _show(variables.heatmap(self.subject), ax)

    def scatter(
        self,
        columns: variables.Pair = None,
        *,
        level: float | None = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw two variables: by default, those that best stand for the first two components."""
        return _show(variables.scatter(self.subject, columns, level), ax)

    def geometry(
        self,
        columns: variables.Pair = None,
        *,
        level: float = 0.95,
        ax: "Axes | Sequence[Axes] | None" = None,
    ) -> "list[Axes]":
        """Draw two variables with their ellipse, beside the same data turned onto its axes.

        `ax` is a pair of Axes, or one to divide in two. The pair is returned.
        """
        charts = variables.geometry(self.subject, columns, level)
        if ax is None:
            return _draw(charts, _new_figure(charts, _pyplot_figure).axes)
        given = list(np.ravel(np.asarray(ax, dtype=object)))
        if len(given) == 1:
            given[0].set_axis_off()
            given = [given[0].inset_axes((left, 0, 0.42, 1)) for left in (0, 0.58)]
        return _draw(charts, given)

    def outliers(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each row's Q against its T², with both limits."""
        return _show(scores.outliers(self.subject), ax)

    def classes(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each class along the first component, with the cuts between them."""
        return _show(scores.classes(self.subject), ax)

    def save(self, folder: str | PathLike[str], format: str = "png") -> list[Path]:
        """Write every chart that this analysis has into `folder`, and return the paths.

        `format` is ``"png"``, ``"svg"`` or ``"pdf"``.
        """
        import matplotlib
        from matplotlib.figure import Figure

        if format not in _UNDATED:
            raise InputError(f"cannot save charts as {format!r}.\nUse png, svg or pdf.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = []
        for name in CHARTS:
            if charts := available(self.subject, name):
                figure = _new_figure(charts, Figure)
                _draw(charts, figure.axes)
                paths.append(Path(folder, f"{name}.{format}"))
                with matplotlib.rc_context({"svg.hashsalt": name}):
                    figure.savefig(paths[-1], dpi=150, metadata=_UNDATED[format])
        return paths


def available(subject: Subject, name: str) -> list[Chart]:
    """Return the panels of a chart as it is by default, or none if the analysis cannot have it."""
    with suppress(InputError):
        charts = CHARTS[name](subject)
        return charts if isinstance(charts, list) else [charts]
    return []


def _show(chart: Chart, ax: "Axes | None") -> "Axes":
    return _draw([chart], [ax] if ax else _new_figure([chart], _pyplot_figure).axes)[0]


def _draw(charts: list[Chart], axes: "Sequence[Axes]") -> "list[Axes]":
    from eigenlens.charts.to_matplotlib import draw

    # Panels share one legend, beside the last.
    panels = zip(charts, list(axes), strict=True)
    return [draw(chart, ax, key=chart is charts[-1]) for chart, ax in panels]


def _new_figure(charts: list[Chart], make: "Callable[..., Figure]") -> "Figure":
    from eigenlens.charts.to_matplotlib import figure_size

    width, height = figure_size(charts[-1])
    if len(charts) == 2:
        width, height = width + 2.9, height - 1
    figure = make(figsize=(width, height))
    figure.set_layout_engine("compressed", w_pad=0.12, h_pad=0.12)
    figure.subplots(1, len(charts))
    return figure


def _pyplot_figure(**options: Any) -> "Figure":
    from matplotlib import pyplot

    return pyplot.figure(**options)
