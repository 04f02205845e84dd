import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.decomposition import PCA

from eigenlens.errors import InputError
from eigenlens.stats.retention import rule_for


@pytest.fixture(scope="module")
def count(fit):
    return lambda X, choice, **options: len(fit(X, rule_for(choice), **options).variances)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (None, 4),
        ("all", 4),
        (3, 3),
        (np.int64(1), 1),
        (0.7, 1),
        (np.float32(0.95), 2),
        (1.0, 4),
        ("kaiser", 1),
        ("parallel", 1),
        ("auto", 2),
    ],
)
def test_each_choice_on_iris(count, choice, expected):
    assert count(load_iris().data, choice, standardize=True) == expected


@pytest.mark.parametrize("choice", [-1, 0.0, 1.5, np.nan, True, "many", [2]])
def test_other_choices_are_refused(choice):
    with pytest.raises(InputError, match=r"not a number of components.*\n.*parallel"):
        rule_for(choice)


def test_auto_keeps_the_only_component_there_is(count):
    assert count(np.arange(5.0)[:, None], "auto") == 1


def test_counts_on_bfi_match_psych(count, reference):
    _, X, answers = reference("bfi")
    assert count(X, "parallel", standardize=True) == answers["parallel"]["n_components"]
    assert count(X, "kaiser", standardize=True) == answers["parallel"]["kaiser_n_components"]


def test_kaiser_ignores_constant_columns(count):
    X = load_digits().data
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(X[:, X.std(axis=0) > 0].T))
    assert count(X, "kaiser", standardize=True) == np.sum(eigenvalues > 1)


def test_kaiser_compares_with_the_mean_eigenvalue(count, factor_data):
    X = 100 * factor_data(30, 80)
    eigenvalues = np.linalg.eigvalsh(np.cov(X.T))
    assert count(X, "kaiser") == np.sum(eigenvalues > eigenvalues.mean())


@given(st.integers(2, 20), st.integers(1, 200), st.integers(1, 6), st.integers(0, 99))
def test_mle_agrees_with_scikit_learn(count, factor_data, p, more_rows, rank, seed):
    X = factor_data(p + more_rows, p, rank, seed=seed)
    assert count(X, "mle", full_spectrum=True) == PCA("mle").fit(X).n_components_


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
@pytest.mark.parametrize("unit", [1, 1e-12])
def test_mle_on_real_data_in_any_unit(count, load, unit):
    X = load().data
    assert count(X * unit, "mle") == PCA("mle", svd_solver="full").fit(X).n_components_


@pytest.mark.parametrize(
    ("spreads", "expected"), [([5, 5, 1, 1, 1, 1], 2), ([9, 3, 1, 1, 1], 2), ([2, 2, 2], 1)]
)
def test_mle_survives_tied_eigenvalues(count, spreads, expected):
    X = np.tile(np.vstack([np.diag(spreads), -np.diag(spreads)]), (20, 1))
    assert count(X, "mle") == expected


def test_mle_refuses_wide_data(count, factor_data):
    with pytest.raises(InputError, match="n_samples >= n_features"):
        count(factor_data(5, 9), "mle")


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "svd"])
@pytest.mark.parametrize("choice", ["parallel", "kaiser"])
def test_rules_find_planted_factors_with_every_solver(count, factor_data, solver, choice):
    assert count(factor_data(400, 150, 14), choice, standardize=True, solver=solver) == 14


def test_the_default_statistics_do_not_import_scipy():
    script = """
import sys, numpy as np
from eigenlens.engine import Settings, as_source
from eigenlens.stats import adequacy, bootstrap, imputation, interpretation, retention
for width in (6, 40):
    X = np.random.default_rng(0).random((200, width))
    X[0, 0] = np.nan
    settings = Settings(retention.rule_for("auto"), standardize=True, full_spectrum=True)
    found, _ = imputation.decompose_with_gaps(as_source(X), settings)
    adequacy.adequacy(found), interpretation.too_close(found)
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
