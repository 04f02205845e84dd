"""What a solver is asked, and what it answers."""

from typing import NamedTuple

import numpy as np

from eigenlens.engine.moments import Moments
from eigenlens.engine.scaling import Scaling, scaling_of
from eigenlens.engine.settings import Settings, Spectrum
from eigenlens.engine.storage.kinds import Array, Precision
from eigenlens.errors import InputError
from eigenlens.memory import require_memory

FEWER = "Keep fewer components, or use fewer columns."


class Problem(NamedTuple):
    """A matrix's scaling, the components wanted of it, and the dtype whose contract applies."""

    scaling: Scaling
    settings: Settings
    dtype: Precision

    def count(self, variances: Array) -> int:
        """Return how many components to keep, given the leading variances known so far."""
        scaling, settings = self.scaling, self.settings
        if not callable(settings.keep):
            return scaling.n_components if settings.keep is None else settings.keep
        spectrum = Spectrum(
            self.spectrum(variances),
            scaling.variances,
            scaling.n_samples,
            scaling.n_components,
            settings.standardize,
            settings.center,
            scaling.unevenness,
        )
        return settings.keep(spectrum)

    def needed(self, variances: Array) -> int:
        """Return how many non-null eigenpairs settle the answer. A rule must see one fail."""
        return min(self.count(variances) + callable(self.settings.keep), self.scaling.rank)

    def spectrum(self, variances: Array) -> Array:
        """Return `variances` and, once all non-null ones are known, the zeros that follow."""
        scaling = self.scaling
        known: Array = np.maximum(variances[: scaling.rank], 0.0)
        lacking = scaling.n_components - len(known)
        if lacking and (len(known) == scaling.rank or (len(known) and known[-1] == 0)):
            return np.concatenate([known, np.zeros(lacking)])
        return known


def pose(moments: Moments, settings: Settings, dtype: Precision) -> Problem:
    """Return the problem of decomposing rows with these moments, if it has an answer."""
    scaling = scaling_of(moments, settings)
    keep, most, width = settings.keep, scaling.n_components, len(scaling.mean)
    if isinstance(keep, int) and keep > most:
        raise InputError(
            f"{keep} components were asked for, but {scaling.n_rows:,} rows and {width:,} "
            f"columns give at most {most:,} (n_samples={scaling.n_rows}, n_features={width}).\n"
            f"Keep {most:,} or fewer."
        )
    if not callable(keep):
        count = most if keep is None else keep
        require_memory(24 * count * width, "Keeping so many components", FEWER)
    return Problem(scaling, settings, dtype)


class Eigenpairs(NamedTuple):
    """Eigenvalues, largest first, and as rows the eigenvectors of at least those that are kept."""

    values: Array
    vectors: Array
    residual: float  #: The largest ‖Cv − λv‖ / λ₁ that was measured.
