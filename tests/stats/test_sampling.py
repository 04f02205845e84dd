import numpy as np

from eigenlens.stats.sampling import sample_rows


def test_all_rows_with_weight_are_held_while_they_fit(stream):
    X, weights = np.arange(200.0).reshape(100, 2), np.arange(100.0) % 3
    values, held_weights = sample_rows(stream(X, 7, weights)).joined()
    np.testing.assert_array_equal(values, X[weights > 0])
    np.testing.assert_array_equal(held_weights, weights[weights > 0])


def test_more_rows_are_thinned_evenly(stream):
    values, _ = sample_rows(stream(np.arange(20_000.0)[:, None], 333), max_cells=1000).joined()
    assert 400 < len(values) <= 1000
    counts, _ = np.histogram(values, 5, (0, 20_000))
    assert np.ptp(counts) <= 5


def test_rows_that_take_turns_are_all_represented(stream):
    kinds = (np.arange(20_000.0) % 2)[:, None]
    values, _ = sample_rows(stream(kinds, 500), max_cells=1000).joined()
    assert 0.4 < values.mean() < 0.6
