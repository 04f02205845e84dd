"""The accuracy contract, over input kind × solver × dtype × spectrum."""

import array_api_strict
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets

from eigenlens import engine
from eigenlens.engine import Block, Settings, StreamSource, as_source, decompose
from tests.oracle import SPECTRA, assert_contract, standardised, with_spectrum

SOLVERS = ["auto", "covariance", "gram", "krylov", "svd"]
KINDS = {
    "array": as_source,
    "fortran": lambda X, w=None: as_source(np.asfortranarray(X), w),
    "strided": lambda X, w=None: as_source(np.repeat(X, 2, axis=1)[:, ::2], w),
    "sparse": lambda X, w=None: as_source(sparse.csr_array(X), w),
    "stream": lambda X, w=None: StreamSource(lambda: Block(X, w).split(37), X.shape[1]),
    "dask": lambda X, w=None: as_source(da.from_array(X, chunks=(len(X) // 2 + 3, -1)), w),
    "device": lambda X, w=None: as_source(on_device(X), w),
}


def on_device(X):
    return array_api_strict.asarray(X, device=array_api_strict.Device("device1"))


def check(X, source, weights=None, **settings):
    result = decompose(source, Settings(**settings))
    options = {key: settings[key] for key in ("standardize", "center", "ddof") if key in settings}
    assert_contract(X, result.variances, result.components, weights=weights, **options)
    return result


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(200, 60), (50, 140)])
def test_every_spectrum_meets_the_contract(shape, kind, solver, dtype):
    for seed, spectrum in enumerate(SPECTRA):
        for offset in (0, 1e9 if dtype is np.float64 else 1e3):
            X = (with_spectrum(*shape, spectrum, seed) + offset).astype(dtype)
            check(X, KINDS[kind](X), keep=14, solver=solver, standardize=seed % 2 != bool(offset))


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("shape", "keep"), [((900, 400), 25), ((350, 1200), 25), ((90, 70), None)])
def test_larger_problems_meet_the_contract(shape, keep, solver, dtype, spectrum):
    X = with_spectrum(*shape, spectrum).astype(dtype)
    check(X, as_source(X), keep=keep, solver=solver)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", ["f2", "u1", "i1", "i2", "u4", "i8", "?", ">f8", "g"])
@pytest.mark.parametrize("shape", [(9000, 40), (40, 3000)])
def test_every_dtype_meets_the_contract(shape, dtype, solver):
    if (shape[0] > 1000 and solver == "gram") or (shape[1] > 1000 and solver == "covariance"):
        shape = (min(shape[0], 400), min(shape[1], 400))
    X = np.clip(with_spectrum(*shape, "falling") * 60 + 60, 0, 127)
    X = X > 60 if dtype == "?" else X.astype(dtype)
    check(X, as_source(X), keep=6, solver=solver)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", KINDS)
def test_weights_ddof_and_centring_meet_the_contract(kind, solver, standardize, center):
    rng = np.random.default_rng(1)
    for shape, weights in [((80, 12), rng.integers(0, 4, 80)), ((20, 50), rng.random(20) * 1e-3)]:
        X, weights = with_spectrum(*shape, "falling") + 1e6, weights.astype(float)
        settings = {"solver": solver, "standardize": standardize, "center": center, "ddof": 0}
        check(X, KINDS[kind](X, weights), weights, keep=5, **settings)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("height", [1, 7, 500])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, on_device])
def test_batches_meet_the_one_pass_contract(convert, height, spectrum):
    X, moments = with_spectrum(120, 20, spectrum) + 1e9, None
    for batch in Block(X).split(height):
        moments = engine.add_batch(moments, as_source(convert(batch.values)))
    exact = np.linalg.svd(standardised(X), compute_uv=False) ** 2
    found = engine.decompose_moments(moments, Settings()).variances
    np.testing.assert_allclose(found, exact, rtol=0, atol=1000 * np.finfo(float).eps * exact[0])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["digits", "wine", "breast_cancer"])
def test_real_data_agrees_with_a_full_svd(name, dtype, standardize, solver):
    X = getattr(datasets, f"load_{name}")().data[:600].astype(dtype)
    result = check(X, as_source(X), solver=solver, standardize=standardize)
    constant = np.ptp(X, axis=0) == 0
    assert (result.constant == constant).all()
    assert np.count_nonzero(result.variances) == np.linalg.matrix_rank(standardised(X, True))
    assert not result.components[result.variances > 0][:, constant].any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(700, 300), (200, 900)])
def test_truly_sparse_data_with_a_few_full_columns(shape, solver, dtype):
    rng = np.random.default_rng(2)
    X = rng.random(shape) * (rng.random(shape) < 0.02)
    X[:, 3] = rng.standard_normal(len(X)) + (1.7e9 if dtype is np.float64 else 1e4)
    X[:, 5], X[:, 8] = 0.1, np.where(rng.random(len(X)) < 0.9, 2.0, 0)
    X = X.astype(dtype)
    for standardize in (False, True):
        check(X, as_source(sparse.coo_matrix(X)), keep=8, solver=solver, standardize=standardize)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("dtype", "power"), [("f8", 200), ("f8", -200), ("f4", 30), ("f4", -30)])
def test_standardising_copes_with_any_units(dtype, power, solver):
    X = ((with_spectrum(60, 5, "falling") + 3) * 10.0 ** np.array([power, 0, power, 0, 0])).astype(
        dtype
    )
    result = check(X, as_source(X), solver=solver, standardize=True)
    np.testing.assert_allclose(result.scale, X.astype(np.longdouble).std(axis=0, ddof=1), rtol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_integers_too_large_for_float64_keep_their_differences(solver):
    X = (with_spectrum(300, 4, "falling") * 5000).astype(np.int64) + 1_700_000_000_000_000_123
    check(X, as_source(X), solver=solver)


def test_an_unrepresentative_pilot_does_not_cost_accuracy():
    X = with_spectrum(64 * 2000, 3, "falling").astype(np.float32)
    X[::1000] += 3000
    check(X, as_source(X))
    bytes_ = np.zeros((64 * 2000, 3), np.uint8)
    bytes_[1::2] = np.random.default_rng(0).integers(0, 256, (64000, 3))
    check(bytes_, as_source(bytes_))


def test_two_valued_float32_columns_whose_rounding_all_leans_one_way():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200_000, 1)) < 0.5, 0.1, 0.7) + np.zeros(6)
    X[:, 1:] += (rng.random((200_000, 5)) < 0.5) * np.array([0.3, 0.1, 0.03, 0.01, 0.001])
    X = X.astype(np.float32)
    for keep in range(1, 7):
        check(X, as_source(X), keep=keep)


@pytest.mark.parametrize("size", [0.3, 1])
@pytest.mark.parametrize("kind", ["array", "sparse"])
def test_many_small_float32_offsets_do_not_add_up(kind, size):
    offsets = size * np.random.default_rng(0).standard_normal(500)
    X = (with_spectrum(1900, 500, "flat") + offsets).astype(np.float32)
    check(X, KINDS[kind](X), keep=3, solver="covariance")


@pytest.mark.parametrize("solver", SOLVERS)
def test_very_weak_components_beside_constant_columns_stay_orthonormal(solver):
    X = with_spectrum(400, 120, "graded")
    X[:, ::40] = 0.1
    check(X, as_source(X), solver=solver)
