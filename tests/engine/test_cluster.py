"""Dask arrays and data frames, on threads and on a real cluster."""

import os
import socket
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from scipy import sparse

from eigenlens import PCA, InputError
from eigenlens.engine import connect
from tests.oracle import assert_contract, with_spectrum

X = with_spectrum(300, 8, "falling") + 1e9
KEPT = (np.arange(300) < 100) | (np.arange(300) % 3 == 0) & (np.arange(300) > 160)


def unknown_sizes(values):
    return da.from_array(values, chunks=(50, 3)[: values.ndim])[da.from_array(KEPT, 50)]


@pytest.mark.parametrize(
    ("lazy", "rows"),
    [
        (da.from_array(X, chunks=(7, 3)), X),
        (da.from_array(X, chunks=((0, 299, 0, 1), (8,))), X),
        (da.from_array(X, chunks=(90, 8)).map_blocks(sparse.csr_matrix), X),
        (da.from_array(X, chunks=(90, 5)).map_blocks(sparse.csr_matrix), X),
        (unknown_sizes(X), X[KEPT]),
        (dd.from_pandas(pd.DataFrame(X), npartitions=4), X),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "arpack"])
def test_any_chunking_gives_the_in_memory_answer(lazy, rows, solver):
    pca = PCA(3, svd_solver=solver).fit(lazy)
    assert_contract(rows, pca.explained_variance_, pca.components_)
    assert_allclose(pca.transform(lazy).compute(), pca.transform(rows), atol=1e-12)


@pytest.mark.parametrize("convert", [lambda w: w[KEPT], unknown_sizes, lambda w: da.array(w[KEPT])])
def test_weights_follow_chunks_of_unknown_size(convert):
    weights = np.linspace(0, 1, 300)
    pca = PCA().fit(unknown_sizes(X), sample_weight=convert(weights))
    assert_contract(X[KEPT], pca.explained_variance_, pca.components_, weights=weights[KEPT])


def test_tall_data_is_read_once_and_transform_is_lazy():
    reads = []
    lazy = da.from_array(X, chunks=(100, 8))
    lazy = lazy.map_blocks(lambda chunk: reads.append(1) or chunk, meta=X[:0])
    PCA(3, standardize=True).fit_transform(lazy)
    assert len(reads) == 3


def test_wide_data_takes_krylov_passes():
    wide = with_spectrum(60, 5000, "falling") + 1e9
    pca = PCA(3).fit(da.from_array(wide, chunks=(20, 1000)))
    assert pca.model_.decomposition.solver == "krylov"
    assert_contract(wide, pca.explained_variance_, pca.components_)


def test_a_cluster_gives_the_same_answer_when_a_worker_is_lost(tmp_path):
    died = tmp_path / "died"

    def die_once(chunk, block_id=None):
        if block_id[0] == 17 and not died.exists():
            died.touch()
            os._exit(1)
        return chunk

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, Client(cluster):
        lazy = da.from_array(X, chunks=(10, 8))
        for data in (lazy, lazy.map_blocks(die_once, meta=X[:0])):
            pca = PCA(3, standardize=True).fit(data)
            assert_contract(X, pca.explained_variance_, pca.components_, standardize=True)
    assert died.exists()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("eigenlens.engine.sources.cluster._CONNECT_TIMEOUT", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            connect(address)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match='"dask" extra'):
        connect("tcp://127.0.0.1:1")
