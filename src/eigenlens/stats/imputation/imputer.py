"""The record that fills gaps in rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array, Block, Decomposition, NonFiniteError, Source, dense
from eigenlens.memory import require_memory
from eigenlens.stats.imputation.conditional import (
    fill_by_precision,
    group_rows,
    infer_factors,
    precision_of,
)
from eigenlens.stats.interpretation import correlations, ratio
from eigenlens.stats.sampling import CHUNK_CELLS

# Above this, inverting the correlation matrix takes longer than the rest of an iteration.
MAX_FULL_COLUMNS = 1000
# With fewer rows for each column, regressions on all the other columns mostly fit noise.
MIN_ROWS_PER_COLUMN = 2
# Added to correlations so that exactly collinear columns leave 7 digits in their inverse.
MIN_RIDGE = 1e-9
# The least noise under a low-rank form, whose systems lose a further factor of p.
MIN_NOISE = 1e-7


@dataclass(frozen=True, eq=False)
class Imputer:
    """A normal model of the columns, and what was missing when it was fitted.

    Standardised rows have the covariance ``correlation + diag(noise)`` in the full form, and
    ``factors @ factors.T + diag(noise)`` in the low-rank form. One of the two is None.

    Attributes
    ----------
    mean, scale, noise : ndarray of shape (p,)
        The scale of a constant column is 0.
    correlation : ndarray of shape (p, p) or None
    factors : ndarray of shape (p, rank) or None
    missing_cells : ndarray of shape (p,)
        Gaps in each column, in the rows that had some measurement.
    n_empty_rows : int
        Rows with no measurement at all. They took no part in the fit.
    information : float
        The share of the rows' number that the correlations are worth, given the gaps.
    n_iterations : int
    converged : bool
    """

    mean: Array
    scale: Array
    noise: Array
    correlation: Array | None
    factors: Array | None
    missing_cells: NDArray[np.int64]
    n_empty_rows: int = 0
    information: float = 1.0
    n_iterations: int = 0
    converged: bool = True

    @classmethod
    def from_decomposition(cls, decomposition: Decomposition) -> Self:
        """Return the imputer that a fit to complete rows implies."""
        p, covariance = len(decomposition.mean), decomposition.covariance
        spreads = np.sqrt(decomposition.column_variances)
        scale = spreads if decomposition.scale is None else spreads * decomposition.scale
        none_missing = np.zeros(p, np.int64)
        enough_rows = decomposition.n_samples >= MIN_ROWS_PER_COLUMN * p
        if covariance is not None and enough_rows and p <= MAX_FULL_COLUMNS:
            correlation = ratio(ratio(covariance, spreads), spreads[:, None])
            ridge = np.where(spreads > 0, MIN_RIDGE, 1.0)
            return cls(decomposition.mean, scale, ridge, correlation, None, none_missing)
        factors = correlations(decomposition)[:, decomposition.variances > 0]
        noise = np.maximum(1 - np.sum(factors**2, axis=1), MIN_NOISE)
        return cls(decomposition.mean, scale, noise, None, factors, none_missing)

    def fill(self, values: Array) -> Array:
        """Return rows with each NaN replaced by its expected value, given the rest of its row.

        A row with nothing observed stays NaN. `values` is never modified.
        """
        missing = np.isnan(values)
        if not missing.any():
            return np.asarray(values, dtype=np.float64)
        require_memory(8 * values.size, "Filling the gaps", "Use fewer rows at a time.")
        filled = np.array(values, dtype=np.float64)
        gappy = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
        rank = 0 if self.factors is None else self.factors.shape[1]
        size = max(CHUNK_CELLS // (len(self.mean) + rank**2), 1)
        for start in range(0, len(gappy), size):
            rows = gappy[start : start + size]
            gaps, known = missing[rows], filled[rows]
            refuse_infinity(known)
            standard = np.where(gaps, 0, ratio(known - self.mean, self.scale))
            filled[rows] = np.where(
                gaps, self.mean + self._expect(standard, gaps) * self.scale, known
            )
        return filled

    def filled(self, source: Source) -> Source:
        """Return `source` with its gaps filled, and without the rows that have nothing observed."""
        return source.through(self._fill_block)

    def _fill_block(self, block: Block) -> Block:
        return without_empty_rows(Block(self.fill(dense(block.values)), block.weights))

    def _expect(self, rows: Array, missing: NDArray[np.bool_]) -> Array:
        if self.factors is None:
            fill_by_precision(rows, list(group_rows(missing)), self._precision)
            return rows
        spreads = np.sqrt(self.noise)
        means, _ = infer_factors(rows / spreads, missing, self.factors / spreads[:, None])
        return means @ self.factors.T

    @cached_property
    def _precision(self) -> Array:
        assert self.correlation is not None
        return precision_of(self.correlation, self.noise)


def refuse_infinity(values: Array) -> None:
    """Raise an error if a value is infinite. NaN is a gap, and passes."""
    if (infinite := np.isinf(values)).any():
        raise NonFiniteError(int(infinite.any(axis=0).argmax()))


def without_empty_rows(block: Block) -> Block:
    """Return the rows of a block that have a measurement."""
    values, weights = dense(block.values), block.weights
    suspects = np.flatnonzero(np.isnan(values[:, 0]))
    empty = suspects[np.isnan(values[suspects]).all(axis=1)]
    if not empty.size:
        return Block(values, weights)
    return Block(
        np.delete(values, empty, 0), None if weights is None else np.delete(weights, empty)
    )
