import numpy as np
import pytest

from eigenlens import PCA
from eigenlens.engine import Block, Settings, Spectrum, StreamSource, as_source, decompose
from eigenlens.stats.imputation import decompose_with_gaps, spectrum_of
from eigenlens.stats.parallel import parallel_count, parallel_thresholds


def spectrum(variances, n, eigenvalues=(), standardized=False):
    size = min(n, len(variances))
    return Spectrum(np.array(eigenvalues), np.array(variances), n, size, standardized, True)


def noise_eigenvalues(n, variances, draws, weights=None):
    """The definition: the eigenvalues of random tables, scaled to these column variances."""
    X = np.random.default_rng(1).standard_normal((draws, n, len(variances)))
    X -= np.average(X, axis=1, weights=weights, keepdims=True)
    X *= 1 if weights is None else np.sqrt(weights)[:, None]
    X *= np.sqrt(variances / np.sum(X**2, axis=1, keepdims=True))
    return np.linalg.eigvalsh(X.mT @ X if n > len(variances) else X @ X.mT)[:, ::-1]


@pytest.mark.parametrize("shape", [(150, 4), (8, 20), (100, 25), (100, 40), (45, 45), (25, 300)])
def test_noise_passes_one_time_in_twenty(shape):
    n, p = shape
    largest = noise_eigenvalues(n, np.ones(p), 1000)[:, :1]
    passes = largest > parallel_thresholds(spectrum(np.ones(p), n, standardized=True), 1)
    assert passes.mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize("shape", [(60, 8), (200, 50), (40, 300)])
@pytest.mark.parametrize("decay", [0, 0.3, 1])
def test_thresholds_are_percentiles_for_the_columns_own_variances(shape, decay):
    n, p = shape
    variances = 7 * np.arange(1.0, p + 1) ** -decay
    eigenvalues = noise_eigenvalues(n, variances, 1000)[:, :6]
    thresholds = parallel_thresholds(spectrum(variances, n), 6)
    np.testing.assert_allclose(thresholds, np.percentile(eigenvalues, 95, axis=0), rtol=0.04)
    assert np.mean(eigenvalues[:, 0] > thresholds[0]) < 0.08


@pytest.mark.parametrize(("n", "p"), [(10**9, 20), (10**9, 500), (20_000, 20_000), (500, 60_000)])
def test_huge_shapes_approach_the_marchenko_pastur_edge(n, p):
    first = parallel_thresholds(spectrum(np.ones(p), n, standardized=True), 1)[0]
    assert first - 1 == pytest.approx((1 + np.sqrt(p / n)) ** 2 - 1, rel=0.2 / p**0.25)


def test_counting_stops_at_the_first_failure():
    thresholds = parallel_thresholds(spectrum(np.ones(100), 1000), 40)
    eigenvalues = thresholds + 1e-4
    eigenvalues[17] -= 2e-4
    assert parallel_count(spectrum(np.ones(100), 1000, eigenvalues)) == 17
    assert parallel_count(spectrum(np.ones(100), 1000, eigenvalues[:15])) == 15


@pytest.mark.parametrize("p", [5, 50])
def test_constant_columns_change_nothing(p):
    plain = parallel_thresholds(spectrum(np.ones(p), 90), p)
    padded = parallel_thresholds(spectrum([0, *np.ones(p), 0], 90), p + 2)
    np.testing.assert_array_equal(padded, [*plain, 0, 0])


def test_graded_variances_give_falling_thresholds_near_them():
    variances = np.logspace(0, -30, 40)
    thresholds = parallel_thresholds(spectrum(variances, 10**6), 40)
    np.testing.assert_allclose(thresholds, variances, rtol=0.01)


WEIGHTS = {
    "mild": lambda n: np.linspace(0.5, 1.5, n),
    "lognormal": lambda n: np.random.default_rng(2).lognormal(size=n),
    "one heavy": lambda n: np.r_[n / 10 + 0.25, np.ones(n - 1)],
    "two strata": lambda n: np.where(np.arange(n) < n // 5, 8.5, 1),
}


def thresholds_of(source, **options):
    return parallel_thresholds(spectrum_of(*decompose_with_gaps(source, Settings(**options))), 3)


@pytest.mark.parametrize("shape", [(100, 12), (400, 45), (40, 400)])
@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("standardize", [True, False])
def test_relative_weights_get_a_near_bound_on_the_percentile(shape, kind, standardize):
    n, p = shape
    weights = WEIGHTS[kind](n)
    X = np.random.default_rng(0).normal(size=shape) * np.arange(1, p + 1) ** -0.25
    found = decompose(as_source(X, weights), Settings(standardize=standardize))
    largest = noise_eigenvalues(n, found.column_variances, 300, weights)[:, 0]
    threshold = parallel_thresholds(spectrum_of(found), 1)[0]
    assert np.mean(largest > threshold) < 0.07
    assert threshold < 1.5 * np.percentile(largest, 95)


@pytest.mark.parametrize("shape", [(400, 45), (100, 600)])
@pytest.mark.parametrize("rank", [0, 3])
def test_weighted_rows_give_the_planted_rank_however_they_arrive(shape, rank):
    (n, p), random = shape, np.random.default_rng(0)
    X = random.normal(size=shape) + random.normal(size=(n, rank)) @ random.normal(size=(rank, p))
    weights = WEIGHTS["lognormal"](n)
    blocks = list(Block(X, weights).split(30))
    settings, batched = Settings(parallel_count, True), PCA("parallel", standardize=True)
    for block in blocks:
        batched.partial_fit(block.values, sample_weight=block.weights)
    gappy = np.where(random.random(shape) < 0.02, np.nan, X)
    assert batched.n_components_ == rank
    for source in (
        as_source(X, weights),
        StreamSource(blocks.__iter__, p),
        as_source(gappy, weights),
    ):
        assert len(decompose_with_gaps(source, settings)[0].variances) == rank


def test_whole_weights_are_repeated_rows_and_equal_ones_change_nothing():
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(60, 20)), random.geometric(0.2, 60)
    for weights, rows in (counts, X.repeat(counts, axis=0)), (np.full(60, 0.3), X):
        np.testing.assert_allclose(
            thresholds_of(as_source(X, weights)), thresholds_of(as_source(rows)), rtol=1e-12
        )
