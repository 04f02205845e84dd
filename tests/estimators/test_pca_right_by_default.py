"""Inputs on which other tools are silently wrong, and answers that are known beforehand."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

from eigenlens import PCA
from tests.oracle import assert_contract, standardised

SOLVERS = ["auto", "full", "covariance_eigh", "gram", "arpack"]


def noise(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def test_iris():
    X = load_iris().data
    pca = PCA(standardize=True).fit(X)
    shares = [0.72962445, 0.22850762, 0.03668922, 0.00517871]
    assert_allclose(pca.explained_variance_ratio_, shares, atol=5e-9)
    assert_allclose(pca.explained_variance_[0], 2.9185, atol=5e-5)
    assert_allclose(pca.components_[0], [0.5211, -0.2693, 0.5804, 0.5649], atol=5e-5)
    assert PCA(0.95, standardize=True).fit(X).n_components_ == 2
    scaled = PCA().fit(StandardScaler().fit_transform(X))
    assert_allclose(scaled.explained_variance_[0], 2.93808505, atol=5e-9)


@pytest.mark.parametrize("case", ["scaled", "unscaled"])
def test_usarrests_matches_r(shared, case):
    expected = json.loads((shared / "reference/usarrests.json").read_text())
    table = pl.read_csv(shared / "reference/usarrests.csv").select(expected["variables"])
    pca, r = PCA(standardize=case == "scaled").fit(table), expected[case]
    signs = np.sign((pca.components_.T * r["rotation"]).sum(axis=0))
    assert_allclose(pca.explained_variance_, r["eigenvalues"], rtol=1e-10)
    assert_allclose(pca.components_.T * signs, r["rotation"], atol=1e-10)
    assert_allclose(pca.transform(table) * signs, r["scores"], atol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_a_search_over_directions_finds_the_first_axis(seed):
    X = noise(200, 2, seed) @ noise(2, 2, seed + 10)
    angles = np.linspace(0, np.pi, 20_000)
    directions = np.c_[np.cos(angles), np.sin(angles)]
    best = directions[(X @ directions.T).var(axis=0).argmax()]
    assert abs(PCA(1).fit(X).components_[0] @ best) > np.cos(angles[1])


def test_the_order_of_the_eigenvalue_routine_does_not_matter(monkeypatch):
    X, eigh = noise(50, 4) * [1, 4, 2, 3], np.linalg.eigh
    shuffle = [2, 0, 3, 1]
    monkeypatch.setattr(np.linalg, "eigh", lambda C: (eigh(C)[0][shuffle], eigh(C)[1][:, shuffle]))
    pca = PCA().fit(X)
    assert_contract(X, pca.explained_variance_, pca.components_)


@pytest.mark.parametrize(
    ("n", "dtype", "offset"), [(1000, "f4", 1000), (1000, "f8", 1.7e9), (500_000, "f4", 1000)]
)
def test_a_large_offset_changes_nothing(n, dtype, offset):
    X = (noise(n, 3) * [3, 2, 1] + offset).astype(dtype)
    pca = PCA()
    scores = pca.fit_transform(X)
    assert_contract(X, pca.explained_variance_, pca.components_)
    expected = standardised(X) * np.sqrt(n - 1) @ pca.components_.T.astype(float)
    assert_allclose(scores, expected, atol=3e-6)
    assert_allclose(pca.transform(X[:1]), expected[:1], atol=3e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_whitening_steeply_graded_columns_gives_z_scores(solver):
    X = noise(400, 6) * np.logspace(0, -10, 6)
    scores = PCA(whiten=True, svd_solver=solver).fit_transform(X)
    assert_allclose(np.cov(scores.T), np.eye(6), atol=1e-5)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_whitened_null_components_score_zero_on_new_rows(solver, dtype):
    pca = PCA(whiten=True, svd_solver=solver).fit(noise(6, 10).astype(dtype))
    scores = pca.transform(noise(20, 10, seed=1))
    assert pca.explained_variance_[-1] == 0
    assert not scores[:, -1].any()
    assert abs(scores).max() < 20


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_dependent_columns_give_a_variance_of_exactly_zero(solver, dtype):
    X = noise(300, 3)
    X = np.c_[X, X @ [0.3, -1.7, 0.9]].astype(dtype)
    variances = PCA(svd_solver=solver).fit(X).explained_variance_
    assert variances[2] > 0.5
    assert variances[3] == 0


@pytest.mark.parametrize("solver", [*SOLVERS, "randomized"])
def test_fit_transform_equals_transform(solver):
    X, pca = noise(600, 100), PCA(5, svd_solver=solver)
    assert np.array_equal(pca.fit_transform(X), pca.transform(X))


def test_signs_of_standardised_pairs_agree_between_solvers():
    for seed in range(100):
        X = noise(30, 2, seed) @ noise(2, 2, seed + 100)
        for solver in SOLVERS:
            components = PCA(standardize=True, svd_solver=solver).fit(X).components_
            assert_allclose(components[:, 0], np.sqrt(0.5))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("values", [[0.1], [1e-9 / 3], [1e15 / 7], [0.3, 0.1 + 0.2]])
def test_a_constant_column_has_no_variance_when_standardised(values, solver):
    X = np.c_[noise(50, 2), np.resize(values, 50)]
    pca = PCA(standardize=True, svd_solver=solver).fit(X)
    assert pca.explained_variance_[2] == 0
    assert_allclose(pca.explained_variance_.sum(), 2)
    assert not pca.components_[:2, 2].any()


def test_a_column_in_tiny_units_is_not_constant():
    X = noise(50, 3)
    tiny = PCA(standardize=True).fit(X * [1, 1e-30, 1])
    assert_allclose(tiny.explained_variance_, np.linalg.eigvalsh(np.corrcoef(X.T))[::-1])


def test_the_order_of_batches_does_not_matter():
    batches = [noise(50, 4, seed) * np.roll([3, 1, 1, 1], seed) + seed for seed in range(4)]
    expected = np.linalg.eigvalsh(np.cov(np.concatenate(batches).T))[-1]
    for order in (batches, batches[::-1]):
        pca = PCA(1)
        for batch in order:
            pca.partial_fit(batch)
        assert_allclose(pca.explained_variance_, [expected], rtol=1e-13)


def test_mle_with_tied_eigenvalues():
    axes = np.diag([5.0, 5, 1, 1, 1, 1])
    assert PCA("mle").fit(np.tile(np.r_[axes, -axes], (20, 1))).n_components_ == 2


def test_whitening_leaves_the_covariance_and_likelihood_alone():
    X = noise(200, 4) * [10, 2, 1, 0.7]
    plain, white = PCA(2).fit(X), PCA(2, whiten=True).fit(X)
    assert_allclose(np.trace(white.get_covariance()), X.var(axis=0, ddof=1).sum())
    assert white.score(X) == plain.score(X)


@pytest.mark.parametrize("n", [50, 1000])
def test_a_column_that_is_constant_in_the_weighted_rows_has_no_variance(n):
    for seed in range(60):
        X, weights = noise(n, 3, seed), np.maximum(noise(n, 1, seed + 100)[:, 0], 0)
        X[weights > 0, 2] = 0
        pca = PCA(standardize=True).fit(X, sample_weight=weights)
        assert (pca.explained_variance_[2], pca.scale_[2]) == (0, 1)


def test_whole_weights_on_wide_data_give_the_likelihood_of_repeated_rows():
    X = noise(20, 100)
    weighted, repeated = PCA(3).fit(X, sample_weight=[3] * 20), PCA(3).fit(X.repeat(3, axis=0))
    assert_allclose(weighted.score(X), repeated.score(X))


def test_near_ties_get_the_same_sign_from_fit_and_partial_fit():
    X = (np.outer(noise(50, 1), [1, -1.00001]) + 1e-7 * noise(50, 2, 1)).astype(np.float32)
    assert_allclose(PCA(1).partial_fit(X).components_, PCA(1).fit(X).components_, rtol=1e-6)
