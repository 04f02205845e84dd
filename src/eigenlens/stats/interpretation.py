"""How well the components show each variable and each row, and how much each of them adds.

Every quantity is a share, not a percentage. One that has no meaning, such as the correlation of
a constant column, is 0.
"""

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.engine import Array, Decomposition
from eigenlens.stats.rotation import Rotation

# Neighbouring eigenvalues differ at the 5% level past this: the 95th percentile of chi-square(2).
_DISTINCT = 5.991464547107979


def loadings(decomposition: Decomposition, rotation: Rotation | None = None) -> Array:
    """Return the loading of each variable (row) on each component (column)."""
    return rotation.loadings(decomposition) if rotation else decomposition.loadings


def variances(decomposition: Decomposition, rotation: Rotation | None = None) -> Array:
    """Return the variance that is due to each component."""
    return rotation.variances(decomposition) if rotation else decomposition.variances


def correlations(decomposition: Decomposition, rotation: Rotation | None = None) -> Array:
    """Return the correlation of each variable with each component. Its square is the cos²."""
    covariances = loadings(decomposition, rotation)
    covariances = covariances @ rotation.correlations if rotation else covariances
    return ratio(covariances, np.sqrt(decomposition.column_variances)[:, None])


def communalities(decomposition: Decomposition) -> Array:
    """Return the share of each variable's variance that the kept components hold together."""
    shares: Array = np.sum(correlations(decomposition) ** 2, axis=1)
    return shares


def variable_contributions(decomposition: Decomposition, rotation: Rotation | None = None) -> Array:
    """Return each variable's share of each component. A column sums to 1."""
    squares = (rotation.loadings(decomposition) if rotation else decomposition.components.T) ** 2
    return ratio(squares, squares.sum(axis=0))


def strongest(strengths: Array, count: int) -> list[int]:
    """Return the places of the `count` largest strengths, largest first."""
    # Rounding gives ties to the first variable, and not to the solver's last digits.
    rounded = np.round(strengths / (np.abs(strengths).max() or 1.0), 9)
    return [int(place) for place in np.argsort(-rounded, kind="stable")[:count]]


def row_cos2(decomposition: Decomposition, values: Array) -> Array:
    """Return the share of each row's squared distance from the centre along each component."""
    rows = deviations(decomposition, values)
    lengths = np.einsum("ij,ij->i", rows, rows)
    return ratio((rows @ decomposition.components.T) ** 2, lengths[:, None])


def row_contributions(
    decomposition: Decomposition, scores: Array, weight_shares: ArrayLike
) -> Array:
    """Return each fitted row's share of each component. Over all rows, a column sums to 1.

    `weight_shares` is each row's weight over the total weight: 1 / n when there are no weights.
    """
    mean_squares = decomposition.variances * (1 - decomposition.ddof / decomposition.n_samples)
    return ratio(scores**2 * np.reshape(weight_shares, (-1, 1)), mean_squares)


def too_close(decomposition: Decomposition) -> list[int]:
    """Return each kept component, from 0, that cannot be told apart from the next one.

    Another sample could swap or mix such a pair, so only their plane has a meaning. This is
    Anderson's likelihood-ratio test of two equal eigenvalues.
    """
    leading = decomposition.spectrum[: len(decomposition.variances) + 1]
    steps = leading[leading > 0][1:] / leading[leading > 0][:-1]
    statistics = (decomposition.n_samples - 1) * np.log((1 + steps) ** 2 / (4 * steps))
    return [int(index) for index in np.flatnonzero(statistics < _DISTINCT)]


def deviations(decomposition: Decomposition, values: Array) -> Array:
    """Return rows as the decomposition sees them: centred and scaled."""
    rows = values - decomposition.mean
    if decomposition.scale is not None:
        rows /= decomposition.scale
    return rows


def ratio(top: Array, bottom: Array) -> Array:
    """Return top / bottom, with 0 where both vanish. NaN stays NaN."""
    return top / np.where(bottom == 0, np.inf, bottom)
