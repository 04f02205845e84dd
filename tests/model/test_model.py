import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from eigenlens import InputError, Model, analyze
from eigenlens.datasets import IRIS
from eigenlens.engine import Settings, as_source, decompose


@pytest.fixture(scope="module")
def iris():
    return pd.read_csv(IRIS)


@pytest.mark.parametrize("whiten", [False, True])
def test_a_model_without_names_takes_columns_in_order(iris, whiten):
    values = iris.drop(columns="species").to_numpy()
    model = Model(decompose(as_source(values[::2]), Settings(3)), whiten=whiten)
    scores = model.transform(values[1::2])
    assert scores.columns == ["PC1", "PC2", "PC3"]
    assert_allclose(
        scores, PCA(3, whiten=whiten).fit(values[::2]).transform(values[1::2]), atol=1e-9
    )
    assert_allclose(model.transform(pd.DataFrame(values[1::2])), scores)
    with pytest.raises(InputError, match="no outlier limits"):
        model.transform(values, outliers=True)
    with pytest.raises(InputError):
        model.transform(values[:, :3])


def test_scores_come_back_in_the_callers_library_and_line_up_with_its_rows(iris):
    result = analyze(iris)
    new = iris.iloc[[140, 7, 60], ::-1]
    pd.testing.assert_frame_equal(result.model.transform(new), result.scores.loc[[140, 7, 60]])
    assert isinstance(result.model.transform(pl.from_pandas(new)), pl.DataFrame)
    assert isinstance(result.model.transform(IRIS), pl.DataFrame)


def test_a_row_with_a_gap_gets_the_scores_of_its_regression_estimate(iris):
    values = iris.drop(columns="species").to_numpy()
    model, design = analyze(values).model, np.c_[values[:, :3], np.ones(150)]
    estimates = design @ np.linalg.lstsq(design, values[:, 3])[0]
    with_gaps = model.transform(np.c_[values[:, :3], np.full(150, np.nan)])
    assert_allclose(with_gaps, model.transform(np.c_[values[:, :3], estimates]), atol=1e-7)


def test_contributions_add_up_to_the_distances_of_new_rows(iris):
    model, new = analyze(iris[::2]).model, iris[1::2].drop(columns="species")
    distances = model.transform(new, outliers=True)
    for name, parts in zip(["t2", "q"], model.contributions(new), strict=True):
        assert list(parts.columns) == list(new.columns)
        pd.testing.assert_series_equal(parts.sum(axis=1), distances[name], check_names=False)


@pytest.mark.parametrize("classes", [("a", "b"), (0, 7), (0.5, 2.0), (False, True)])
def test_predicted_classes_have_the_type_that_they_were_given_in(iris, classes):
    frame = pl.from_pandas(iris.drop(columns="species")).with_columns(
        y=pl.Series([classes[0]] * 50 + [classes[1]] * 100)
    )
    predicted = analyze(frame, classify="y").model.transform(frame)["predicted"]
    assert predicted.equals(frame["y"], check_dtypes=True)


def test_a_model_survives_pickling(iris):
    model = analyze(iris, rotate="promax").model
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(model)).transform(iris), model.transform(iris)
    )


def test_a_wider_array_is_refused_unless_the_fit_chose_among_columns(iris):
    values = iris.drop(columns="species").to_numpy()
    with pytest.raises(InputError, match="4 numeric columns"):
        analyze(values[:, :3]).model.transform(values)
    chosen = analyze(values, exclude="V4")
    assert_allclose(chosen.model.transform(values), chosen.scores)
