"""How unusual a row is: Hotelling's T² within the kept components, and the residual Q."""

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array, Decomposition
from eigenlens.stats.interpretation import deviations, ratio
from eigenlens.stats.sampling import tiles


def distances(decomposition: Decomposition, values: Array) -> tuple[Array, Array]:
    """Return T² and Q for each row. A row of NaN gets NaN."""
    t2, q = np.empty((2, len(values)))
    inverse_variances = ratio(np.ones(1), decomposition.variances)
    for tile in tiles(values):
        scores, residuals = _split(decomposition, deviations(decomposition, values[tile]))
        t2[tile], q[tile] = (
            scores**2 @ inverse_variances,
            np.einsum("ij,ij->i", residuals, residuals),
        )
    return t2, q


def contributions(decomposition: Decomposition, values: Array) -> tuple[Array, Array]:
    """Return each variable's part of T² and of Q. A row of either sums to the row's statistic."""
    rows = deviations(decomposition, values)
    scores, residuals = _split(decomposition, rows.copy())
    return rows * (ratio(scores, decomposition.variances) @ decomposition.components), residuals**2


def severity(t2: Array, q: Array, t2_limit: float | None, q_limit: float | None) -> Array:
    """Return the larger of T² and Q, each over its limit. A row above 1 is an outlier."""
    return np.maximum(t2 / (t2_limit or np.inf), q / (q_limit or np.inf))


def blame(
    decomposition: Decomposition,
    values: Array,
    t2_limit: float | None,
    q_limit: float | None,
) -> NDArray[np.intp]:
    """Return, for each row, the variable whose correction would make it the most ordinary.

    The largest contribution can point at a neighbour of the faulty variable, because projection
    smears a fault. The reconstruction of Alcala and Qin (2009) does not.
    """
    scores, residuals = _split(decomposition, deviations(decomposition, values))
    components = decomposition.components
    inside = ratio(np.ones(1), decomposition.variances) / (t2_limit or np.inf)
    outside = 1 / (q_limit or np.inf)
    slopes = (scores * inside) @ components + residuals * outside
    curvatures = (inside - outside * (decomposition.variances > 0)) @ components**2 + outside
    blamed: NDArray[np.intp] = np.argmax(ratio(slopes**2, curvatures), axis=1)
    return blamed


def _split(decomposition: Decomposition, rows: Array) -> tuple[Array, Array]:
    """Return scores and residuals, overwriting `rows`. A null component explains nothing."""
    scores = rows @ decomposition.components.T * (decomposition.variances > 0)
    # A product laid out like the rows is subtracted several times as fast.
    rows -= np.matmul(scores, decomposition.components, out=np.empty_like(rows))
    return scores, rows
