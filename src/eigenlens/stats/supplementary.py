"""Place columns that took no part in the fit among the components.

Each summary is made for one block of fitted rows, and summaries of separate blocks merge.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array, Block, Decomposition, Moments, block_moments, merge
from eigenlens.stats.interpretation import deviations, ratio
from eigenlens.stats.sampling import tiles


@dataclass(frozen=True)
class NumericSums:
    """The joint moments of one numeric column and the scores, over the rows that have both."""

    moments: Moments

    def merge(self, other: Self) -> Self:
        """Return the sums over both sets of rows."""
        return type(self)(merge(self.moments, other.moments))

    @property
    def correlations(self) -> Array:
        """The column's correlation with each component. Its square is the cos²."""
        scatter = self.moments.scatter
        spreads = np.sqrt(scatter.diagonal())
        return ratio(scatter[0, 1:], spreads[0] * spreads[1:])


def numeric_sums(
    scores: Array,
    column: Array,
    weights: Array | None = None,
) -> NumericSums:
    """Summarise a block. Rows where the column or the scores are missing are passed over."""
    joint = np.column_stack([column, scores])
    present = np.isfinite(joint).all(axis=1)
    block = Block(joint[present], None if weights is None else weights[present])
    return NumericSums(block_moments(block))


@dataclass(frozen=True)
class CategorySums:
    """Totals for each level of one categorical column.

    Attributes
    ----------
    weights : ndarray of shape (levels,)
        The rows at each level, or their weight.
    scores, deviations : ndarray of shapes (levels, k) and (levels, p)
        Weighted sums of the scores, and of the centred and scaled rows.
    squares : ndarray of shape (k,)
        The weighted sum of squared scores, over all levels.
    """

    weights: Array
    scores: Array
    deviations: Array
    squares: Array

    def merge(self, other: Self) -> Self:
        """Return the sums over both sets of rows. Either may know of more levels."""
        return type(self)(
            _add(self.weights, other.weights),
            _add(self.scores, other.scores),
            _add(self.deviations, other.deviations),
            self.squares + other.squares,
        )

    @property
    def centroids(self) -> Array:
        """The mean scores of each level."""
        return ratio(self.scores, self.weights[:, None])

    @property
    def cos2(self) -> Array:
        """The share of each centroid's squared distance from the centre along each component."""
        return ratio(self.scores**2, np.sum(self.deviations**2, axis=1, keepdims=True))

    @property
    def eta2(self) -> Array:
        """The share of each component's variance that lies between the levels."""
        offsets, scatter = self._about_the_mean()
        return ratio(self.weights @ offsets**2, scatter)

    def v_tests(self, n_samples: float) -> Array:
        """Return each centroid as a z-score, against drawing as many of the rows at random.

        `n_samples` is the number of rows with a level, or their effective number.
        """
        offsets, scatter = self._about_the_mean()
        total = self.weights.sum()
        odds = ratio(self.weights, np.maximum(total - self.weights, 0))
        return offsets * np.sqrt(ratio(max(n_samples - 1, 0) * total * odds[:, None], scatter))

    def _about_the_mean(self) -> tuple[Array, Array]:
        # Rows without a level are absent, so the scores of the rest need not average zero.
        total = self.weights.sum()
        mean = ratio(self.scores.sum(axis=0), total)
        return self.centroids - mean, np.maximum(self.squares - total * mean**2, 0)


def category_sums(
    decomposition: Decomposition,
    values: Array,
    codes: NDArray[np.integer],
    weights: Array | None = None,
) -> CategorySums:
    """Summarise a block, given each row's level from 0. A negative code means no level."""
    n_levels = int(codes.max(initial=-1)) + 1
    weights = np.ones(len(codes)) if weights is None else weights
    if not (usable := (codes >= 0) & ~np.isnan(values[:, 0])).all():
        values, codes, weights = values[usable], codes[usable], weights[usable]
    axes = decomposition.components.T * (decomposition.variances > 0)
    sums, squares = np.zeros((n_levels, values.shape[1])), np.zeros(axes.shape[1])
    for tile in tiles(values):
        rows = deviations(decomposition, values[tile])
        levels, places = np.unique(codes[tile], return_inverse=True)
        indicators = np.zeros((len(levels), len(rows)))
        indicators[places, np.arange(len(rows))] = weights[tile]
        sums[levels] += indicators @ rows
        squares += weights[tile] @ (rows @ axes) ** 2
    totals = np.bincount(codes, weights, n_levels).astype(np.float64)
    return CategorySums(totals, sums @ axes, sums, squares)


def _add(a: Array, b: Array) -> Array:
    longer, shorter = (a.copy(), b) if len(a) >= len(b) else (b.copy(), a)
    longer[: len(shorter)] += shorter
    return longer
