"""Each row's Q under the fit to all the other rows, without refitting."""

import numpy as np

from eigenlens.engine import Array, Decomposition
from eigenlens.stats.interpretation import deviations, ratio
from eigenlens.stats.sampling import CHUNK_CELLS

# Discarded components that are followed one by one. The rest barely mix with the kept ones.
_NEIGHBOURS = 6
# A column keeps less than this share of its scatter only if the row held out was all that varied.
_ALL_OF_IT = 1e-9


def held_out_residuals(
    decomposition: Decomposition, values: Array, weights: Array, step: int = 1
) -> Array:
    """Return the leave-one-out Q of every `step`-th row. A whole weight is that many rows.

    Leaving a row out takes a rank-one term from the covariance. The kept components then move
    within the span of the leading ones and the row itself, which is a small eigenproblem.
    """
    n, k = decomposition.n_samples, int(np.count_nonzero(decomposition.variances))
    shares = weights / weights.sum()
    lost = np.full(len(values), 1 / n) if (weights == weights.round()).all() else shares
    # The other rows have their own mean, which lies further from the row.
    reach = 1 / (1 - lost) if decomposition.centered else np.ones(len(values))
    # Fourth powers are taken below, which in extreme units would overflow or vanish.
    rows = deviations(decomposition, values) / np.sqrt(decomposition.total_variance)
    variances, scores, axes = _principal_axes(rows, shares, decomposition.components[:k])
    column_squares = np.einsum("i,ij,ij->j", shares, rows, rows)

    rows, scores, lost, reach = (array[::step] for array in (rows, scores, lost, reach))
    residuals = np.empty(len(rows))
    size = max(CHUNK_CELLS // (rows.shape[1] + len(axes) ** 2), 1)
    for part in (slice(start, start + size) for start in range(0, len(rows), size)):
        removed = (lost * reach)[part, None]
        near, far = _explained(variances, scores[part], len(axes), k, removed)
        squares = ((1 - far) * rows[part] - (near - far * scores[part, : len(axes)]) @ axes) ** 2
        if decomposition.scale is not None:
            # The other rows have their own scales too.
            left = 1 - removed * ratio(rows[part] ** 2, column_squares)
            divisors = 1 - lost[part, None] * n / (n - decomposition.centered)
            squares *= np.where(left > _ALL_OF_IT, ratio(divisors, left), 1)
        residuals[part] = squares.sum(axis=1)

    return residuals * reach**2 * decomposition.total_variance


def _principal_axes(rows: Array, shares: Array, kept: Array) -> tuple[Array, Array, Array]:
    """Return all the variances and scores, and the kept components followed by their neighbours.

    The kept ones are taken out first, so that their size costs the others no accuracy.
    """
    roots, kept_scores = np.sqrt(shares)[:, None], rows @ kept.T
    left = (rows - kept_scores @ kept) * roots
    wide = left.shape[1] > len(left)
    variances, vectors = np.linalg.eigh(left @ left.T if wide else left.T @ left)
    real = np.flatnonzero(variances > len(vectors) * np.finfo(float).eps * variances[-1])[::-1]
    spreads, vectors = np.sqrt(variances[real]), vectors[:, real]
    near = vectors[:, :_NEIGHBOURS].T
    if wide:
        near = near @ left / spreads[:_NEIGHBOURS, None]
    scores = np.hstack([kept_scores, (vectors * spreads if wide else left @ vectors) / roots])
    return shares @ scores**2, scores, np.vstack([kept, near])


def _explained(
    variances: Array, scores: Array, count: int, k: int, removed: Array
) -> tuple[Array, Array]:
    """Project each row on the others' k components.

    Returns the projection's first `count` scores, and the share it has of the rest of the row.
    """
    far_squares = np.sum(scores[:, count:] ** 2, axis=1)
    far_variances = ratio(scores[:, count:] ** 2 @ variances[count:], far_squares)
    points = np.column_stack([scores[:, :count], np.sqrt(far_squares)])
    covariances = -(removed * points)[:, :, None] * points[:, None, :]
    diagonal = np.arange(count + 1)
    covariances[:, diagonal[:-1], diagonal[:-1]] += variances[:count]
    covariances[:, -1, -1] += far_variances
    kept = np.linalg.eigh(covariances)[1][:, :, count + 1 - k :]
    projected = np.einsum("nak,nk->na", kept, np.einsum("nak,na->nk", kept, points))
    return projected[:, :-1], ratio(projected[:, -1:], points[:, -1:])
