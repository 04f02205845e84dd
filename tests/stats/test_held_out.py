import numpy as np
import pytest

from eigenlens.stats.held_out import held_out_residuals
from eigenlens.stats.outliers import distances


def refitted(fit, X, k, weights, **options):
    fits = (fit(np.delete(X, i, 0), k, np.delete(weights, i), **options) for i in range(len(X)))
    return [distances(found, row[None])[1][0] for found, row in zip(fits, X, strict=True)]


@pytest.mark.parametrize(("p", "k", "tolerance"), [(8, 2, 1e-9), (200, 3, 1e-4), (200, 7, 0.02)])
@pytest.mark.parametrize("weights", [np.ones(30), np.linspace(0.5, 2, 30)])
@pytest.mark.parametrize("center", [True, False])
def test_residuals_match_refitting(fit, factor_data, p, k, tolerance, weights, center):
    X = factor_data(30, p)
    found = held_out_residuals(fit(X, k, weights, center=center), X, weights)
    np.testing.assert_allclose(found, refitted(fit, X, k, weights, center=center), rtol=tolerance)


def test_the_other_rows_scales_are_used(fit, factor_data):
    X, weights = factor_data(30, 500), np.ones(30)
    X[:, :2] = 0
    X[4, 0] = 1
    found = held_out_residuals(fit(X, 3, standardize=True), X, weights)
    expected = refitted(fit, X, 3, weights, standardize=True)
    np.testing.assert_allclose(np.delete(found, 4), np.delete(expected, 4), rtol=0.02)
    assert found[4] < 2 * expected[4]


def test_a_tiny_residual_beside_large_components(fit, factor_data):
    X, weights = factor_data(25, 60, noise=1e-8), np.ones(25)
    found = held_out_residuals(fit(X, 3), X, weights)
    np.testing.assert_allclose(found, refitted(fit, X, 3, weights), rtol=1e-3)
