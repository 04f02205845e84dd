import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from eigenlens.engine import project
from eigenlens.errors import ConvergenceWarning, InputError
from eigenlens.stats import rotation
from eigenlens.stats.rotation import rotate


def criterion(loadings):
    return np.var(loadings**2 / np.sum(loadings**2, axis=1, keepdims=True), axis=0).sum()


def matching(found, expected):
    """The signed permutation that puts the columns of `found` in the order of `expected`."""
    return np.linalg.lstsq(found, expected)[0].round()


def test_varimax_matches_r(fit, reference):
    _, X, answers = reference("bfi")
    found = fit(X, 5, standardize=True)
    turned = rotate(found, "varimax")
    loadings, tight = turned.loadings(found), answers["varimax_tight"]["loadings"]
    np.testing.assert_allclose(loadings @ matching(loadings, tight), tight, atol=1e-6)

    psych = answers["principal_varimax"]
    signs = matching(loadings, psych["loadings"]).diagonal()
    np.testing.assert_allclose(loadings * signs, psych["loadings"], atol=2e-3)
    np.testing.assert_allclose(turned.variances(found), psych["ss_loadings"], rtol=2e-3)
    scores = turned.scores(found, project(found, X[:10])) * signs
    np.testing.assert_allclose(scores, psych["scores_first_10_rows"], rtol=2e-3, atol=2e-3)


@given(st.integers(2, 30), st.integers(2, 8), st.integers(0, 999))
def test_no_small_turn_improves_varimax(fit, factor_data, p, k, seed):
    found = fit(factor_data(60, p, seed=seed), min(k, p), standardize=True)
    turned = rotate(found, "varimax")
    np.testing.assert_allclose(turned.correlations, np.eye(min(k, p)), atol=1e-12)
    loadings = turned.loadings(found)
    for nudge in 1e-3 * np.random.default_rng(0).standard_normal((10, *turned.matrix.shape)):
        assert criterion(loadings @ expm(nudge - nudge.T)) <= criterion(loadings)


def test_two_standardised_variables_get_a_component_each(fit, factor_data):
    found = fit(factor_data(50, 2), 2, standardize=True)
    angles = np.linspace(0, np.pi / 2, 2001)
    best = max(criterion(found.loadings @ expm([[0, a], [-a, 0]])) for a in angles)
    assert criterion(rotate(found, "varimax").loadings(found)) == pytest.approx(best)


def test_promax_follows_hendrickson_and_white(fit, factor_data):
    found = fit(factor_data(200, 12), 3, standardize=True)
    varimax = rotate(found, "varimax").loadings(found)
    mapping = np.linalg.solve(varimax.T @ varimax, varimax.T @ (np.sign(varimax) * varimax**4))
    expected = varimax @ mapping * np.sqrt(np.linalg.inv(mapping.T @ mapping).diagonal())
    loadings = rotate(found, "promax").loadings(found)
    np.testing.assert_allclose(loadings @ matching(loadings, expected), expected, atol=1e-10)


@pytest.mark.parametrize("method", rotation.METHODS)
@pytest.mark.parametrize("k", [1, 3])
def test_rotation_keeps_the_fit(fit, factor_data, method, k):
    X = 1e6 * factor_data(80, 9)
    found = fit(X, k)
    turned, scores = rotate(found, method), project(found, X)
    loadings, variances = turned.loadings(found), turned.variances(found)
    rotated = turned.scores(found, scores)
    np.testing.assert_allclose(rotated @ loadings.T, scores @ found.components, atol=1e-6)
    np.testing.assert_allclose(np.atleast_2d(np.cov(rotated.T)), turned.correlations, atol=1e-10)
    np.testing.assert_allclose(variances, np.diag(turned.correlations @ loadings.T @ loadings))
    assert variances.sum() == pytest.approx(found.variances.sum())
    assert list(variances) == sorted(variances, reverse=True)
    np.testing.assert_array_equal(loadings.max(axis=0), np.abs(loadings).max(axis=0))


@pytest.mark.parametrize("method", rotation.METHODS)
def test_constant_columns_and_null_components_stay_out(fit, factor_data, method):
    X = factor_data(40, 4)
    plain, padded = fit(X), fit(wider := np.column_stack([X, np.full(40, 0.1)]))
    turned = rotate(padded, method)
    expected = np.pad(rotate(plain, method).loadings(plain), (0, 1))
    np.testing.assert_allclose(turned.loadings(padded), expected, atol=1e-7)
    assert not turned.scores(padded, project(padded, wider))[:, -1].any()


def test_an_unsettled_rotation_warns(fit, factor_data, monkeypatch):
    monkeypatch.setattr(rotation, "_MAX_ITERATIONS", 1)
    with pytest.warns(ConvergenceWarning):
        rotate(fit(factor_data(80, 9), 4), "varimax")


def test_an_unknown_method_is_refused(fit, factor_data):
    with pytest.raises(InputError, match="varimax, promax"):
        rotate(fit(factor_data(9, 3)), "oblimin")


def test_promax_refuses_components_that_it_would_merge(fit, factor_data):
    found = fit(factor_data(100, 12) * np.logspace(-6, 6, 12))
    with pytest.raises(InputError, match="standardise"):
        rotate(found, "promax")


@pytest.mark.filterwarnings("error")
def test_a_flat_criterion_is_crossed_in_few_steps(fit, monkeypatch):
    found = fit(np.random.default_rng(0).standard_normal((60, 1000)), 20)
    expected = rotate(found, "varimax").matrix
    monkeypatch.setattr("eigenlens.stats.rotation._MAX_ITERATIONS", 300)
    np.testing.assert_array_equal(rotate(found, "varimax").matrix, expected)
