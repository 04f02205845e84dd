"""How many components to keep."""

import math
from numbers import Integral, Real

import numpy as np

from eigenlens.engine import Array, Rule, Spectrum, share_rule
from eigenlens.errors import InputError
from eigenlens.stats.parallel import parallel_count

# Two components make a picture, so "auto" keeps them even where the data supports fewer.
_AUTO_MINIMUM = 2
# Eigenvalues closer than this share are equal: it is the accuracy that the solvers promise.
_TIE = 1e-8


def rule_for(n_components: object) -> int | Rule | None:
    """Return the engine's `keep` for a user's choice of components.

    Parameters
    ----------
    n_components : int, float, str or None
        A count, a share of the variance in (0, 1], ``None`` or ``"all"``, ``"auto"``,
        ``"kaiser"``, ``"mle"`` or ``"parallel"``.
    """
    if n_components is None:
        return None
    if isinstance(n_components, str) and n_components in _NAMED:
        return _NAMED[n_components]
    if isinstance(n_components, (int, Integral)):
        if not isinstance(n_components, bool) and int(n_components) >= 0:
            return int(n_components)
    elif isinstance(n_components, Real) and 0 < float(n_components) <= 1:
        return share_rule(float(n_components))
    raise InputError(
        f"{n_components!r} is not a number of components.\n"
        f"Give a count, a share of the variance in (0, 1], or one of: {', '.join(_NAMED)}."
    )


def auto_count(spectrum: Spectrum) -> int:
    """Return the count by parallel analysis, but at least two where the data has two."""
    least = min(_AUTO_MINIMUM, len(spectrum.variances))
    return max(parallel_count(spectrum), least)


def kaiser_count(spectrum: Spectrum) -> int:
    """Return how many eigenvalues are above the mean, which is 1 for standardised data."""
    mean = spectrum.total / int(np.count_nonzero(spectrum.column_variances))
    return int(np.count_nonzero(spectrum.variances > mean * (1 + _TIE)))


def mle_count(spectrum: Spectrum) -> int:
    """Return the rank with the most evidence, by Minka's Laplace approximation."""
    n_columns = len(spectrum.column_variances)
    if spectrum.n_samples < n_columns:
        raise InputError(
            "n_components='mle' is only supported if n_samples >= n_features, and this data has "
            f"{spectrum.n_samples:,.0f} rows and {n_columns:,} columns.\nUse 'parallel' instead."
        )
    if not spectrum.complete:
        return len(spectrum.variances)
    variances = np.pad(spectrum.variances, (0, n_columns - len(spectrum.variances)))
    evidence = _log_evidence(variances / variances[0], spectrum.n_samples)
    return max(int(np.argmax(evidence)), 1)


def _log_evidence(variances: Array, n: float) -> Array:
    """Return the log evidence of each rank below p: equation 30 of Minka (2000).

    Each rank adds one term to the sums of the rank before it, which keeps the cost quadratic.
    """
    p = len(variances)
    tails = np.cumsum(variances[::-1])[::-1]
    evidence = np.full(p, -np.inf)
    prior = log_kept = gaps = 0.0
    for rank in range(1, min(int(np.count_nonzero(variances)) + 1, p)):
        last, kept, left = variances[rank - 1], variances[:rank], p - rank
        noise = max(tails[rank] / left, np.finfo(float).eps * last)
        prior += math.lgamma((left + 1) / 2) - (left + 1) / 2 * math.log(math.pi) - math.log(2)
        log_kept += math.log(last)
        gaps += _log_gaps(last, variances[rank:]) + _log_gaps(1 / last, 1 / kept[:-1])
        if variances[rank] >= last * (1 - _TIE):
            continue  # No direction among equal eigenvalues stands out, so no cut falls there.
        angles = p * rank - rank * (rank + 1) / 2
        log_hessian = gaps + left * _log_gaps(1 / noise, 1 / kept) + angles * math.log(n)
        evidence[rank] = (
            prior
            - n / 2 * (log_kept + left * math.log(noise))
            + (angles + rank) / 2 * math.log(2 * math.pi)
            - (log_hessian + rank * math.log(n)) / 2
        )
    return evidence


def _log_gaps(larger: float, smaller: Array) -> float:
    """Return the sum of log(larger - smaller), where a tie counts as an ordinary gap."""
    gaps = larger - smaller
    return float(np.log(np.where(gaps > _TIE * larger, gaps, larger)).sum())


_NAMED: dict[str, Rule | None] = {
    "all": None,
    "auto": auto_count,
    "kaiser": kaiser_count,
    "mle": mle_count,
    "parallel": parallel_count,
}
