import numpy as np
import pytest

from eigenlens.engine import Settings, as_source
from eigenlens.errors import InputError
from eigenlens.stats import resampling
from eigenlens.stats.bootstrap import bootstrap
from eigenlens.stats.imputation import decompose_with_gaps
from eigenlens.stats.rotation import rotate


def width(bounds):
    return bounds[1] - bounds[0]


@pytest.mark.parametrize(
    ("n", "p", "standardize", "gaps", "repeats"),
    [
        (150, 6, True, 0, 100),
        (1500, 6, False, 0, 100),
        (50, 120, False, 0, 60),
        (200, 4, True, 0.15, 100),
    ],
)
def test_intervals_cover_about_95_percent(n, p, standardize, gaps, repeats):
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.standard_normal((p, 2)))[0]
    covariance = axes * [p, p / 3] @ axes.T + 0.3 * np.eye(p)
    root, spreads = np.linalg.cholesky(covariance), np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads) ** standardize)
    shares, loadings = values[:-3:-1] / values.sum(), (vectors * np.sqrt(values))[:, :-3:-1]
    shares_covered, loadings_covered = [], []
    for _ in range(repeats):
        X = random.standard_normal((n, p)) @ root.T
        source = as_source(np.where(random.random(X.shape) < gaps, np.nan, X))
        found, _ = decompose_with_gaps(source, Settings(2, standardize))
        intervals = bootstrap(found, source, 25)
        truth = loadings * np.sign(np.sum(loadings * found.loadings, axis=0))
        shares_covered.append((intervals.shares[0] < shares) & (shares < intervals.shares[1]))
        loadings_covered.append((intervals.loadings[0] < truth) & (truth < intervals.loadings[1]))
    assert np.mean(shares_covered) == pytest.approx(0.95, abs=0.045)
    assert np.mean(loadings_covered) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(
    "way", ["groups", "rows", "a sample of rows", "repeats", "grouped repeats"]
)
def test_a_share_has_its_textbook_standard_error(fit, stream, monkeypatch, way):
    X = np.random.default_rng(0).standard_normal((4000, 2)) * [2, 1] + 1e9
    weights = np.full(4000, 9.0) if "repeats" in way else None
    if not way.startswith("group"):
        monkeypatch.setattr(resampling, "_MIN_GROUPS", np.inf)
    if way == "a sample of rows":
        monkeypatch.setattr(resampling, "_HELD_CELLS", 0)
    found, source = fit(X, 1, weights), stream(X, 700, weights)
    error = 0.8 * 0.2 * 2 / np.sqrt(found.n_samples)
    assert width(bootstrap(found, source, 400).shares) == pytest.approx(2 * 1.96 * error, rel=0.12)
    assert source.rows_read == len(X)


def test_components_that_swap_places_are_followed(fit):
    random = np.random.default_rng(0)
    # Each row lies on one axis, so the axes never turn, but their order changes freely.
    X = np.eye(2)[np.arange(400) % 2] * random.choice([-1, 1], (400, 1)) * [1.01, 1]
    intervals = bootstrap(fit(X, 1, center=False), as_source(X), 100)
    assert width(intervals.loadings)[0, 0] < 0.1
    np.testing.assert_allclose(intervals.loadings[:, 1], 0, atol=1e-12)


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_rotated_loadings_are_steady_where_the_components_are_not(fit, method):
    random = np.random.default_rng(0)
    X = np.repeat(random.standard_normal((500, 2)), 4, axis=1) + random.normal(0, 0.5, (500, 8))
    found = fit(X, 2, standardize=True)
    turned = rotate(found, method)
    intervals = bootstrap(found, as_source(X), 40, rotation=turned)
    np.testing.assert_allclose(intervals.rotated_loadings.mean(axis=0), turned.loadings(found))
    assert width(intervals.rotated_loadings).max() < 0.2 < width(intervals.loadings).max()


@pytest.mark.parametrize("n", [4, 1200])
def test_constant_columns_and_null_components_repeatably_get_zero(fit, factor_data, n):
    X = np.column_stack([factor_data(n, 3), np.full(n, 0.1)])
    found = fit(X, standardize=True)
    first, second = (bootstrap(found, as_source(X), 30) for _ in range(2))
    np.testing.assert_array_equal(first.loadings, second.loadings)
    assert not first.shares[:, 3].any()
    assert not first.loadings[:, 3].any()
    assert width(first.shares)[:3].all()


def test_columns_too_empty_to_resample_are_refused(factor_data):
    X = factor_data(40, 8)
    X[:, :6] = np.where(np.eye(40, 6), X[:, :6], np.nan)
    found, _ = decompose_with_gaps(as_source(X), Settings(1))
    with pytest.raises(InputError, match="nearly empty"):
        bootstrap(found, as_source(X), 20)
