from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from eigenlens.engine import Settings, as_source
from eigenlens.errors import InputError
from eigenlens.stats.imputation import decompose_with_gaps
from eigenlens.stats.limits import limits_for
from eigenlens.stats.outliers import distances, severity


def test_gasoline_matches_r(fit, reference):
    _, X, answers = reference("gasoline")
    limits = limits_for(fit(X, 3, full_spectrum=True), as_source(X), level=0.9)
    expected = [answers[name] for name in ("t2_limit_beta", "t2_limit_new_rows", "q_limit_box")]
    np.testing.assert_allclose([limits.t2, limits.t2_new, limits.q], expected, rtol=1e-10)


@pytest.mark.parametrize("p", [9, 90])
def test_limits_follow_the_published_formulas(fit, factor_data, p):
    n, k, X = 40, 3, factor_data(40, p)
    limits = limits_for(fit(X, k, full_spectrum=True), as_source(X))
    left = np.linalg.eigvalsh(np.cov(X.T))[:-k]
    unit = left @ left / left.sum()
    assert limits.q == pytest.approx(unit * stats.chi2.ppf(0.975, left.sum() / unit))
    assert limits.t2 == pytest.approx(
        (n - 1) ** 2 / n * stats.beta.ppf(0.975, k / 2, (n - k - 1) / 2)
    )
    assert limits.t2_new == pytest.approx(
        k * (n * n - 1) / n / (n - k) * stats.f.ppf(0.975, k, n - k)
    )


@pytest.mark.parametrize(
    ("n", "p", "repeats", "gaps"),
    [(3000, 15, 6, 0), (300, 10, 25, 0), (30, 8, 80, 0), (60, 400, 40, 0), (60, 400, 30, 0.1)],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_about_5_percent_of_clean_new_rows_are_flagged(
    factor_data, n, p, repeats, gaps, standardize
):
    flagged = []
    for seed in range(repeats):
        X, new = np.split(factor_data(n + 600, p, seed=seed), [n])
        X[np.random.default_rng(seed + 1).random(X.shape) < gaps] = np.nan
        found, imputer = decompose_with_gaps(as_source(X), Settings(3, standardize))
        limits = limits_for(found, imputer.filled(as_source(X)))
        flagged.append(severity(*distances(found, new), limits.t2_new, limits.q_new) > 1)
    assert np.mean(flagged) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"ddof": 0}, {"center": False}])
def test_about_5_percent_of_fitted_rows_are_flagged(fit, factor_data, options):
    X = factor_data(20_000, 12) - 3
    found = fit(X, 3, **options)
    limits = limits_for(found, as_source(X))
    flagged = severity(*distances(found, X), limits.t2, limits.q) > 1
    assert flagged.mean() == pytest.approx(0.05, abs=0.005)


def test_the_divisor_does_not_change_which_rows_are_flagged(fit, factor_data):
    X, severities = factor_data(25, 6), []
    for ddof in (0, 1):
        found = fit(X, 2, ddof=ddof, standardize=True)
        limits = limits_for(found, as_source(X))
        t2, q = distances(found, X)
        severities.append([t2 / limits.t2, t2 / limits.t2_new, q / limits.q_new])
    np.testing.assert_allclose(*severities)


def test_whole_weights_equal_repeated_rows_also_in_a_stream(fit, factor_data, stream):
    X, weights = factor_data(50, 7), np.arange(50) % 4
    repeated = np.repeat(X, weights, axis=0)
    weighted = limits_for(fit(X, 2, weights, standardize=True), stream(X, 9, weights * 1.0))
    expected = limits_for(fit(repeated, 2, standardize=True), as_source(repeated))
    np.testing.assert_allclose(astuple(weighted), astuple(expected))


def test_many_rows_are_not_read_again(fit, factor_data, stream):
    X = factor_data(3000, 5)
    limits_for(fit(X, 2), source := stream(X))
    assert source.rows_read == 0


@pytest.mark.parametrize("keep_covariance", [True, False])
def test_q_limit_without_the_discarded_eigenvalues(fit, factor_data, keep_covariance):
    X = factor_data(4000, 30, rank=10)
    whole = fit(X, 3, full_spectrum=True)
    covariance = whole.covariance if keep_covariance else None
    partial = replace(whole, spectrum=whole.variances, covariance=covariance)
    expected = limits_for(whole, as_source(X)).q
    tolerance = 1e-10 if keep_covariance else 0.03
    assert limits_for(partial, as_source(X)).q == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("full_spectrum", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "k", "noise"), [(50, 4, 4, 1), (50, 9, 3, 0), (6, 30, 5, 1), (20, 90, 3, 0)]
)
def test_q_has_no_limit_when_no_variance_is_left(fit, factor_data, n, p, k, noise, full_spectrum):
    X = factor_data(n, p, noise=noise)
    limits = limits_for(fit(X, k, full_spectrum=full_spectrum), as_source(X))
    assert (limits.q, limits.q_new) == (None, None)
    assert (limits.t2 is None) == (k == n - 1)


def test_no_components_leave_only_q(fit, factor_data):
    X = factor_data(50, 4)
    limits = limits_for(fit(X, 0), as_source(X))
    assert limits.t2 is None
    assert limits.q_new > X.var(axis=0).sum()


@pytest.mark.parametrize("level", [0, 1, 95, np.nan])
def test_a_level_must_be_a_probability(fit, factor_data, level):
    X = factor_data(9, 3)
    with pytest.raises(InputError, match="between 0 and 1"):
        limits_for(fit(X, 1), as_source(X), level)


@pytest.mark.parametrize(("rank", "k"), [(0, 2), (1, 2), (3, 8)])
def test_the_level_holds_on_wide_data_when_components_of_noise_are_kept(fit, factor_data, rank, k):
    flagged = []
    for seed in range(60):
        X, new = np.split(factor_data(450, 400, rank, seed=seed), [50])
        found = fit(X, k, standardize=True, full_spectrum=True)
        limits = limits_for(found, as_source(X))
        flagged.append(severity(*distances(found, new), limits.t2_new, limits.q_new) > 1)
    assert np.mean(flagged) == pytest.approx(0.05, abs=0.015)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(40, 12), (30, 90), (2500, 6)])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_limits_follow_the_units(fit, factor_data, shape, unit):
    X = factor_data(*shape)
    plain, scaled = (limits_for(fit(Y, 2), as_source(Y)) for Y in (X, X * unit))
    np.testing.assert_allclose(astuple(scaled), astuple(plain) * unit ** np.array([0, 0, 2, 0, 2]))


def test_weights_that_leave_one_row_in_effect_give_no_limits(fit, factor_data):
    X, weights = factor_data(5, 9), np.array([1e4, 0.1, 0.1, 0.1, 0.1])
    limits = limits_for(fit(X, 1, weights, ddof=0), as_source(X, weights))
    assert (limits.q, limits.q_new) == (None, None)
