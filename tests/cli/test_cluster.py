import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenlens.engine import PartsSource

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize(
    ("gaps", "options"),
    [
        (False, []),
        (False, ["--weights", "w", "--bootstrap", "20", "--outliers"]),
        (True, ["--missing", "drop", "--no-standardize"]),
        (True, ["--rotate", "varimax"]),
    ],
)
def test_a_cluster_gives_the_answer_of_one_file_on_one_machine(cli, scheduler, gaps, options):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 4)).cumsum(axis=1) + 1e6
    values[random.random(values.shape) < 0.05 * gaps] = np.nan
    frame = pl.DataFrame(values, schema=list("abcd")).with_columns(w=random.integers(0, 3, 300))
    frame.write_parquet("whole.parquet")
    frame.head(100).write_csv("1.csv")
    frame.tail(200).select(reversed(frame.columns)).write_csv("2.csv")

    options = [*options, "--json", "--scores"]
    local = cli("fit", "whole.parquet", *options, "local.csv").json
    remote = cli("fit", "1.csv", "2.csv", "--scheduler", scheduler, *options, "remote.csv").json
    for key in ["n_rows", "n_rows_used", "columns", "missing"]:
        assert remote[key] == local[key]
    assert_allclose(remote["eigenvalues"], local["eigenvalues"], rtol=1e-8)
    assert_allclose(pl.read_csv("remote.csv")["PC1"], pl.read_csv("local.csv")["PC1"], atol=1e-7)


def test_a_cluster_that_is_lost_part_way_is_explained(refused, scheduler, monkeypatch):
    def lose(*_):
        raise distributed.client.FutureCancelledError("part", "scheduler-connection-lost")

    monkeypatch.setattr(PartsSource, "reduce", lose)
    assert "lost its scheduler" in refused(
        "fit", "iris.csv", "--scheduler", scheduler, "--scores", "s.csv"
    )
