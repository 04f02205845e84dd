"""The limits on T² and Q that a stated share of clean rows stays within."""

import math
from dataclasses import dataclass
from operator import add

import numpy as np

from eigenlens.engine import Array, Block, Decomposition, Source
from eigenlens.errors import InputError
from eigenlens.memory import fits_in_memory
from eigenlens.stats.held_out import held_out_residuals
from eigenlens.stats.outliers import distances
from eigenlens.stats.sampling import chunks, sample_rows

# With more rows, a first-order correction of Box's limit does as well as cross-validation.
_FEW_ROWS = 2000
# Holding out this many shows how much Q grows to within a percent or so.
_HELD_OUT_ROWS = 200
# Variance left over is rounding below this share of the total.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Limits:
    """Control limits, fixed at fit time. None means that the statistic has no limit.

    Attributes
    ----------
    level : float
        The share of clean rows that should pass both limits.
    t2, q : float or None
        For the rows of the fit, which lie closer to it than others would.
    t2_new, q_new : float or None
        For new rows.
    """

    level: float
    t2: float | None
    q: float | None
    t2_new: float | None
    q_new: float | None


def limits_for(decomposition: Decomposition, source: Source, level: float = 0.95) -> Limits:
    """Return the limits for a decomposition of `source`, whose gaps must be filled already.

    The rows are read again only if they are few, or if the discarded eigenvalues are unknown.
    """
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.95, but it is {level!r}.")
    tail = (1 - level) / 2
    t2, t2_new = _t2_limits(decomposition, tail)
    q, q_new = _q_limits(decomposition, source, tail)
    return Limits(level, t2, q, t2_new, q_new)


def _t2_limits(decomposition: Decomposition, tail: float) -> tuple[float | None, float | None]:
    """Return the beta limit of Tracy, Young and Mason (1992), and the F limit."""
    from scipy.special import betaincinv, fdtri

    n, k = decomposition.n_samples, int(np.count_nonzero(decomposition.variances))
    dof, divisor = n - decomposition.centered, n - decomposition.ddof
    if not k or dof - k + 1 <= 0:
        return None, None
    spread = (n + decomposition.centered) / n
    new = spread * divisor * k / (dof - k + 1) * float(fdtri(k, dof - k + 1, 1 - tail))
    if dof <= k:
        return None, new  # Every fitted row then has the same T².
    return dof / n * divisor * float(betaincinv(k / 2, (dof - k) / 2, 1 - tail)), new


def _q_limits(
    decomposition: Decomposition, source: Source, tail: float
) -> tuple[float | None, float | None]:
    leftover, concentration = _discarded(decomposition, source)
    n, p = decomposition.n_samples, len(decomposition.mean)
    if not leftover or n < 2:
        return None, None
    fitted = _box_limit(leftover, concentration, tail)
    tail = 2 * tail - _t2_tail(decomposition, leftover, tail)
    if decomposition.n_rows <= _FEW_ROWS and fits_in_memory(32 * decomposition.n_rows * p):
        return fitted, _cross_validated_limit(decomposition, source, leftover, tail)
    # A new row also meets the errors in the mean, the components and the scales. Sampling
    # spreads the discarded eigenvalues, which overstates the variance of Q.
    k = int(np.count_nonzero(decomposition.variances))
    free = max(n - k - 1, 1)
    growth = ((n - 1) / free) ** 2 * (n + 1) / n * (n - decomposition.ddof) / (n - 1)
    growth *= 1 if decomposition.scale is None else 1 + 2 / n
    concentration = max(concentration - 1 / free, 1 / (p - k))
    return fitted, growth * _box_limit(leftover, concentration, tail)


def _t2_tail(decomposition: Decomposition, leftover: float, tail: float) -> float:
    """Return the share of clean new rows that are really beyond the F limit. Q takes the rest.

    Each eigenvalue holds about leftover / n of the fitted rows' own noise, which new rows do not
    share. On wide data that is most of a weak component, so their scores along it are small.
    """
    from scipy.special import fdtrc, fdtri

    variances, n = decomposition.variances[decomposition.variances > 0], decomposition.n_samples
    k, dof = len(variances), n - decomposition.centered - len(variances) + 1
    kept = np.sum(np.maximum(1 - leftover / (n * variances), 0) ** 2)
    return float(fdtrc(k, dof, fdtri(k, dof, 1 - tail) * k / kept)) if kept and dof > 0 else 0.0


def _discarded(decomposition: Decomposition, source: Source) -> tuple[float, float]:
    """Return the sum of the discarded eigenvalues, and that of their squared shares of it."""
    k, spectrum = len(decomposition.variances), decomposition.spectrum
    if len(spectrum) >= min(decomposition.n_rows, len(decomposition.mean)):
        first = float(spectrum[k:].sum())
        return first, float(np.sum((spectrum[k:] / (first or 1)) ** 2))
    first = decomposition.total_variance - float(decomposition.variances.sum())
    if first <= _ROUNDING * decomposition.total_variance:
        return 0.0, 0.0
    if decomposition.covariance is not None:
        loadings = decomposition.loadings
        return first, float(
            np.sum(((decomposition.covariance - loadings @ loadings.T) / first) ** 2)
        )

    def summarise(block: Block) -> Array:
        parts = ((distances(decomposition, values)[1], w) for values, w in chunks(block))
        sums: Array = np.sum(
            [w @ np.vander(q / first, 3, increasing=True) for q, w in parts], axis=0
        )
        return sums

    # The variance of Q is twice the sum of squares, to which sampling adds first² / n.
    weight, total, squares = source.reduce(summarise, add)
    spread = max(squares / weight - (total / weight) ** 2, 0) / 2 + 1 / decomposition.n_samples
    return first, float(spread)


def _box_limit(leftover: float, concentration: float, tail: float) -> float:
    """Return the limit of the scaled chi-square that has Q's mean and variance (Box, 1954)."""
    from scipy.special import chdtri

    return leftover * concentration * float(chdtri(1 / concentration, tail))


def _cross_validated_limit(
    decomposition: Decomposition, source: Source, leftover: float, tail: float
) -> float:
    n, (values, weights) = decomposition.n_samples, sample_rows(source).joined()
    fitted, step = distances(decomposition, values)[1], math.ceil(len(values) / _HELD_OUT_ROWS)
    held_out = held_out_residuals(decomposition, values, weights, step)
    limit = _prediction_bound(held_out, weights[::step], n, tail)
    # Where only some rows were held out, the fitted Qs show how far those are from typical.
    if step > 1 and (some := _prediction_bound(fitted[::step], weights[::step], n, tail)):
        limit *= _prediction_bound(fitted, weights, n, tail) / some
    # Filled cells have no residual, but the leftover variance includes what they would have had.
    seen = float(np.average(fitted, weights=weights))
    return limit * max(leftover * (1 - decomposition.ddof / n) / seen, 1) if seen else limit


def _prediction_bound(q: Array, weights: Array, n: float, tail: float) -> float:
    """Return the bound on one more value like these.

    Their cube roots are close to normal, and Student's t allows for how few they are.
    """
    from scipy.special import stdtrit

    roots, shares = np.cbrt(q), weights / weights.sum()
    mean = shares @ roots
    variance = shares @ (roots - mean) ** 2 * (n + 1) / (n - 1)
    return float(mean + stdtrit(n - 1, 1 - tail) * np.sqrt(variance)) ** 3
