import numpy as np
import pytest

from eigenlens.engine import as_source
from eigenlens.stats.limits import limits_for
from eigenlens.stats.outliers import blame, contributions, distances, severity


def test_gasoline_matches_r(fit, reference):
    _, X, answers = reference("gasoline")
    found = fit(X, 3)
    for name, values, parts in zip(
        ["t2", "q"], distances(found, X), contributions(found, X), strict=True
    ):
        np.testing.assert_allclose(values, answers[name], rtol=1e-10)
        expected = answers[f"{name}_contributions"]
        np.testing.assert_allclose(parts[expected["row_0based"]], expected["values"], atol=1e-10)


def test_distances_follow_from_an_svd_and_contributions_sum_to_them(fit, factor_data):
    X = factor_data(40, 7)
    left, values, _ = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0, ddof=1), False)
    expected = 39 * np.sum(left[:, :2] ** 2, axis=1), np.sum((left * values)[:, 2:] ** 2, axis=1)
    found = fit(X, 2, standardize=True)
    np.testing.assert_allclose(distances(found, X), expected)
    np.testing.assert_allclose(np.sum(contributions(found, X), axis=2), expected)


def test_a_step_along_a_null_component_counts_in_q(fit, factor_data):
    X = np.column_stack([factor_data(20, 2), np.ones(20)])
    found = fit(X)
    t2, q = distances(found, np.array([found.mean + np.array([0, 0, 3]), [np.nan] * 3]))
    np.testing.assert_allclose([t2, q], [[0, np.nan], [9, np.nan]], atol=1e-12)


@pytest.mark.parametrize(("n", "p", "k"), [(3000, 8, 3), (200, 6, 6), (50, 300, 3)])
@pytest.mark.parametrize("planted_in_fit", [False, True])
def test_a_spike_is_ranked_first_and_its_variable_blamed(fit, factor_data, n, p, k, planted_in_fit):
    for column in range(0, p, p // 6):
        X = factor_data(2 * n, p, seed=column)
        rows = X[:n] if planted_in_fit else X[n:]
        rows[11, column] += 8 * X[:, column].std() + p / 20
        found = fit(X[:n], k)
        limits = limits_for(found, as_source(X[:n]))
        pair = (limits.t2, limits.q) if planted_in_fit else (limits.t2_new, limits.q_new)
        severities = severity(*distances(found, rows), *pair)
        assert severities.argmax() == 11
        assert severities[11] > 1
        assert blame(found, rows, *pair)[11] == column
