"""Bootstrap intervals on the variance shares and the loadings."""

from dataclasses import dataclass

import numpy as np

from eigenlens.engine import Array, Decomposition, Settings, Source
from eigenlens.errors import InputError
from eigenlens.stats.interpretation import ratio
from eigenlens.stats.resampling import resampler_for
from eigenlens.stats.rotation import Rotation, rotate

_LEVEL = 0.95
# With fewer, the width of an interval is itself uncertain by more than a sixth.
MIN_RESAMPLES = 20
# A kept component may change places with one of the next few in a resample.
_SPARE_COMPONENTS = 2


@dataclass(frozen=True, eq=False)
class Intervals:
    """Confidence intervals. The first axis of each array is (low, high).

    Attributes
    ----------
    shares : ndarray of shape (2, k)
    loadings : ndarray of shape (2, p, k)
    rotated_loadings : ndarray of shape (2, p, k) or None
    """

    level: float
    n_resamples: int
    shares: Array
    loadings: Array
    rotated_loadings: Array | None


def bootstrap(
    decomposition: Decomposition,
    source: Source,
    n_resamples: int,
    rotation: Rotation | None = None,
) -> Intervals:
    """Return 95% intervals from refits to rows drawn with replacement.

    `source` holds the fitted rows with their gaps, which are estimated again in each resample.
    An interval is the estimate plus or minus a multiple of the resamples' root-mean-square
    error, so memory does not grow with `n_resamples`.
    """
    from scipy.special import stdtrit

    k = len(decomposition.variances)
    most = min(k + _SPARE_COMPONENTS, source.n_columns)
    settings = Settings(
        keep=lambda spectrum: min(most, len(spectrum.variances)),
        standardize=decomposition.scale is not None,
        center=decomposition.centered,
        ddof=0,
    )
    resampler = resampler_for(decomposition, source, settings)
    estimate = _aligned(decomposition, decomposition, rotation)
    origin = _aligned(resampler.fit(resampler.counts), decomposition, rotation)
    random, count, squares = np.random.default_rng(0), 0, np.zeros_like(estimate)
    for _ in range(n_resamples):
        try:
            resample = _aligned(resampler.draw(random), decomposition, rotation)
        except InputError:
            continue  # A draw from very few rows can have no variance, or an empty column.
        squares += (resample - origin) ** 2
        count += 1
    if count < n_resamples / 2:
        raise InputError(
            "Most resamples could not be fitted: the rows, or some column's values, are too few.\n"
            "Leave out the columns that are nearly empty, or the bootstrap."
        )

    # Student's t allows for an error that is itself estimated, from few rows and few resamples.
    n = decomposition.n_samples
    multiple = stdtrit(1 / (1 / (n - 1) + 1 / count), (1 + _LEVEL) / 2) * np.sqrt(n / (n - 1))
    reach = multiple * resampler.shrinkage * np.sqrt(squares / count)
    shares, loadings, rotated = np.split(
        np.stack([estimate - reach, estimate + reach]), [1, 1 + source.n_columns], axis=1
    )
    if decomposition.scale is not None:
        loadings = loadings.clip(-1, 1)
    shares = shares[:, 0].clip(0, 1)
    return Intervals(_LEVEL, count, shares, loadings, rotated if rotation else None)


def _aligned(resample: Decomposition, fitted: Decomposition, rotation: Rotation | None) -> Array:
    """Return rows of shares, loadings and rotated loadings, in the order and signs of `fitted`."""
    matching = _matching(resample.components.T, fitted.components.T)
    matching *= fitted.variances > 0
    parts = [resample.shares @ np.abs(matching), resample.loadings @ matching]
    if rotation is not None:
        kept = resample.truncated(len(fitted.variances))
        loadings = rotate(kept, rotation.method).loadings(kept)
        parts.append(loadings @ _matching(loadings, rotation.loadings(fitted)))
    return np.vstack(parts)


def _matching(columns: Array, targets: Array) -> Array:
    """Return the signed permutation that pairs columns with targets, the most alike first."""
    lengths = np.outer(np.linalg.norm(columns, axis=0), np.linalg.norm(targets, axis=0))
    cosines = ratio(columns.T @ targets, lengths)
    likeness, matching = np.abs(cosines), np.zeros_like(cosines)
    for _ in range(min(cosines.shape)):
        column, target = divmod(int(likeness.argmax()), likeness.shape[1])
        matching[column, target] = -1 if cosines[column, target] < 0 else 1
        likeness[column] = likeness[:, target] = -1
    return matching
