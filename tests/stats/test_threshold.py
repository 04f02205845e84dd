from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens import InputError
from eigenlens.stats.threshold import Thresholds, accuracy, sweep

# Few distinct scores, so that ties are common.
rows = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 3), st.integers(1, 3)), min_size=2)


def errors(scores, codes, order, cuts):
    return np.count_nonzero(np.asarray(order)[np.searchsorted(cuts, scores)] != codes)


def fewest_errors(scores, codes, order):
    choices = combinations_with_replacement(np.arange(-0.5, 8), len(order) - 1)
    return min(errors(scores, codes, order, cuts) for cuts in choices)


@given(rows)
def test_no_other_cuts_make_fewer_errors(rows):
    scores, codes, _ = np.array(rows).T
    order, cuts = sweep(scores.astype(float), codes)
    if len(order) == 2:
        best = min(fewest_errors(scores, codes, way) for way in (order, order[::-1]))
    else:
        best = fewest_errors(scores, codes, order)
        assert (np.diff([np.median(scores[codes == code]) for code in order]) >= 0).all()
    assert errors(scores, codes, order, cuts) == best
    assert np.isfinite(cuts).all()
    assert (np.diff(cuts) >= 0).all()


@given(rows)
def test_whole_weights_are_repeated_rows(rows):
    scores, codes, weights = np.array(rows).T
    weighted = sweep(scores.astype(float), codes, weights.astype(float))
    repeated = sweep(np.repeat(scores, weights).astype(float), np.repeat(codes, weights))
    assert_array_equal(weighted[0], repeated[0])
    assert_allclose(weighted[1], repeated[1])


def test_a_cut_lies_midway_and_parts_neighbouring_floats():
    assert sweep(np.array([0, 1, 5, 6.0]), np.array([1, 1, 0, 0]))[1] == [3]
    low = np.nextafter(1.0, 2)
    scores, codes = np.array([low, np.nextafter(low, 2)]), np.array([0, 1])
    assert errors(scores, codes, *sweep(scores, codes)) == 0


def test_cross_validation_does_not_reward_a_fit_to_noise():
    rng, codes = np.random.default_rng(0), np.arange(30) % 2
    results = [accuracy(rng.normal(size=30), codes) for _ in range(100)]
    assert np.mean([result.training for result in results]) > 0.62
    assert np.mean([result.cross_validated for result in results]) == pytest.approx(0.5, abs=0.04)


def test_accuracy_approaches_the_best_possible():
    codes = (np.arange(20_000) % 2).astype(np.intp)
    result = accuracy(np.random.default_rng(1).normal(2.0 * codes), codes)
    assert result.cross_validated == pytest.approx(0.8413, abs=0.01)  # Φ(1)
    assert (result.majority, result.folds) == (0.5, 5)


def test_a_class_of_one_row_is_an_error_when_held_out():
    result = accuracy(np.array([0, 1, 2, 3, 9.0]), np.array([0, 0, 0, 0, 1]))
    assert (result.training, result.cross_validated, result.majority) == (1, 0.8, 0.8)


def test_a_missing_score_has_no_class():
    rule = Thresholds(("low", "high"), np.array([1.0]))
    assert rule.predict(np.array([1, np.nan, 1.5])) == ["low", None, "high"]


def test_identifiers_are_refused_as_classes():
    with pytest.raises(InputError, match="1,000 classes"):
        sweep(np.arange(1000.0), np.arange(1000))
