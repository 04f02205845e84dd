"""What to decompose, and how many components to keep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from eigenlens.engine.storage.kinds import Array

SolverName: TypeAlias = Literal["covariance", "gram", "krylov", "svd"]

# Shares that differ by less than this are equal but for rounding.
_SHARE_ROUNDING = 1e-12


@dataclass(frozen=True)
class Spectrum:
    """What a rule may know when it decides how many components to keep."""

    variances: Array  #: The leading eigenvalues that are known so far, largest first.
    column_variances: Array  #: After scaling, and 0 for a constant column.
    n_samples: float
    n_components: int  #: How many eigenvalues there are: the smaller of rows and columns.
    standardized: bool
    centered: bool
    unevenness: float = 1.0  #: How many of the `n_samples` the heaviest row counts for.

    @property
    def total(self) -> float:
        return float(self.column_variances.sum())

    @property
    def complete(self) -> bool:
        return len(self.variances) >= self.n_components


#: Returns how many components to keep, or the number known if they all pass.
Rule: TypeAlias = Callable[[Spectrum], int]


@dataclass(frozen=True)
class Settings:
    """The options of one decomposition."""

    keep: int | Rule | None = None
    standardize: bool = False
    center: bool = True
    ddof: int = 1
    solver: SolverName | Literal["auto"] = "auto"
    #: Also find the discarded eigenvalues, unless the data is large on both sides.
    full_spectrum: bool = False


def share_rule(fraction: float) -> Rule:
    """Keep the fewest components that explain over `fraction` of the variance, or all of it."""

    def rule(spectrum: Spectrum) -> int:
        known = len(spectrum.variances)
        non_null = int(np.count_nonzero(spectrum.variances > 0))
        if fraction >= 1:
            return non_null if spectrum.complete or non_null < known else known
        shares = np.cumsum(spectrum.variances) / spectrum.total
        return min(int(np.searchsorted(shares, fraction + _SHARE_ROUNDING)) + 1, non_null)

    return rule
