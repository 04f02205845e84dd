from functools import reduce

import numpy as np
import pytest
from scipy.stats import f_oneway

from eigenlens.engine import project
from eigenlens.stats.supplementary import CategorySums, NumericSums, category_sums, numeric_sums

BLOCKS = [slice(0, 0), slice(0, 7), slice(7, 8), slice(8, None)]


@pytest.mark.parametrize("run", ["unweighted", "weighted"])
def test_decathlon_matches_factominer(fit, reference, run):
    table, X, answers = reference("decathlon")
    weights = np.array(answers[run].get("row_weights", np.ones(len(X))), float)
    numeric, levels = answers[run]["quanti_sup"], answers[run]["quali_sup"]
    found = fit(X, weights=weights, standardize=True, ddof=0)
    signs = np.sign(np.sum(found.loadings * answers[run]["var"]["coord"], axis=0))
    columns = table[numeric["names"]].to_numpy(float).T
    correlations = [numeric_sums(project(found, X), y, weights).correlations for y in columns]
    sums = category_sums(found, X, np.unique(table.Competition, return_inverse=True)[1], weights)
    for ours, theirs in [
        (correlations * signs, numeric["coord"]),
        (sums.centroids * signs, levels["coord"]),
        (sums.cos2, levels["cos2"]),
        (sums.v_tests(found.n_samples) * signs, levels["v_test"]),
        (sums.eta2, levels["eta2"][0]),
    ]:
        np.testing.assert_allclose(ours, theirs, atol=1e-10, rtol=0)


def test_a_numeric_column_with_gaps_and_an_offset_merges_over_blocks(factor_data):
    X = factor_data(40, 4)
    scores, column = X[:, :3].copy(), X[:, 3] + 1e9
    column[[2, 7]] = scores[20] = np.nan
    sums = reduce(NumericSums.merge, (numeric_sums(scores[rows], column[rows]) for rows in BLOCKS))
    joint = np.delete(np.column_stack([column - 1e9, scores]), [2, 7, 20], axis=0)
    np.testing.assert_allclose(sums.correlations, np.corrcoef(joint.T)[0, 1:], rtol=1e-10)


@pytest.mark.parametrize("value", [0.1, np.nan])
def test_a_constant_or_empty_column_correlates_with_nothing(factor_data, value):
    assert not numeric_sums(factor_data(30, 2), np.full(30, value)).correlations.any()


def test_levels_match_an_analysis_of_variance(fit, factor_data):
    X = factor_data(60, 5)
    found = fit(X, 2)
    scores, codes = project(found, X), np.repeat([0, -1, 1, 3], 15)
    X[0] = np.nan
    sums = reduce(CategorySums.merge, (category_sums(found, X[r], codes[r]) for r in BLOCKS))
    groups = [scores[1:15], scores[30:45], scores[45:]]
    f = f_oneway(*groups).statistic
    np.testing.assert_array_equal(sums.weights, [14, 15, 0, 15])
    np.testing.assert_allclose(sums.eta2, 2 * f / (2 * f + 41))
    np.testing.assert_allclose(sums.centroids[[0, 1, 3]], [g.mean(axis=0) for g in groups])
    distance = np.sum((X[45:].mean(axis=0) - found.mean) ** 2)
    np.testing.assert_allclose(sums.cos2[3], groups[2].mean(axis=0) ** 2 / distance)
    both = np.corrcoef(np.arange(44) < 14, np.vstack(groups).T)[0, 1:]
    np.testing.assert_allclose(sums.v_tests(44)[0], both * np.sqrt(43))


def test_many_weighted_levels(fit, factor_data):
    X, codes, weights = factor_data(300, 4), np.int8(np.arange(300) % 100), np.arange(1, 301.0)
    found = fit(X, 2, weights)
    scores = project(found, X)
    means = [np.average(scores[codes == c], 0, weights[codes == c]) for c in range(100)]
    np.testing.assert_allclose(category_sums(found, X, codes, weights).centroids, means)


@pytest.mark.filterwarnings("error")
def test_groups_worth_less_than_a_row_have_no_v_test(fit, factor_data):
    X = factor_data(20, 3)
    assert not category_sums(fit(X, 2), X, np.arange(20) % 2).v_tests(0.5).any()
