import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenlens.charts import Rows, sample_rows
from eigenlens.charts.rows import MAX_ROWS


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 60_000
    label = np.where(np.arange(n) % 9_000 == 77, "rare", "common")
    scores, q = rng.normal(size=(n, 2)), rng.chisquare(3, n)
    return Rows(np.arange(n), scores, label=pl.Series("kind", label), q=q)


def test_rare_groups_and_extremes_are_kept_and_the_rest_is_fair(rows):
    sample = sample_rows([rows])
    assert MAX_ROWS < len(sample) < MAX_ROWS + 200
    assert (sample.label == "rare").sum() == 7
    assert set(np.argsort(rows.q)[-10:]) <= set(sample.numbers)
    assert_array_equal(sample.scores, rows.scores[sample.numbers])
    assert sample.q[sample.typical].mean() == pytest.approx(3, abs=0.1)
    counts, _ = np.histogram(sample.numbers[sample.typical], 5)
    assert np.abs(counts - 1000).max() < 100


@pytest.mark.parametrize("n_blocks", [3, 40])
def test_the_sample_does_not_depend_on_the_blocks(rows, n_blocks):
    whole = sample_rows([rows])
    parts = sample_rows(rows.take(index) for index in np.array_split(rows.numbers, n_blocks))
    assert_array_equal(parts.numbers, whole.numbers)
    assert_array_equal(parts.typical, whole.typical)


def test_rows_without_scores_or_weight_are_left_out():
    rows = Rows(np.arange(4), np.array([[1], [np.nan], [3], [4]]), weights=np.array([1, 1, 0, 2.0]))
    assert sample_rows([rows]).numbers.tolist() == [0, 3]


def test_wide_rows_are_sampled_more_thinly():
    rows = Rows(np.arange(900), np.ones((900, 1)), np.broadcast_to(np.int8(0), (900, 20_000)))
    assert sample_rows([rows]).typical.sum() == 500
