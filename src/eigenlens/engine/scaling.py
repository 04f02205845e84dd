"""Standardising as a shift and a scale, worked out from the moments."""

from math import hypot, isfinite
from typing import NamedTuple

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.moments import Moments
from eigenlens.engine.settings import Settings
from eigenlens.engine.storage.kinds import Array, Precision
from eigenlens.errors import InputError

# Spreads between these bounds and their reciprocals can be squared and summed with room to spare.
_SAFE_SPREAD: dict[Precision, float] = {np.float32: 1e-12, np.float64: 1e-140}
_SAFE_WEIGHT = 1e-140
# An uncentred product's rounding grows with the mean's length, in root total variances, and
# averages out over the columns. With 1,000 columns or more, these leave it a few rounding units.
_MILD_OFFSET: dict[Precision, float] = {np.float32: 8.0, np.float64: 1000.0}


class RangeError(InputError):
    """Squares of the values would overflow or vanish."""

    def __init__(self) -> None:
        super().__init__(
            "The values are too large or too small for their variances to be represented.\n"
            "Rescale the columns, for example by changing their units."
        )


class Scaling(NamedTuple):
    """The analysed matrix is (X - mean - remainder) * factor; its scatter over `divisor` is C."""

    mean: Array
    remainder: Array
    scale: Array | None
    factor: Array  #: 1 / scale, and 0 for a constant column.
    divisor: float
    variances: Array  #: The diagonal of C.
    n_rows: int
    n_samples: float
    rank: int  #: The most non-null components that there can be.
    unevenness: float

    @property
    def n_components(self) -> int:
        return min(self.n_rows, len(self.mean))

    def offset_is_mild(self, precision: Precision) -> bool:
        """Return whether products with a few vectors may leave centring until afterwards."""
        offset = hypot(*(self.mean * self.factor).tolist())
        allowed = _MILD_OFFSET[precision] * min(len(self.mean) / 1000, 1) ** 0.5
        return bool(offset <= allowed * self.variances.sum() ** 0.5)

    def covariance(self, moments: Moments, settings: Settings) -> Array:
        """Return C, the covariance or correlation matrix."""
        scatter = moments.scatter
        if not settings.center:
            scatter = scatter + np.outer(moments.mean, moments.mean) * moments.weight
        covariance: Array = scatter * (self.factor / self.divisor)
        covariance *= self.factor[:, None]
        covariance.ravel("K")[:: len(covariance) + 1] = self.variances
        return covariance


def scaling_of(moments: Moments, settings: Settings) -> Scaling:
    """Return the scaling that `settings` ask for, or say why the data has no components."""
    if moments.n_rows < 2:
        raise too_few_rows(moments.n_rows)
    if not _SAFE_WEIGHT < moments.weight < 1 / _SAFE_WEIGHT:
        raise InputError("The weights are too large or small to square. Divide them by their mean.")
    if moments.size <= settings.ddof:
        raise InputError(
            f"ddof={settings.ddof} leaves no degrees of freedom: n is {moments.size:g}."
        )
    size, mean, remainder, squares = moments.size, moments.mean, moments.remainder, moments.squares
    if not settings.center:
        with np.errstate(over="ignore"):
            squares = squares + mean**2 * moments.weight
        mean = remainder = np.zeros_like(mean)
    divisor = moments.weight * (size - settings.ddof) / size
    variances = squares / divisor
    largest, safe = variances[variances.argmax()], _SAFE_SPREAD[np.float64] ** 2
    if not isfinite(largest) or largest > 1 / safe:
        raise RangeError
    if (settings.standardize or largest < safe) and not in_range(moments, np.float64):
        raise RangeError

    if settings.standardize:
        deviations = np.sqrt(np.maximum(variances, 0))
        # A column such as 0.1 + 0.2, 0.3, ... varies only by rounding, which must not be scaled up.
        varies = deviations > EPSILON[np.float64] * np.abs(mean)
        scale = np.where(varies, deviations, 1.0)
        factor, variances = varies / scale, varies.astype(float)
    else:
        variances = np.maximum(variances, 0.0)
        scale, factor = None, np.sign(variances)
    rank = min(moments.n_rows - settings.center, int(np.count_nonzero(factor)))
    if not rank:
        raise InputError("Every column is constant, so there is no variance to explain.")
    n_rows, unevenness = moments.n_rows, moments.unevenness
    return Scaling(
        mean, remainder, scale, factor, divisor, variances, n_rows, size, rank, unevenness
    )


def in_range(moments: Moments, precision: Precision) -> bool:
    """Return whether products of the values neither overflow nor vanish in `precision`."""
    safe = _SAFE_SPREAD[precision]
    variances = moments.squares / max(moments.weight, np.finfo(float).tiny)
    if not variances.max() < safe**-2:
        return False
    small = variances < safe**2
    if not small.any():
        return True
    # Squares that all vanished look like a constant column, but one whose mean is tiny too.
    means = np.abs(moments.mean[small])
    return not ((variances[small] > 0) | ((means > 0) & (means < safe**0.5))).any()


def too_few_rows(n_rows: int) -> InputError:
    found = "is only 1 sample" if n_rows else "are 0 samples"
    return InputError(f"Variance needs at least 2 rows with a non-zero weight, but there {found}.")
