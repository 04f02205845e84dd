"""The estimator's interface: scikit-learn's conventions, and what it adds."""

import itertools
import pickle
from unittest.mock import Mock

import array_api_strict
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import config_context, decomposition
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from eigenlens import PCA, InputError, engine
from eigenlens.stats.imputation import Imputer
from tests.oracle import assert_contract, with_spectrum

IRIS, SPECIES = load_iris(return_X_y=True)
DEVICE = array_api_strict.Device("device1")
KINDS = {
    "array": np.asarray,
    "list": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "arrow": lambda X: pa.table({f"x{j}": column for j, column in enumerate(X.T)}),
    "dask": lambda X: da.from_array(X, chunks=(40, 3)),
    "dask frame": lambda X: dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=2),
    "device": lambda X: array_api_strict.asarray(X, device=DEVICE),
}


@estimator_checks.parametrize_with_checks([PCA(2), PCA(2, standardize=True, missing="impute")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_feature_names_and_set_output(check):
    check("PCA", PCA(2))


def test_it_has_scikit_learns_parameters_and_attributes():
    theirs, ours = decomposition.PCA().fit(IRIS), PCA().fit(IRIS)
    assert theirs.get_params().items() <= ours.get_params().items()
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        value = getattr(ours, name)
        if name.endswith("_"):
            assert_allclose(value, getattr(theirs, name), atol=1e-10)


def test_grid_search_over_a_pipeline():
    def search(pca):
        pipeline = make_pipeline(pca, LogisticRegression(max_iter=500))
        return GridSearchCV(pipeline, {"pca__n_components": [1, 2, 3]}).fit(IRIS, SPECIES)

    scores = [search(pca).cv_results_["mean_test_score"] for pca in (PCA(), decomposition.PCA())]
    assert_allclose(*scores)


OPTIONS = [
    {"n_components": 0.8},
    {"n_components": "mle"},
    {"n_components": "kaiser"},
    {"n_components": "parallel"},
    {"standardize": True},
    {"center": False},
    {"whiten": True},
    {"ddof": 0},
    {"missing": "impute"},
    {"svd_solver": "arpack"},
    {"svd_solver": "gram"},
    {"svd_solver": "full"},
    {"weights": True},
]


@pytest.mark.parametrize("kind", ["csc", "polars", "dask", "device"])
def test_options_in_pairs_give_the_dense_answer(kind):
    complete = with_spectrum(90, 7, "falling") ** 3 + 1
    for first, second in itertools.combinations(OPTIONS, 2):
        options, X = {"n_components": 3, **first, **second}, complete.copy()
        weights = np.arange(90) % 3 + 1 if options.pop("weights", False) else None
        X[3:60:11, 2] = np.nan if "missing" in options else 0
        expected = PCA(**{**options, "svd_solver": "auto"}).fit(X, sample_weight=weights)
        if "missing" not in options:
            shared = {
                key: options[key] for key in options.keys() & {"standardize", "center", "ddof"}
            }
            variances, components = expected.explained_variance_, expected.components_
            assert_contract(X, variances, components, weights=weights, **shared)
        scores = PCA(**options).fit_transform(KINDS[kind](X), sample_weight=weights)
        assert_allclose(engine.dense(scores), expected.transform(X), atol=1e-5, err_msg=options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_input_goes_through_every_method(kind, dtype):
    X, reference = KINDS[kind](IRIS.astype(dtype)), decomposition.PCA(2).fit(IRIS)
    pca = pickle.loads(pickle.dumps(clone(PCA(2)).fit(X)))
    scores = pca.transform(X)
    for found, expected in [
        (pca.components_, reference.components_),
        (scores, reference.transform(IRIS)),
        (pca.inverse_transform(scores), reference.inverse_transform(reference.transform(IRIS))),
        (pca.score_samples(X), reference.score_samples(IRIS)),
        (pca.get_precision(), reference.get_precision()),
    ]:
        assert_allclose(engine.host(found), expected, atol=1e-10 if dtype is np.float64 else 1e-4)
        assert engine.host(found).dtype == (np.float64 if kind == "list" else dtype)
        if kind == "device":
            assert found.device == DEVICE
    assert isinstance(scores, da.Array) == kind.startswith("dask")


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("kind", ["array", "csr", "pandas", "polars", "arrow"])
def test_large_input_is_projected_and_restored_in_threads(kind, offset):
    X = np.random.default_rng(0).standard_normal((150_001, 8)) * np.arange(1, 9) + offset
    data, pca = KINDS[kind](X), PCA(standardize=True, whiten=True)
    scores = pca.fit_transform(data)
    assert_contract(X, pca.explained_variance_, pca.components_, standardize=True)
    expected = (X - pca.mean_) / pca.scale_ @ pca.components_.T / np.sqrt(pca.explained_variance_)
    assert_allclose(scores, expected, atol=1e-12)
    assert_allclose(pca.inverse_transform(scores), X, rtol=1e-15, atol=1e-12)


def test_tables_with_mixed_and_nullable_columns():
    X = np.c_[IRIS[:, 0], SPECIES, SPECIES == 1]
    X[3, 1] = np.nan
    frame = pd.DataFrame({"x": X[:, 0], "n": pd.array(X[:, 1], "Int64"), "b": X[:, 2] > 0})
    for table in (frame, pl.from_pandas(frame), pa.table(frame)):
        assert_allclose(*(PCA(missing="impute").fit_transform(data) for data in (table, X)))
        with pytest.raises(InputError, match="NaN in column 1"):
            PCA().fit(table)


def test_a_read_only_memory_map_is_fitted(tmp_path):
    np.save(tmp_path / "x.npy", IRIS)
    assert_allclose(
        PCA().fit_transform(np.load(tmp_path / "x.npy", mmap_mode="r")), PCA().fit_transform(IRIS)
    )


def test_repeated_sparse_entries_are_summed_and_left_as_they_were():
    X = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 4, 4]), shape=(3, 2))
    pca = PCA(standardize=True, svd_solver="arpack").fit(X)
    assert X.indices.tolist() == [1, 0, 1, 0]
    assert_contract(X.toarray(), pca.explained_variance_, pca.components_, standardize=True)


def test_integer_weights_equal_repeated_rows_and_others_are_relative():
    weights = np.arange(150) % 4
    weighted, repeated = PCA().fit(IRIS, sample_weight=weights), PCA().fit(IRIS.repeat(weights, 0))
    assert_allclose(weighted.transform(IRIS), repeated.transform(IRIS), atol=1e-12)
    assert_allclose(weighted.singular_values_, repeated.singular_values_)
    relative = PCA().fit(IRIS, sample_weight=weights / 7)
    assert_allclose(relative.get_covariance(), np.cov(IRIS.T, aweights=weights))


def test_the_likelihood_is_that_of_the_models_normal_distribution():
    pca = PCA(2, standardize=True).fit(IRIS)
    normal = stats.multivariate_normal(pca.mean_, pca.get_covariance())
    assert_allclose(pca.score_samples(IRIS), normal.logpdf(IRIS))
    assert_allclose(pca.get_covariance() @ pca.get_precision(), np.eye(4), atol=1e-12)


def test_a_singular_model_has_a_density_only_in_its_subspace():
    X = np.c_[IRIS, IRIS.sum(axis=1)]
    pca = PCA().fit(X)
    normal = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T), allow_singular=True)
    assert_allclose(pca.score_samples(X), normal.logpdf(X))
    assert pca.score(X + np.array([0, 0, 0, 0, 0.01])) == -np.inf


def test_edits_to_the_components_are_honoured():
    pca = PCA(2).fit(IRIS)
    scores = pca.transform(IRIS)
    pca.components_[1] *= -1
    assert_allclose(pca.transform(IRIS), scores * [1, -1])


def test_partial_fit_goes_on_from_fit_and_from_a_pickle():
    weights = np.linspace(0.5, 2, 150)
    pca = PCA(2, standardize=True).fit(IRIS[:50], sample_weight=weights[:50])
    for row in range(50, 150):
        pca.partial_fit(sparse.csr_array(IRIS[[row]]), sample_weight=weights[[row]])
    assert "components_" not in vars(pca)
    expected = PCA(2, standardize=True).fit_transform(IRIS, sample_weight=weights)
    assert_allclose(pickle.loads(pickle.dumps(pca)).transform(IRIS), expected, atol=1e-12)


@pytest.mark.parametrize(
    "batch", [IRIS * np.nan, IRIS * np.inf, IRIS * 1e200, IRIS[:, :3], IRIS + 1j, IRIS[0]]
)
def test_a_bad_batch_leaves_the_state_as_it_was(batch):
    pca = PCA().partial_fit(IRIS[:75])
    with pytest.raises(InputError):
        pca.partial_fit(batch)
    assert_allclose(pca.partial_fit(IRIS[75:]).get_covariance(), np.cov(IRIS.T))


def test_partial_fit_says_why_it_cannot():
    with pytest.raises(InputError, match=r"(?s)GB of memory.*Use fit on a sparse matrix"):
        PCA(2).partial_fit(sparse.eye_array(3, 10**6))
    with pytest.raises(InputError, match="use fit with"):
        PCA(missing="impute").partial_fit(spoiled(np.nan))
    with pytest.raises(InputError, match="kept no covariance"):
        PCA(svd_solver="full").fit(IRIS).partial_fit(IRIS)
    with pytest.raises(InputError, match="more than the 4 columns"):
        PCA(5).partial_fit(IRIS)


def spoiled(value, rows=150):
    X = np.resize(IRIS, (rows, 4))
    X[-2, 2] = value
    return X


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (spoiled(np.nan), {}, "NaN in column 2"),
        (spoiled(np.nan, 200_000), {"svd_solver": "arpack"}, "NaN in column 2"),
        (spoiled(-np.inf), {}, "infinity in column 2"),
        (spoiled(np.inf), {"missing": "impute"}, "infinity in column 2"),
        (sparse.csr_array(spoiled(np.nan)), {}, "NaN in column 2"),
        (da.from_array(spoiled(np.nan), 50), {}, "NaN in column 2"),
        (IRIS * 1e200, {}, "too large or too small"),
        (IRIS * 1e-200, {}, "too large or too small"),
        (IRIS[:1], {}, "at least 2 rows"),
        (IRIS[:0], {}, "at least 2 rows"),
        (IRIS[:, :0], {}, "no columns"),
        (IRIS[0], {}, "Expected a 2D array"),
        (np.full((9, 3), 0.1), {}, "Every column is constant"),
        (IRIS, {"n_components": 5}, "at most 4"),
        (IRIS, {"n_components": 1.5}, "not a number of components"),
        (IRIS, {"svd_solver": "fast"}, "'svd_solver' parameter"),
        (IRIS, {"standardize": "no"}, "'standardize' parameter"),
        (IRIS, {"ddof": 150}, "no degrees of freedom"),
        (IRIS + 1j, {}, "Complex"),
        (np.ma.masked_greater(IRIS, 7), {}, "Masked"),
        (IRIS.astype(str), {}, "only numbers"),
        (pl.DataFrame({"x": [1, 2], "who": ["a", "b"]}), {}, "'who' holds String"),
        (pd.DataFrame({"x": [1, 2], "t": pd.to_datetime([1, 2])}), {}, "'t' holds Datetime"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(X, options, cause):
    pca = PCA(**options)
    with pytest.raises(InputError, match=cause):
        pca.fit(X)
    with pytest.raises(NotFittedError):
        pca.loadings_  # noqa: B018


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [2, 150, 200_000])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, lambda X: X[-2:-1]])
def test_new_rows_must_be_finite_even_in_a_column_with_no_weight(convert, rows, value):
    pca = PCA(1).fit(IRIS * [1, 1, 0, 1])
    for method in (pca.transform, pca.score_samples):
        with pytest.raises(InputError, match="column 2"):
            method(convert(spoiled(value, rows)))


def test_partial_fit_after_a_float32_fit_keeps_the_weak_variances():
    X = (np.random.default_rng(0).standard_normal((400, 3)) * [1000, 5, 1]).astype(np.float32)
    pca = PCA().fit(X[:200]).partial_fit(X[200:])
    assert_allclose(pca.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[::-1], rtol=1e-5)


def test_too_few_batches_are_not_a_fit():
    pca = PCA(2).partial_fit(IRIS[:1])
    assert not hasattr(pca, "mean_")
    with pytest.raises(NotFittedError, match="at least 2 rows"):
        pca.transform(IRIS)


def test_weights_for_a_later_step_pass_by():
    weights = np.linspace(0, 1, 150)
    with config_context(enable_metadata_routing=True):
        steps = PCA(2), LogisticRegression().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(*steps).fit(IRIS, SPECIES, sample_weight=weights)
        assert_allclose(pipeline[0].mean_, IRIS.mean(axis=0))
        steps[0].set_fit_request(sample_weight=True)
        pipeline.fit(IRIS, SPECIES, sample_weight=weights)
        assert_allclose(pipeline[0].mean_, np.average(IRIS, axis=0, weights=weights))


def test_a_pickle_of_wide_data_holds_no_square_matrix():
    assert len(pickle.dumps(PCA(2).fit(np.random.default_rng(0).random((3000, 400))))) < 50_000


@pytest.mark.parametrize("convert", [lambda table: table, pl.DataFrame.to_arrow])
def test_chunked_tables_with_a_late_null(convert):
    X = np.random.default_rng(0).integers(0, 9, (300_000, 4))
    last = pl.DataFrame([[1, None, 3, 4]], orient="row", schema=dict.fromkeys("abcd", pl.Int64))
    table = pl.concat([pl.DataFrame(part, schema=list("abcd")) for part in np.split(X, 3)])
    assert_allclose(PCA().fit(convert(table)).get_covariance(), np.cov(X.T))
    with pytest.raises(InputError, match="NaN in column 1"):
        PCA().fit(convert(pl.concat([table, last])))


def test_gaps_cost_one_attempt_at_a_plain_fit(monkeypatch):
    monkeypatch.setattr(engine.fit, "choose", choose := Mock(wraps=engine.fit.choose))
    PCA(missing="impute").fit(spoiled(np.nan))
    assert choose.call_count == 1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_complete_fit_builds_one_imputer_which_follows_later_batches(monkeypatch, method):
    pca = getattr(PCA(missing="impute"), method)(IRIS[::2])
    pca.transform(IRIS)
    monkeypatch.setattr(
        Imputer, "from_decomposition", build := Mock(wraps=Imputer.from_decomposition)
    )
    pca = pca.fit(IRIS) if method == "fit" else pca.partial_fit(IRIS[1::2])
    regression = LinearRegression().fit(IRIS[:, :3], IRIS[:, 3])
    for rows in np.split(IRIS[:, :3], 3):
        filled = pca.inverse_transform(pca.transform(np.c_[rows, np.full(50, np.nan)]))
        assert_allclose(filled[:, 3], regression.predict(rows), atol=1e-6)
    assert build.call_count == 1


@pytest.mark.parametrize(
    "labels",
    [None, [3, 2, 1, 0], [4.0, 4.5, 5.0, 5.5], pd.MultiIndex.from_product([["a", "b"], [1, 2]])],
)
def test_the_model_takes_frames_whose_labels_are_not_text(labels):
    frame = pd.DataFrame(IRIS, columns=labels)
    pca, expected = PCA().fit(frame), decomposition.PCA().fit_transform(IRIS)
    for data in frame, frame.iloc[:, ::-1], IRIS:
        assert_allclose(pca.model_.transform(data), expected, atol=1e-9)
    assert not hasattr(pca, "feature_names_in_")
    assert pca.fit(IRIS).model_.columns is None
