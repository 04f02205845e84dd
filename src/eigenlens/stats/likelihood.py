"""The normal distribution that probabilistic PCA (Tipping and Bishop, 1999) fits to the rows.

Its variance is each kept eigenvalue along that component, and the noise variance across the rest.
Where some of those are 0, the distribution lies in a subspace, and its density is taken there.
"""

import numpy as np

from eigenlens.engine import Array, Decomposition

# A row is outside the subspace when it is this many of the data's rounding units away from it.
_OUTSIDE = 1000


def model_covariance(decomposition: Decomposition) -> Array:
    """Return the covariance of the rows under the model, in the data's own units."""
    matrix = _spectral(decomposition, decomposition.variances, decomposition.noise_variance)
    scale = decomposition.scale
    return matrix if scale is None else matrix * np.outer(scale, scale)


def model_precision(decomposition: Decomposition) -> Array:
    """Return the inverse of the model's covariance, within the subspace that the model spans."""
    variances = np.append(decomposition.variances, decomposition.noise_variance)
    inverses = 1 / np.where(variances > 0, variances, np.inf)
    matrix = _spectral(decomposition, inverses[:-1], inverses[-1])
    scale = decomposition.scale
    return matrix if scale is None else matrix / np.outer(scale, scale)


def log_likelihood(decomposition: Decomposition, rows: Array) -> Array:
    """Return the log density of each row, which is -inf outside the model's subspace."""
    real = decomposition.variances > 0
    components, variances = decomposition.components[real], decomposition.variances[real]
    noise, n_left = decomposition.noise_variance, rows.shape[1] - len(variances)
    scale = np.ones(rows.shape[1]) if decomposition.scale is None else decomposition.scale

    standard = (rows - decomposition.mean) / scale
    scores = standard @ components.T
    twice = scores**2 @ (1 / variances) + np.log(2 * np.pi * variances).sum()
    if n_left:
        standard -= scores @ components
        leftover = np.einsum("ij,ij->i", standard, standard)
        if noise:
            twice += leftover / noise + n_left * np.log(2 * np.pi * noise)
        else:
            size = decomposition.total_variance + np.square(rows / scale).sum(axis=1)
            epsilon = np.finfo(np.result_type(rows, np.float32)).eps
            twice[leftover > (_OUTSIDE * epsilon) ** 2 * size] = np.inf
    density: Array = -twice / 2 - np.log(scale).sum()
    return density


def _spectral(decomposition: Decomposition, along: Array, across: float) -> Array:
    components = decomposition.components
    matrix: Array = (components.T * (along - across)) @ components
    matrix.flat[:: len(matrix) + 1] += across
    return matrix
