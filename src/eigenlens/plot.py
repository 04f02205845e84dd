"""The charts of a fitted `PCA`.

Each function draws on ``ax``, or on a new pyplot figure, and returns the Axes. Those that show rows
take the data `X`, and `y`: a group or a quantity for each row. The other options are those of the
same methods of ``analyze(...).plot``.

Examples
--------
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True, as_frame=True)
>>> ax = eigenlens.plot.biplot(eigenlens.PCA(2, standardize=True).fit(X), X, y)
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenlens.analysis.labels import as_text, is_quantity
from eigenlens.charts import Plots, Rows, Subject, sample_rows
from eigenlens.charts.plots import Components
from eigenlens.charts.variables import Pair
from eigenlens.engine import Array, as_matrix, as_source, dense, map_rows
from eigenlens.engine.storage.kinds import take_rows
from eigenlens.errors import InputError
from eigenlens.estimators.frames import frame_matrix
from eigenlens.estimators.pca import PCA
from eigenlens.model import Model
from eigenlens.stats.imputation import spectrum_of
from eigenlens.stats.limits import limits_for
from eigenlens.stats.outliers import distances
from eigenlens.stats.parallel import parallel_thresholds
from eigenlens.stats.sampling import CHUNK_CELLS
from eigenlens.stats.threshold import Thresholds
from eigenlens.tables import as_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from eigenlens import ThresholdClassifier

__all__ = [
    "biplot",
    "circle",
    "classes",
    "contributions",
    "geometry",
    "heatmap",
    "loadings",
    "outliers",
    "scatter",
    "scores",
    "scree",
]


def scree(pca: PCA, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each component's share of the variance, beside what noise would give."""
    model = _model(pca)
    spectrum = spectrum_of(model.decomposition, model.imputer)
    noise = parallel_thresholds(spectrum, min(len(spectrum.variances), 100))
    return Plots(replace(_subject(pca), parallel=noise)).scree(ax=ax)


def scores(
    pca: PCA,
    X: Any,
    y: Any = None,
    *,
    components: Components = None,
    level: float | None = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the rows of `X` on two components, or on a number line for one."""
    return _plots(pca, _rows(pca, X, y)).scores(components, level=level, ax=ax)


def biplot(
    pca: PCA,
    X: Any,
    y: Any = None,
    *,
    components: Components = None,
    top: int | None = None,
    level: float | None = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the rows of `X`, as scores of variance 1, under arrows for the loadings."""
    return _plots(pca, _rows(pca, X, y)).biplot(components, top=top, level=level, ax=ax)


def loadings(
    pca: PCA, components: Components = None, *, top: int | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw loadings: arrows for two components, bars for one, and lines for a spectrum."""
    return Plots(_subject(pca)).loadings(components, top=top, ax=ax)


def circle(
    pca: PCA, components: Components = None, *, top: int | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw each variable's correlations with two components, inside the unit circle."""
    return Plots(_subject(pca)).circle(components, top=top, ax=ax)


def contributions(
    pca: PCA, component: int = 1, *, top: int | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the variables' shares of one component, largest first."""
    return Plots(_subject(pca)).contributions(component, top=top, ax=ax)


def heatmap(pca: PCA, X: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the correlation or covariance matrix.

    A fit of wide data keeps no such matrix. It is then taken from `X`, or from the components.
    """
    plots = Plots(_subject(pca)) if X is None else _plots(pca, _rows(pca, X), measured=X)
    return plots.heatmap(ax=ax)


def scatter(
    pca: PCA,
    X: Any,
    y: Any = None,
    *,
    columns: Pair = None,
    level: float | None = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw two columns of `X`, standardised if the fit was."""
    return _plots(pca, _rows(pca, X, y), measured=X).scatter(columns, level=level, ax=ax)


def geometry(
    pca: PCA,
    X: Any,
    y: Any = None,
    *,
    columns: Pair = None,
    level: float = 0.95,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "list[Axes]":
    """Draw two columns of `X` with their ellipse, beside the same data turned onto its axes."""
    return _plots(pca, _rows(pca, X, y), measured=X).geometry(columns, level=level, ax=ax)


def outliers(pca: PCA, X: Any, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
    """Draw Q against T² for the rows `X` that were fitted, with the limits for such rows."""
    model, rows, values = _model(pca), _rows(pca, X), as_matrix(frame_matrix(X))

    def measure(part: Array) -> Array:
        return np.column_stack(distances(model.decomposition, model.filler.fill(dense(part))))

    t2, q = dense(map_rows(values, measure, width=2)).T
    limits = limits_for(model.decomposition, model.filler.filled(as_source(values)), level)
    subject = _plots(pca, replace(rows, t2=t2, q=q)).subject
    return Plots(replace(subject, t2_limit=limits.t2, q_limit=limits.q)).outliers(ax=ax)


def classes(
    classifier: "ThresholdClassifier", X: Any, y: Any, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw each class along a fitted classifier's component, with the cuts between them."""
    along = classifier.project(X)[:, None]
    rows = Rows(np.arange(len(along)), along, target=as_text(_series(y, len(along))))
    order = as_text(_series(classifier.ordered_classes_, len(classifier.ordered_classes_)))
    subject = _plots(classifier.pca_, rows).subject
    cuts = Thresholds(tuple(order), classifier.cuts_)
    return Plots(replace(subject, thresholds=cuts)).classes(ax=ax)


def _model(pca: PCA) -> Model:
    if not isinstance(pca, PCA):
        raise InputError(
            f"these charts are of an eigenlens.PCA, not of {type(pca)}.\n"
            "The result of analyze has its own, such as result.plot.scree()."
        )
    return pca.model_


def _subject(pca: PCA) -> Subject:
    model = _model(pca)
    return Subject(model.decomposition, model.names, whitened=model.whiten)


def _rows(pca: PCA, X: Any, y: Any = None) -> Rows:
    along = dense(as_matrix(frame_matrix(pca.transform(X))))
    rows = Rows(np.arange(len(along)), along)
    index = getattr(X, "index", None)
    if getattr(index, "inferred_type", "") == "string":
        rows = replace(rows, names=_series(index, len(rows)))
    if y is None:
        return rows
    label = _series(y, len(rows))
    return replace(
        rows, label=as_numbers(label) if is_quantity(label, as_numbers) else as_text(label)
    )


def _plots(pca: PCA, rows: Rows, measured: Any = None) -> Plots:
    """Sample the rows, and take the sample's own measurements from `measured`."""
    subject = _subject(pca)
    if measured is None:
        return Plots(replace(subject, rows=sample_rows([rows]), n_rows=len(rows)))
    values, height = (
        as_matrix(frame_matrix(measured)),
        max(1, 8 * CHUNK_CELLS // len(subject.columns)),
    )
    blocks = (
        replace(
            rows.take(rows.numbers[start : start + height]),
            values=dense(take_rows(values, start, start + height)),
        )
        for start in range(0, len(rows), height)
    )
    return Plots(replace(subject, rows=sample_rows(blocks), n_rows=len(rows)))


def _series(y: Any, n_rows: int) -> pl.Series:
    values, name = np.asarray(y), str(getattr(y, "name", None) or "")
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y has shape {values.shape}. Give one value for each of {n_rows:,} rows.")
    if values.dtype.kind in "fiub":
        return pl.Series(name, values.ravel())
    # Among objects, each library has its own way to say that a value is missing.
    missing = ("None", "nan", "<NA>", "NaT")
    texts = [None if not isinstance(v, str) and str(v) in missing else str(v) for v in values.flat]
    return pl.Series(name, texts, pl.String)
