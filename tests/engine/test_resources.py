"""Memory, and BLAS's thread limit."""

import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from eigenlens import PCA, InputError
from eigenlens.engine.threads import in_threads, single_threaded_blas, thread_count


def blas_threads():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "u1", "?"])
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, pl.DataFrame])
def test_tall_data_is_never_copied(convert, dtype):
    X = convert(np.random.default_rng(0).integers(0, 2, (400_000, 30), np.uint8).astype(dtype))
    with threadpool_limits(2):
        pca = PCA(1, standardize=True).fit(X)
        assert peak_bytes(lambda: pca.fit_transform(X)) < 10e6


def test_sparse_data_is_never_made_dense():
    X = sparse.random_array((30_000, 20_000), density=2e-4, rng=0) * (1 / np.arange(1, 20_001))
    with threadpool_limits(2):
        assert peak_bytes(lambda: PCA(3).fit_transform(X)) < 100e6


def test_the_limit_is_restored_after_an_error():
    X = np.full((100_000, 8), np.nan)
    with threadpool_limits(2):
        with pytest.raises(InputError):
            PCA().fit(X)
        assert blas_threads() == {2}


def test_overlapping_jobs_leave_the_limit_as_it_was():
    entered, release = threading.Event(), threading.Event()

    def job():
        with single_threaded_blas():
            entered.set()
            release.wait(10)

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        with single_threaded_blas():
            running = pool.submit(job)
            entered.wait(10)
            assert (1 in blas_threads(), thread_count()) == (True, 2)
        release.set()
        running.result()
        assert blas_threads() == {2}


def test_a_callers_limit_is_respected(monkeypatch):
    shares = []
    monkeypatch.setattr(
        "eigenlens.engine.sources.array.in_threads",
        lambda function, jobs: shares.append(len(jobs)) or in_threads(function, jobs),
    )
    X = np.random.default_rng(0).random((100_000, 8))
    for limit in (1, 3):
        with threadpool_limits(limit):
            PCA().fit(X)
    assert shares == [3]


def test_a_fit_may_outlive_the_main_thread():
    script = """
import threading, numpy as np, eigenlens
pca, X = eigenlens.PCA(1), np.arange(10**6).reshape(-1, 4)
def work():
    threading.main_thread().join()
    print(pca.fit(X).n_samples_)
threading.Thread(target=work).start()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "250000\n", run.stderr
