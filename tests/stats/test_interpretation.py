import numpy as np
import pytest

from eigenlens.engine import project
from eigenlens.stats import interpretation as it


@pytest.mark.parametrize("run", ["unweighted", "weighted"])
def test_decathlon_matches_factominer(fit, reference, run):
    _, X, answers = reference("decathlon")
    weights = np.array(answers[run].get("row_weights", np.ones(len(X))), float)
    variables, rows = answers[run]["var"], answers[run]["ind"]
    found = fit(X, weights=weights, standardize=True, ddof=0)
    signs = np.sign(np.sum(found.loadings * variables["coord"], axis=0))
    scores = project(found, X)
    for ours, theirs in [
        (found.variances, answers[run]["eig"]["eigenvalues"]),
        (it.correlations(found) * signs, variables["coord"]),
        (it.correlations(found) ** 2, variables["cos2"]),
        (100 * it.variable_contributions(found), variables["contrib"]),
        (scores * signs, rows["coord"]),
        (it.row_cos2(found, X), rows["cos2"]),
        (100 * it.row_contributions(found, scores, weights / weights.sum()), rows["contrib"]),
    ]:
        np.testing.assert_allclose(ours, theirs, atol=1e-10, rtol=0)


def test_communalities_match_psych(fit, reference):
    _, X, answers = reference("bfi")
    expected = answers["principal_varimax"]["communalities"]
    np.testing.assert_allclose(it.communalities(fit(X, 5, standardize=True)), expected, atol=1e-10)


@pytest.mark.parametrize("standardize", [False, True])
def test_variables_are_described_by_their_regression_on_the_scores(fit, factor_data, standardize):
    X = factor_data(50, 6) * np.arange(1, 7)
    found = fit(X, 2, standardize=standardize)
    scores, centred = project(found, X), X - X.mean(axis=0)
    np.testing.assert_allclose(it.correlations(found), np.corrcoef(X.T, scores.T)[:6, 6:])
    unexplained = np.linalg.lstsq(scores, centred)[1] / np.sum(centred**2, axis=0)
    np.testing.assert_allclose(it.communalities(found), 1 - unexplained)


@pytest.mark.parametrize("weights", [np.ones(30), np.arange(30.0), np.linspace(0.1, 2, 30)])
def test_shares_sum_to_one(fit, factor_data, weights):
    X = factor_data(30, 5)
    found = fit(X, weights=weights, standardize=True)
    contributions = it.row_contributions(found, project(found, X), weights / weights.sum())
    np.testing.assert_allclose(contributions.sum(axis=0), 1)
    np.testing.assert_allclose(it.variable_contributions(found).sum(axis=0), 1)
    np.testing.assert_allclose(it.row_cos2(found, X).sum(axis=1), 1)


def test_what_has_no_variance_gets_zero_and_an_empty_row_gets_nan(fit, factor_data):
    X = np.column_stack([factor_data(20, 2), np.full(20, 0.1)])
    found = fit(X, standardize=True)
    assert not it.correlations(found)[2].any()
    assert not it.row_contributions(found, project(found, X), 1 / 20)[:, 2].any()
    centre, empty = it.row_cos2(found, np.array([found.mean, [np.nan] * 3]))
    assert not centre.any()
    assert np.isnan(empty).all()


def test_equal_eigenvalues_are_too_close_19_times_in_20(fit):
    tables = np.random.default_rng(0).standard_normal((400, 300, 5)) * [5, 3, 3, 1, 0]
    answers = [it.too_close(fit(X, 2)) for X in tables]
    assert {tuple(answer) for answer in answers} == {(), (1,)}
    assert answers.count([1]) / 400 == pytest.approx(0.95, abs=0.025)
    assert 3 not in it.too_close(fit(tables[0]))
