"""The Krylov solver's hard cases, and the choice among solvers."""

import numpy as np
import pytest
from scipy import sparse

from eigenlens import InputError, memory
from eigenlens.engine import Settings, as_source, decompose, project, share_rule
from eigenlens.engine.solvers import choice, direct, krylov, lanczos
from eigenlens.engine.solvers.choice import Shape, choose
from tests.oracle import SPECTRA, assert_contract, standardised, with_spectrum


@pytest.fixture(autouse=True)
def unpolished(monkeypatch):
    """Stop Krylov where it stops on large data: as soon as the contract is met."""
    monkeypatch.setattr(krylov, "_POLISHING_COST", 0)


def by_krylov(X, keep, convert=np.asarray):
    result = decompose(as_source(convert(X)), Settings(keep, solver="krylov"))
    assert result.solver == "krylov"
    assert_contract(X, result.variances, result.components)
    return result


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(700, 500), (300, 1001)])
def test_stopping_on_the_residual_meets_the_contract(shape, convert, dtype, spectrum):
    result = by_krylov((with_spectrum(*shape, spectrum) + 0.5).astype(dtype), 18, convert)
    assert result.residual < (1e-9 if dtype is np.float64 else 1e-4)


@pytest.mark.parametrize("copies", [5, 13, 40])
def test_every_copy_of_a_repeated_eigenvalue_is_found(copies, monkeypatch):
    spectrum = lambda r: np.r_[[1.0] * copies, np.linspace(0.5, 0.1, r - copies) ** 2]  # noqa: E731
    monkeypatch.setitem(SPECTRA, "copies", spectrum)
    result = by_krylov(with_spectrum(600, 500, "copies"), copies + 3)
    assert np.count_nonzero(result.variances > 0.99) == copies


def test_a_restarted_search_converges(monkeypatch):
    monkeypatch.setattr(lanczos, "_BASIS_BYTES", 0)
    by_krylov(np.random.default_rng(0).standard_normal((600, 400)), 6)


@pytest.mark.parametrize("fraction", [0.3, 0.6, 1.0])
def test_a_fraction_gives_the_count_of_the_full_spectrum(fraction):
    X = with_spectrum(600, 400, "falling" if fraction < 1 else "low rank")
    variances = np.linalg.svd(standardised(X), compute_uv=False) ** 2
    count = np.argmax(variances.cumsum() / variances.sum() > fraction - 1e-12) + 1
    assert len(by_krylov(X, share_rule(fraction)).variances) == count


def test_a_slow_search_hands_over_to_a_direct_solver(monkeypatch):
    monkeypatch.setattr(choice, "_KRYLOV_LEAD", 0)
    X = np.random.default_rng(0).standard_normal((700, 400))
    result = decompose(as_source(X), Settings(10))
    assert (result.solver, "had not converged" in result.reason) == ("covariance", True)
    assert_contract(X, result.variances, result.components)


def test_an_unconverged_answer_is_never_returned(monkeypatch):
    monkeypatch.setattr(lanczos, "_MAX_STEPS", 3)
    monkeypatch.setattr(memory, "_available", lambda: 2**28)
    X = sparse.random_array((9000, 9000), density=1e-3, rng=0)
    with pytest.raises(InputError, match="did not converge"):
        decompose(as_source(X), Settings(5))


@pytest.mark.parametrize(
    ("n", "p", "density", "keep", "memory", "solver"),
    [
        (10**6, 50, None, 2, 1e10, "covariance"),
        (10**5, 900, None, 100, 1e10, "covariance"),
        (12, 100, None, None, 1e10, "svd"),
        (300, 10**5, None, 10, 1e10, "gram"),
        (9000, 6000, None, 10, 1e10, "krylov"),
        (9000, 6000, None, None, 1e10, "covariance"),
        (9000, 6000, None, 2000, 1e10, "covariance"),
        (9000, 6000, None, 2000, 1e9, "krylov"),
        (10**6, 10**5, 1e-4, 50, 1e10, "krylov"),
    ],
)
def test_the_choice_follows_shape_count_and_memory(n, p, density, keep, memory, solver):
    shape = Shape(n, p, density, narrow=False, in_memory=True, fetch_cost=0)
    assert choose(shape, Settings(keep), lambda n_bytes: n_bytes < memory).solver == solver


@pytest.mark.parametrize("longest", [1024, 10**9])
@pytest.mark.parametrize("transposed", [False, True])
def test_float32_one_hot_data_whose_sums_drift(transposed, longest, monkeypatch):
    """With no limit on the length of a sum, only the check in float64 can notice."""
    monkeypatch.setattr("eigenlens.engine.storage.sparse._LONGEST_FLOAT32_SUM", longest)
    n, p = 200_000, 40
    levels = np.minimum(np.random.default_rng(0).zipf(1.5, n), p) - 1
    X = sparse.csr_array((np.ones(n, np.float32), (np.arange(n), levels)))
    X = X.T if transposed else X
    result = decompose(as_source(X), Settings(3, solver="krylov"))
    assert_contract(X.toarray(), result.variances, result.components)


@pytest.mark.parametrize("solver", ["covariance", "gram"])
def test_one_column_in_other_units_refines_only_the_kept_components(solver, monkeypatch):
    refined, refine = [], direct.refine
    monkeypatch.setattr(direct, "refine", lambda *a: refined.append(len(a[1])) or refine(*a))
    X = with_spectrum(400, 300, "falling") * np.r_[3e4, np.ones(299)]
    result = decompose(as_source(X), Settings(5, solver=solver))
    assert_contract(X, result.variances, result.components)
    assert refined == [5]


@pytest.mark.parametrize("solver", ["krylov", "gram"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("dtype", "offset"), [("f8", 40), ("f8", 1e6), ("f4", 0.3), ("f4", 100)])
@pytest.mark.parametrize("order", "CF")
def test_very_wide_data_with_and_without_a_mild_offset(order, dtype, offset, standardize, solver):
    X = with_spectrum(120, 2501, "falling") * np.linspace(0.5, 1.5, 2501) + offset
    X[:, 7] = 0.1
    X = X.astype(dtype, order=order)
    result = decompose(as_source(X), Settings(9, standardize=standardize, solver=solver))
    assert_contract(X, result.variances, result.components, standardize=standardize)
    expected = standardised(X, standardize) @ result.components.T * np.sqrt(len(X) - 1)
    np.testing.assert_allclose(project(result, X), expected, atol=1e-9 if dtype == "f8" else 1e-4)
