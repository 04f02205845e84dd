import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from eigenlens.engine import Block, NonFiniteError, PartsSource, Settings, StreamSource, as_source
from eigenlens.engine.threads import thread_count
from eigenlens.errors import ConvergenceWarning, InputError
from eigenlens.stats.imputation import (
    EmptyColumnError,
    decompose_with_gaps,
    full,
    low_rank,
    spectrum_of,
    survey,
)
from eigenlens.stats.parallel import parallel_count
from eigenlens.stats.retention import rule_for

# The plain fit has a block in hand for each thread when it meets the first gap.
READ_AT_ONCE = min(thread_count(), 8)

both_forms = pytest.mark.parametrize("shape", [(300, 8), (40, 120)], ids=["full", "low rank"])


def impute(X, keep=3, weights=None, **options):
    return decompose_with_gaps(as_source(X, weights), Settings(keep, **options))


def punctured(X, share=0.1, seed=99):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def textbook_em(X, steps=150):
    mean, covariance = np.nanmean(X, axis=0), np.diag(np.nanvar(X, axis=0))
    for _ in range(steps):
        filled, uncertain = X.copy(), np.zeros_like(covariance)
        for gaps in np.unique(np.isnan(X), axis=0):
            rows, seen = (np.isnan(X) == gaps).all(axis=1), ~gaps
            slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen][:, gaps])
            filled[np.ix_(rows, gaps)] = mean[gaps] + (X[rows][:, seen] - mean[seen]) @ slopes
            left = covariance[gaps][:, gaps] - covariance[gaps][:, seen] @ slopes
            uncertain[np.ix_(gaps, gaps)] += rows.sum() * left
        mean, covariance = filled.mean(axis=0), np.cov(filled.T, ddof=0) + uncertain / len(X)
    return mean, covariance


def assert_maximum_likelihood(X):
    mean, covariance = textbook_em(X)
    found, imputer = impute(X, None, ddof=0)
    np.testing.assert_allclose(found.mean, mean, rtol=1e-6)
    np.testing.assert_allclose(found.variances, np.linalg.eigvalsh(covariance)[::-1], rtol=1e-5)
    np.testing.assert_array_equal(imputer.missing_cells, np.isnan(X).sum(axis=0))


def test_the_estimate_is_the_maximum_likelihood_one(factor_data):
    X = factor_data(200, 4)
    X[X[:, 0] > 3.3, 1] = np.nan
    X[:, 2:] = punctured(X[:, 2:], 0.2)
    assert_maximum_likelihood(X)


def test_airquality(fit, reference):
    _, X, answers = reference("airquality")
    assert_maximum_likelihood(X)
    complete = fit(X[answers["complete_rows_0based"]], standardize=True)
    np.testing.assert_allclose(complete.variances, answers["scaled"]["eigenvalues"], atol=1e-10)


def test_fertility_rates_are_filled_within_their_range(shared):
    table = pd.read_csv(shared / "tables" / "worldbank_fertility.csv", skiprows=4)
    X = table.loc[:, "1960":"2015"].to_numpy()
    _, imputer = impute(X, standardize=True)
    filled = imputer.fill(X)
    assert imputer.converged
    assert imputer.n_empty_rows == np.isnan(filled).any(axis=1).sum() == 10
    assert np.nanmin(X) <= np.nanmin(filled) <= np.nanmax(filled) <= np.nanmax(X)


def test_smooth_series_that_start_late_or_end_early():
    random = np.random.default_rng(0)
    X = (
        5
        + random.standard_normal((250, 1))
        + random.normal(0, 0.002, (250, 50)).cumsum(1).cumsum(1)
    ).round(3)
    gappy = X.copy()
    for row in range(40):
        gappy[row, slice(row + 1) if row % 2 else slice(49 - row, None)] = np.nan
    _, imputer = impute(gappy)
    assert imputer.converged
    assert np.sqrt(np.mean((imputer.fill(gappy) - X)[np.isnan(gappy)] ** 2)) < 0.3


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "tolerance"), [(20_000, 50, 0.01), (900, 500, 0.01), (80, 3000, 0.015)]
)
def test_variances_are_not_shrunk(fit, factor_data, n, p, tolerance, standardize):
    X = factor_data(n, p, rank=8, noise=1)
    complete = fit(X, 5, standardize=standardize)
    found, _ = impute(punctured(X), 5, standardize=standardize)
    np.testing.assert_allclose(found.variances, complete.variances, rtol=tolerance)
    assert found.total_variance == pytest.approx(complete.total_variance, rel=0.005)


def test_sixty_thousand_columns_in_a_stream(fit, factor_data, stream):
    X = factor_data(24, 60_000)
    source = stream(punctured(X), 5)
    found, _ = decompose_with_gaps(source, Settings(rule_for("parallel"), standardize=True))
    np.testing.assert_allclose(found.variances, fit(X, 3, standardize=True).variances, rtol=0.03)
    assert source.rows_read <= 3 * len(X)


def test_all_the_shares_of_wide_data_sum_to_one(factor_data):
    assert impute(punctured(factor_data(30, 200)), None)[0].shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("shape", [(300, 8), (60, 400)])
@pytest.mark.parametrize("block", [False, True])
def test_exactly_collinear_data_is_recovered(factor_data, shape, block):
    X = factor_data(*shape, noise=0)
    gappy = X.copy() if block else punctured(X, 0.04)
    gappy[:3, : block * shape[1] // 2] = np.nan
    np.testing.assert_allclose(impute(gappy)[1].fill(gappy), X, atol=0.01)


@pytest.mark.parametrize("shape", [(7, 4), (5, 8)])
def test_a_tiny_table_still_uses_its_correlations(factor_data, shape):
    X = factor_data(*shape, rank=1, noise=0.02, seed=3)
    gappy, row = X.copy(), np.abs(X[:, 0] - 3).argsort()[-2]
    gappy[row, 0] = np.nan
    error = impute(gappy, 1)[1].fill(gappy)[row, 0] - X[row, 0]
    assert abs(error) < 0.3 * abs(np.nanmean(gappy[:, 0]) - X[row, 0])


def test_mostly_missing_data_does_not_settle_on_a_saddle(fit, factor_data):
    X = factor_data(500, 20)
    found, _ = impute(punctured(X, 0.7))
    np.testing.assert_allclose(found.variances, fit(X, 3).variances, rtol=0.15)


@both_forms
def test_offsets_units_and_constant_columns_change_nothing(factor_data, shape):
    X = factor_data(*shape)
    units = np.logspace(-30, 30, shape[1])
    odd = punctured(np.column_stack([(X + 1e8) * units, np.full(len(X), 0.1)]))
    plain, _ = impute(np.where(np.isnan(odd[:, :-1]), np.nan, X), standardize=True)
    found, imputer = impute(odd, standardize=True)
    np.testing.assert_allclose(found.variances, plain.variances, rtol=1e-4)
    assert found.constant[-1]
    assert set(imputer.fill(odd)[:, -1]) == {0.1}


@both_forms
def test_whole_weights_equal_repeated_rows(factor_data, shape):
    X, weights = punctured(factor_data(*shape)), np.arange(shape[0]) % 3
    weighted, repeated = impute(X, weights=weights)[0], impute(np.repeat(X, weights, axis=0))[0]
    np.testing.assert_allclose(weighted.variances, repeated.variances, rtol=2e-3)
    assert weighted.n_samples == repeated.n_samples


@both_forms
def test_other_weights_are_relative(factor_data, shape):
    X, weights = punctured(factor_data(*shape)), np.linspace(0.1, 1, shape[0])
    small, large = (impute(X, weights=weights * unit)[0] for unit in (1e-6, 100))
    np.testing.assert_allclose(small.variances, large.variances, rtol=1e-6)


def test_uncentred_tall_data(factor_data):
    X = punctured(factor_data(300, 4))
    mean, covariance = textbook_em(X, 40)
    expected = np.linalg.eigvalsh(covariance + np.outer(mean, mean))[::-1]
    np.testing.assert_allclose(impute(X, 4, center=False, ddof=0)[0].variances, expected, rtol=1e-5)


def test_uncentred_wide_data(fit, factor_data):
    X = factor_data(40, 120)
    found, _ = impute(punctured(X), center=False)
    np.testing.assert_allclose(found.variances, fit(X, 3, center=False).variances, rtol=0.03)


@both_forms
@pytest.mark.parametrize("kind", ["stream", "parts", "sparse", "float32"])
def test_every_source_gives_the_array_answer(factor_data, stream, shape, kind):
    X = punctured(factor_data(*shape))
    X[5] = np.nan
    readers = [partial(iter, [Block(part)]) for part in np.array_split(X, 3)]
    source = {
        "stream": lambda: stream(X, 7),
        "parts": lambda: PartsSource(readers, X.shape[1]),
        "sparse": lambda: as_source(sparse.csr_array(X)),
        "float32": lambda: as_source(X.astype(np.float32)),
    }[kind]()
    before = X.copy()
    found, imputer = decompose_with_gaps(source, Settings(3, standardize=True))
    np.testing.assert_allclose(found.loadings, impute(X, standardize=True)[0].loadings, atol=1e-5)
    assert (found.n_rows, imputer.n_empty_rows) == (len(X) - 1, 1)
    np.testing.assert_array_equal(X, before)


@both_forms
def test_complete_data_is_read_once_and_empty_rows_are_only_counted(
    fit, factor_data, stream, shape
):
    X = factor_data(*shape)
    found, _ = decompose_with_gaps(source := stream(X), Settings(3))
    assert source.rows_read == len(X)
    padded, imputer = impute(np.insert(X, [0, 9], np.nan, axis=0))
    np.testing.assert_allclose([found.variances, padded.variances], [fit(X, 3).variances] * 2)
    assert (imputer.n_empty_rows, imputer.missing_cells.sum()) == (2, 0)


def test_a_gap_in_a_row_of_no_weight_is_no_gap(fit, factor_data):
    X = factor_data(20, 4)
    X[0, 1] = np.nan
    found, _ = impute(X, weights=np.arange(20) > 0)
    np.testing.assert_allclose(found.variances, fit(X[1:], 3).variances)


def test_a_stream_takes_one_pass_or_a_few_when_its_gaps_do_not_fit(
    factor_data, stream, monkeypatch
):
    X = punctured(factor_data(20_000, 10))
    held, _ = decompose_with_gaps(source := stream(X, 500), Settings(3))
    assert source.rows_read == len(X) + 500 * READ_AT_ONCE
    monkeypatch.setattr(survey, "HELD_CELLS", 30_000)
    found, imputer = decompose_with_gaps(source := stream(X, 500), Settings(3))
    assert source.rows_read <= 6 * len(X)
    assert imputer.converged
    np.testing.assert_allclose(found.variances, held.variances, rtol=2e-4)


def test_memory_is_flat_in_the_rows(factor_data, monkeypatch):
    monkeypatch.setattr(survey, "HELD_CELLS", 20_000)
    block, peaks = Block(punctured(factor_data(2000, 10))), []
    for count in (8, 64):
        tracemalloc.start()
        decompose_with_gaps(StreamSource(partial(iter, [block] * count), 10), Settings(3))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("shape", [(400, 15), (40, 120)])
def test_gaps_in_noise_do_not_pass_for_components(shape):
    counts = []
    for seed in range(60):
        X = punctured(np.random.default_rng(seed).standard_normal(shape), 0.2, seed + 100)
        found, imputer = impute(X, rule_for("parallel"), standardize=True)
        counts.append(len(found.variances))
        assert parallel_count(spectrum_of(found, imputer)) == counts[-1]
    assert np.count_nonzero(counts) <= 6


@both_forms
def test_non_convergence_is_never_silent(factor_data, shape, monkeypatch):
    monkeypatch.setattr(full, "MAX_ITERATIONS", 2)
    monkeypatch.setattr(low_rank, "MAX_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        _, imputer = impute(punctured(factor_data(*shape), 0.4))
    assert not imputer.converged


@both_forms
def test_an_empty_column_or_an_infinity_is_named(factor_data, shape):
    X = punctured(factor_data(*shape))
    X[:, 2] = np.nan
    with pytest.raises(EmptyColumnError, match="Column 2"):
        impute(X)
    X[-1, 2] = np.inf
    with pytest.raises(NonFiniteError, match="infinity in column 2"):
        impute(X)


@given(
    st.integers(1, 25), st.integers(1, 16), st.sampled_from([0.1, 0.5, 0.8]), st.integers(0, 999)
)
@pytest.mark.filterwarnings("ignore::eigenlens.errors.ConvergenceWarning")
def test_any_small_table_gets_an_answer_or_a_reason(n, p, share, seed):
    X = punctured(np.random.default_rng(seed).integers(0, 3, (n, p)), share, seed + 1)
    hopeless = np.isnan(X).all(axis=0).any() or not (np.nanmax(X, 0) > np.nanmin(X, 0)).any()
    if hopeless:
        with pytest.raises(InputError):
            impute(X, None)
    else:
        found, imputer = impute(X, None)
        assert found.shares.sum() == pytest.approx(1, abs=0.2)
        assert np.nanmax(np.abs(imputer.fill(X))) < 20


def test_a_nearly_empty_column_does_not_hide_the_components(factor_data):
    X = factor_data(400, 20)
    X[3:, 0] = np.nan
    assert len(impute(X, rule_for("parallel"), standardize=True)[0].variances) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_wide_data_with_dropouts_and_heavy_tails_does_not_drift(fit, factor_data, seed):
    X = np.exp(factor_data(90, 70, noise=0, seed=seed) / 2)
    dropped = np.arange(70) > np.random.default_rng(seed).uniform(0, 140, (90, 1))
    found, _ = impute(np.where(dropped, np.nan, X), standardize=True)
    np.testing.assert_allclose(found.shares, fit(X, 3, standardize=True).shares, atol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_mistyped_cell_does_not_fill_its_row_with_extremes(fit, factor_data, seed):
    X = factor_data(200, 6, noise=1, seed=seed)
    X[0, 0] = 3000
    gappy = punctured(X)
    gappy[0] = [3000, np.nan, np.nan, *X[0, 3:]]
    found, imputer = impute(gappy, standardize=True)
    assert (np.abs(imputer.fill(gappy)[0] - 3)[1:3] < 3 * X.std(axis=0)[1:3]).all()
    np.testing.assert_allclose(found.variances, fit(X, 3, standardize=True).variances, rtol=0.1)


def test_heavy_tails_and_gaps_do_not_make_a_component(fit):
    X = np.random.default_rng(0).standard_cauchy((1000, 10))
    found, _ = impute(punctured(X, 0.2), standardize=True)
    np.testing.assert_allclose(found.variances, fit(X, 3, standardize=True).variances, rtol=0.1)


def test_an_extreme_row_that_its_columns_bear_out_is_filled_in_full():
    parts = np.random.default_rng(0).lognormal(0, 1, (300, 3))
    parts[0] *= 100
    X = np.column_stack([parts, parts.sum(axis=1)])
    gappy = X.copy()
    gappy[0, 3] = np.nan
    assert impute(gappy)[1].fill(gappy)[0, 3] == pytest.approx(X[0, 3], rel=1e-3)


def test_weak_components_of_wide_data_are_not_inflated_by_half_missing(fit, factor_data):
    X = factor_data(100, 2000, noise=3)
    found, _ = impute(punctured(X, 0.5), standardize=True)
    ratios = found.variances / fit(X, 3, standardize=True).variances
    assert ratios.mean() == pytest.approx(1, abs=0.04)


def test_a_few_gaps_in_many_rows_take_one_more_pass(factor_data, stream, monkeypatch):
    X = punctured(factor_data(30_000, 8), 0.02)
    held, _ = impute(X, None, standardize=True)
    monkeypatch.setattr(survey, "HELD_CELLS", 20_000)
    found, _ = decompose_with_gaps(source := stream(X, 1000), Settings(standardize=True))
    assert source.rows_read == 2 * len(X) + 1000 * READ_AT_ONCE
    np.testing.assert_allclose(found.covariance, held.covariance, atol=0.01 / np.sqrt(len(X)))
