"""Horn's parallel analysis: the eigenvalues that unrelated columns would give by chance.

The null model is independent normal columns with exactly the observed variances. Their
correlations do not depend on those variances, so the test has its stated level whether or not
the data is standardised. Uneven relative weights get a bound, which errs towards fewer components.
"""

from functools import lru_cache

import numpy as np

from eigenlens.engine import Array, Spectrum

_PERCENTILE = 95
# Past this many columns the limiting law is nearer the truth than an affordable simulation.
# It comes close soonest for standardised data.
_MAX_SIMULATED_COLUMNS = {True: 12, False: 30}
# Draws times matrix cells, about 5 ms of work, and the fewest and most draws.
_SIMULATED_CELLS = 100_000
_DRAWS = 400, 2000
# Thresholds are worked out this many at a time, since most data fails within the first few.
_FIRST_COUNT = 12
# From the middle of the first eigenvalue's share of the limiting law (-1.77) to the 95th
# percentile of the Tracy-Widom law (0.979), in units of the spacing there (2.36).
_MARGIN = 1.165
# The same units, times the cube root of the matrix size: the edge moves in by 2 because the
# variances are fixed, and by 1/2 because the data is real.
_FINITE_SIZE = 2.5 / 2.36
# Fitted to simulations: with few rows, even a dominant column feels the others.
_FEW_ROWS = 2.5
# Enough to place an eigenvalue within a hundredth of its spacing at 10^9 rows.
_BISECTIONS = 32
_NEWTON_STEPS = 6


def parallel_count(spectrum: Spectrum) -> int:
    """Return how many leading eigenvalues beat chance, stopping at the first that does not."""
    count = _FIRST_COUNT
    while True:
        known = spectrum.variances[:count]
        failures = np.flatnonzero(known <= parallel_thresholds(spectrum, len(known)))
        if failures.size:
            return int(failures[0])
        if count >= len(spectrum.variances):
            return len(known)
        count *= 4


def parallel_thresholds(spectrum: Spectrum, count: int) -> Array:
    """Return the 95th percentile of each of the first `count` eigenvalues of unrelated columns."""
    variances = spectrum.column_variances[spectrum.column_variances > 0]
    dof = max(round(spectrum.n_samples) - int(spectrum.centered), 1)
    unit = variances.max()
    variances = np.ones(len(variances)) if spectrum.standardized else np.sort(variances / unit)
    if len(variances) <= _MAX_SIMULATED_COLUMNS[spectrum.standardized]:
        thresholds = simulate(tuple(variances), dof)[:count]
    else:
        thresholds = _limiting_law(variances, dof, min(count, dof, len(variances)))
    if spectrum.unevenness > 1:
        thresholds = _with_heavy_rows(thresholds, variances, dof, spectrum)
    # With one column or one degree of freedom, chance gives the observed value itself: a tie fails.
    return np.pad(thresholds * (unit * (1 + 1e-9)), (0, count - len(thresholds)))


def _with_heavy_rows(thresholds: Array, variances: Array, dof: int, spectrum: Spectrum) -> Array:
    """Raise thresholds for rows of equal weight to a bound for uneven ones.

    For p unit columns and weights w that sum to 1, noise reaches at most about
    1 + 2 sqrt(p sum(w²)) + p max(w). Kish's n gets the first two terms right, but takes max(w) to
    be 1 / n. The last is the variance of the smaller columns that one row can gather on its own.
    """
    heaviest = spectrum.unevenness / max(spectrum.n_samples - spectrum.centered, 1)
    smaller = (np.cumsum(variances) - variances)[::-1][: len(thresholds)]
    raised: Array = np.minimum(thresholds + smaller * max(heaviest - 1 / dof, 0), variances.sum())
    return raised


@lru_cache(maxsize=8)
def simulate(variances: tuple[float, ...], dof: int) -> Array:
    """Draw Wishart matrices by their Bartlett factors, whose size does not grow with the rows."""
    p = len(variances)
    rank = min(dof, p)
    n_draws = int(np.clip(_SIMULATED_CELLS // (rank * p), *_DRAWS))
    random = np.random.default_rng(0)
    factors = np.triu(random.standard_normal((n_draws, rank, p)))
    diagonal = np.arange(rank)
    factors[:, diagonal, diagonal] = np.sqrt(random.chisquare(dof - diagonal, (n_draws, rank)))
    factors *= np.sqrt(variances / np.sum(factors**2, axis=1, keepdims=True))
    ordered = np.sort(np.linalg.eigvalsh(factors @ factors.mT)[:, ::-1], axis=0)
    percentiles: Array = ordered[n_draws * _PERCENTILE // 100]
    return percentiles


def _limiting_law(variances: Array, dof: int, count: int) -> Array:
    """Read the thresholds off the Marchenko-Pastur law for these ascending variances d.

    The law puts its eigenvalues at z = x (1 + sum(d / (x - d)) / dof), for those complex x at
    which z is real. Eigenvalue j lies where j - 1/2 of them are above z, and its 95th
    percentile is a known multiple of the local spacing higher.
    """
    d, copies = _pool(variances, dof)
    wanted = np.arange(count) + 0.5
    # Bisect on a scale that is linear near zero and logarithmic across graded variances.
    unit = variances[-count]
    reach = np.sqrt(copies @ d**2 / dof)
    low, high = np.arcsinh(np.outer([-reach, 1 + reach], np.ones(count)) / unit)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        x = _onto_curve(unit * np.sinh(middle), d, copies / dof)
        gaps = x[:, None] - d
        turns = (np.angle(gaps) + (d / gaps).imag) @ copies + (dof - len(variances)) * np.angle(x)
        too_low = turns / np.pi > wanted
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    centres = (x * (1 + (d / gaps) @ copies / dof)).real
    spacings = np.pi * np.abs(x) ** 2 / (dof * x.imag)
    # The size of the matrix that each eigenvalue feels: 1 for a column that dwarfs the others.
    sizes = np.maximum(dof / (1 + np.abs(d / gaps) ** 3 @ copies / dof) ** 2, 1)
    margins = _MARGIN - _FINITE_SIZE / np.cbrt(sizes + _FEW_ROWS / np.sqrt(dof))
    thresholds: Array = np.minimum.accumulate(centres + spacings * margins)
    return thresholds


def _pool(variances: Array, dof: int) -> tuple[Array, Array]:
    """Merge ascending variances that differ by less than their sampling error."""
    bins = np.floor(np.log(variances) * np.sqrt(dof))
    starts = np.flatnonzero(np.diff(bins, prepend=-np.inf))
    copies = np.diff(starts, append=len(variances)).astype(np.float64)
    return np.add.reduceat(variances, starts) / copies, copies


def _onto_curve(real: Array, d: Array, shares: Array) -> Array:
    """Return the x with these real parts where sum(shares d² / |x - d|²) = 1, so z is real."""
    masses, distances = shares * d**2, (real[:, None] - d) ** 2
    floor = (1e-12 * real) ** 2 + 1e-100
    # One term alone gives a lower bound, from which Newton's method on 1 / sum rises steadily.
    height = np.maximum((masses - distances).max(axis=1), floor)
    for _ in range(_NEWTON_STEPS):
        inverse = 1 / (distances + height[:, None])
        total = inverse @ masses
        height = np.maximum(height + (total - 1) * total / (inverse**2 @ masses), floor)
    x: Array = real + 1j * np.sqrt(height)
    return x
