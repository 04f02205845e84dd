import numpy as np
import pytest

from eigenlens.stats.adequacy import Undefined, adequacy


def test_bfi_matches_psych(fit, reference):
    _, X, answers = reference("bfi")
    found = adequacy(fit(X, 2, standardize=True))
    assert found.kmo == pytest.approx(answers["kmo"]["overall"], abs=1e-10)
    np.testing.assert_allclose(found.kmo_by_column, answers["kmo"]["per_variable"], atol=1e-10)
    assert found.chi_square == pytest.approx(answers["bartlett"]["chisq"], rel=1e-10)
    assert (found.dof, found.p_value) == (300, 0)


def test_kmo_follows_from_regressions_in_any_units_and_passes_over_constants(fit, factor_data):
    X = factor_data(40, 4)
    X -= X.mean(axis=0)
    plain, partial = np.corrcoef(X.T)[0, 1:], []
    for other in (1, 2, 3):
        pair, rest = X[:, [0, other]], np.delete(X, [0, other], axis=1)
        partial.append(np.corrcoef((pair - rest @ np.linalg.lstsq(rest, pair)[0]).T)[0, 1])
    found = adequacy(fit(np.column_stack([X * [1e-9, 1, 1e9, 1], np.ones(40)]), 1))
    assert found.kmo_by_column[0] == pytest.approx(
        1 / (1 + np.dot(partial, partial) / (plain @ plain))
    )
    assert np.isnan(found.kmo_by_column[4])
    assert found.dof == 6


def test_bartlett_rejects_noise_one_time_in_twenty(fit):
    tables = np.random.default_rng(0).standard_normal((600, 40, 6))
    rejected = np.mean([adequacy(fit(X, 1)).p_value < 0.05 for X in tables])
    assert rejected == pytest.approx(0.05, abs=0.02)


def test_exactly_uncorrelated_columns(fit):
    found = adequacy(fit(np.vstack([np.eye(3), -np.eye(3)]), 1))
    assert (found.kmo, found.p_value) == pytest.approx((0.5, 1))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda X: np.column_stack([X, X[:, 0]]), "singular"),
        (lambda X: np.column_stack([X, X @ [0.1, 3, 7, 1]]), "singular"),
        (lambda X: X[:4], "singular"),
        (lambda X: X[:, :1], "fewer than two"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_undefined_cases_say_why(fit, factor_data, change, reason, seed):
    found = adequacy(fit(change(factor_data(30, 4, seed=seed)), 1))
    assert isinstance(found, Undefined)
    assert reason in found.reason
