"""The result of PCA: a small frozen record, with the rest derived."""

from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.engine.storage.kinds import Array

# The total less the kept variances is rounding below this share of the total.
_LEFTOVER_ROUNDING = 2.0**-46


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Principal components, in float64, with no per-row data.

    Attributes
    ----------
    mean, scale
        Rows are analysed as (x - mean) / scale. `scale` is None unless they were standardised.
    components, variances
        The k unit eigenvectors, as rows, and their eigenvalues, largest first.
    spectrum
        Every eigenvalue that was found, kept or not.
    column_variances
        The variances of the analysed columns, which are 0 for constant ones.
    n_samples, n_rows
        n, as the weights define it, and the number of rows whose weight is not 0.
    solver, reason, residual
        Which solver ran, why, and the largest ‖Cv − λv‖ / λ₁ that it measured.
    covariance
        C, where the solver formed it.
    unevenness
        How many of the n rows the heaviest counts for, under relative weights. It is not saved.
    """

    mean: Array
    scale: Array | None
    components: Array
    variances: Array
    spectrum: Array
    column_variances: Array
    n_samples: float
    n_rows: int
    ddof: int
    centered: bool
    solver: str
    reason: str
    residual: float
    covariance: Array | None = field(default=None, repr=False)
    unevenness: float = 1.0

    @property
    def total_variance(self) -> float:
        return float(np.add.reduce(self.column_variances))

    @property
    def shares(self) -> Array:
        """Each component's share of the total variance."""
        return self.variances / self.total_variance

    @property
    def loadings(self) -> Array:
        """Components × √eigenvalue, with one row for each column of the data."""
        loadings: Array = self.components.T * np.sqrt(self.variances)
        return loadings

    @property
    def constant(self) -> Array:
        """Whether each column is constant."""
        constant: Array = self.column_variances == 0
        return constant

    @property
    def noise_variance(self) -> float:
        """The mean of the discarded eigenvalues, as in probabilistic PCA."""
        kept, count = len(self.variances), min(self.n_rows, len(self.mean))
        if kept >= count:
            return 0.0
        # Whole weights stand for repeated rows, which have further eigenvalues of 0.
        discarded = min(max(self.n_rows, self.n_samples), len(self.mean)) - kept
        if len(self.spectrum) >= count:
            return float(np.add.reduce(self.spectrum[kept:])) / discarded
        total = self.total_variance
        leftover = total - float(self.variances.sum())
        return leftover / discarded if leftover > _LEFTOVER_ROUNDING * total else 0.0

    def truncated(self, count: int) -> "Decomposition":
        """Return the same decomposition with only its first `count` components."""
        return replace(self, components=self.components[:count], variances=self.variances[:count])
