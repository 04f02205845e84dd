"""Whether the columns are related enough for a PCA: the KMO measure and Bartlett's test."""

from dataclasses import dataclass

import numpy as np

from eigenlens.engine import Array, Decomposition

# A column that the others explain to within this share of its variance is their combination.
_SINGULAR = 1e-11


@dataclass(frozen=True)
class Adequacy:
    """The Kaiser-Meyer-Olkin measure and Bartlett's test of sphericity.

    Attributes
    ----------
    kmo : float
        From 0 to 1. Below 0.5, the correlations belong to pairs and not to shared components.
    kmo_by_column : ndarray of shape (p,)
        NaN for a constant column, which takes no part.
    chi_square, dof
        Bartlett's statistic against uncorrelated columns, and its degrees of freedom.
    """

    kmo: float
    kmo_by_column: Array
    chi_square: float
    dof: int

    @property
    def p_value(self) -> float:
        """The chance of so large a statistic from uncorrelated columns. It imports SciPy."""
        from scipy.special import chdtrc

        return float(chdtrc(self.dof, self.chi_square))


@dataclass(frozen=True)
class Undefined:
    """Why a statistic does not exist for this data."""

    reason: str


def adequacy(decomposition: Decomposition) -> Adequacy | Undefined:
    """Return KMO and Bartlett's test from the correlation matrix of the columns that vary."""
    varying = ~decomposition.constant
    n, p = decomposition.n_samples, int(varying.sum())
    if p < 2:
        return Undefined("fewer than two columns vary")
    if n <= p:
        return Undefined("the correlation matrix is singular: there are no more rows than columns")
    if not decomposition.centered:
        return Undefined("the data was not centred")
    if decomposition.covariance is None:
        return Undefined("the correlation matrix is too large to have been formed")
    correlation = _unit_diagonal(decomposition.covariance[np.ix_(varying, varying)])
    sign, log_determinant = np.linalg.slogdet(correlation)
    precision = np.linalg.inv(correlation) if sign > 0 else np.zeros((p, p))
    if not 0 < precision.diagonal().min() <= precision.diagonal().max() < 1 / _SINGULAR:
        return Undefined("the correlation matrix is singular: some columns determine another")
    plain, partial = (
        np.sum((matrix - np.diag(matrix.diagonal())) ** 2, axis=0)
        for matrix in (correlation, _unit_diagonal(precision))
    )
    by_column = np.full(len(varying), np.nan)
    by_column[varying] = _share(plain, partial)
    chi_square = max(-(n - 1 - (2 * p + 5) / 6) * float(log_determinant), 0.0)
    overall = float(_share(plain.sum(), partial.sum()))
    return Adequacy(overall, by_column, chi_square, p * (p - 1) // 2)


def _unit_diagonal(matrix: Array) -> Array:
    spreads = np.sqrt(matrix.diagonal())
    return matrix / spreads / spreads[:, None]


def _share(plain: Array, partial: Array) -> Array:
    # As correlations vanish, the partial ones come to equal them, so the limit is a half.
    share: Array = (plain + _SINGULAR**2) / (plain + partial + 2 * _SINGULAR**2)
    return share
