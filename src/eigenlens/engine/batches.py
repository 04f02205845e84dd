"""Exact PCA of rows that arrive in batches and cannot be read again."""

import numpy as np

from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.finish import finish
from eigenlens.engine.moments import Moments, gather_moments, merge
from eigenlens.engine.scaling import RangeError
from eigenlens.engine.settings import Settings
from eigenlens.engine.solvers.choice import matrix_bytes
from eigenlens.engine.solvers.direct import solve_matrix
from eigenlens.engine.solvers.problem import pose
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.finite import MissingValueError
from eigenlens.engine.storage.kinds import Precision
from eigenlens.engine.threads import threads_for_matrix
from eigenlens.errors import InputError
from eigenlens.memory import require_memory


def add_batch(moments: Moments | None, batch: Source) -> Moments:
    """Return the moments of the rows so far and of `batch` together."""
    if moments is None:
        require_memory(
            matrix_bytes(batch.n_columns),
            f"The covariance matrix of {batch.n_columns:,} columns, which partial_fit keeps,",
            "Use fit on a sparse matrix, a memory map or a Dask array, which needs no such matrix.",
        )
    try:
        added = gather_moments(batch)
    except MissingValueError as error:
        raise InputError(
            f"This batch contains NaN in column {error.column} (counting from 0).\n"
            'Imputing reads the rows many times: drop the row, or use fit with missing="impute".'
        ) from None
    total = added if moments is None else merge(moments, added)
    if not np.isfinite(total.squares).all():
        raise RangeError
    return total


def decompose_moments(
    moments: Moments, settings: Settings, dtype: Precision = np.float64
) -> Decomposition:
    """Return the principal components from moments alone. Variances lost in rounding are 0."""
    problem = pose(moments, settings, dtype)
    covariance = problem.scaling.covariance(moments, settings)
    with threads_for_matrix(len(covariance)):
        pairs = solve_matrix(covariance, moments.epsilon, problem, space=None)
    assert pairs is not None
    return finish(pairs, problem, "covariance", "the rows are read once", covariance=covariance)
