import numpy as np
import pytest

from eigenlens.engine import NonFiniteError, as_source, gather_moments
from eigenlens.stats.imputation import Imputer


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("n", "p"), [(200, 6), (15, 40)])
def test_gaps_get_their_conditional_means(fit, factor_data, n, p, standardize):
    X, new = np.split(factor_data(n + 50, p) * np.arange(1, p + 1), [n])
    found = fit(X, 2, standardize=standardize)
    covariance = np.cov(X.T)
    if n < p:
        loadings = found.loadings * (found.scale[:, None] if standardize else 1)
        covariance = np.where(np.eye(p), covariance, loadings @ loadings.T)
    missing = np.random.default_rng(0).random(new.shape) < 0.3
    filled = Imputer.from_decomposition(found).fill(np.where(missing, np.nan, new))
    for row, gaps in zip(new, missing, strict=True):
        pull = np.linalg.solve(covariance[~gaps][:, ~gaps], (row - found.mean)[~gaps])
        row[gaps] = found.mean[gaps] + covariance[gaps][:, ~gaps] @ pull
    np.testing.assert_allclose(filled, new, rtol=1e-6)
    np.testing.assert_array_equal(filled[~missing], new[~missing])


@pytest.mark.parametrize("n", [50, 4])
def test_empty_rows_stay_empty_and_leave_a_filled_source(fit, factor_data, n):
    X = factor_data(n, 5)
    imputer = Imputer.from_decomposition(fit(X))
    X[0], X[1, 0] = np.nan, np.nan
    np.testing.assert_array_equal(np.isnan(imputer.fill(X)).sum(axis=1), [5] + [0] * (n - 1))
    assert gather_moments(imputer.filled(as_source(X, np.arange(1, n + 1)))).weight == sum(
        range(2, n + 1)
    )
    assert np.isnan(X[1, 0])


def test_infinity_beside_a_gap_is_refused(fit, factor_data):
    imputer = Imputer.from_decomposition(fit(factor_data(20, 3)))
    with pytest.raises(NonFiniteError, match="infinity in column 2"):
        imputer.fill(np.array([[np.nan, 1, np.inf]]))
