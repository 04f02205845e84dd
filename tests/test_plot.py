import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from eigenlens import PCA, InputError, ThresholdClassifier, analyze, plot

matplotlib.use("agg")
X, y = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def drawn(axes):
    """Every coordinate that was drawn."""
    ax = np.ravel(axes)[-1]
    parts = [dots.get_offsets() for dots in ax.collections] + [i.get_array() for i in ax.images]
    parts += [line.get_xydata() for line in ax.lines]
    parts += [text.xy for text in ax.texts if hasattr(text, "xy")]
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"classes"}))
def test_the_charts_are_those_of_an_analysis(name):
    pca = PCA(2, standardize=True).set_output(transform="pandas").fit(X)
    data = dict.fromkeys(["scores", "biplot", "scatter", "geometry"], (X, y)) | {"outliers": (X,)}
    expected = getattr(analyze(X.assign(target=y), label="target").plot, name)()
    assert_allclose(
        drawn(getattr(plot, name)(pca, *data.get(name, ()))), drawn(expected), atol=1e-9
    )


def test_classes():
    ax = plot.classes(ThresholdClassifier(standardize=True).fit(X, y), X, y)
    expected = analyze(X.assign(target=y), classify="target").plot.classes()
    assert_allclose(drawn(ax), drawn(expected), atol=1e-9)


def test_whitening_changes_the_scores_and_not_the_biplot():
    plain, white = PCA(2).fit(X), PCA(2, whiten=True).fit(X)
    assert_allclose(plot.scores(white, X).collections[0].get_offsets(), white.transform(X))
    assert_allclose(drawn(plot.biplot(white, X)), drawn(plot.biplot(plain, X)), atol=1e-9)


def test_sparse_input():
    values = sparse.random_array((40, 6), density=0.9, rng=0, format="coo")
    ax = plot.scatter(PCA(2).fit(values), values, columns=["V2", "V5"])
    assert_allclose(ax.collections[0].get_offsets(), values.toarray()[:, [1, 4]])


def test_gaps_labels_and_row_names():
    frame = X.iloc[::10].set_axis([f"flower {i}" for i in range(15)])
    frame.iloc[3, 1] = np.nan
    pca = PCA(2, missing="impute").fit(frame)
    ax = plot.scores(pca, frame, pd.Series(["a", pd.NA, "b"] * 5, dtype="string"))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b", "(missing)"]
    assert "flower 3" in [text.get_text() for text in ax.texts]
    assert sum(len(dots.get_offsets()) for dots in plot.outliers(pca, frame).collections) == 15


def test_refusals():
    with pytest.raises(InputError, match=r"result\.plot"):
        plot.scree(analyze(X))
    with pytest.raises(NotFittedError):
        plot.scree(PCA())
    with pytest.raises(InputError, match="each of 150 rows"):
        plot.scores(PCA(2).fit(X), X, y[:10])
