"""The accuracy contract, as the tolerances that solvers hold themselves to."""

from typing import Final

import numpy as np

from eigenlens.engine.storage.kinds import Array, Precision

EPSILON: Final[dict[Precision, float]] = {np.float32: 2.0**-23, np.float64: 2.0**-52}
#: The contract's relative error on a singular value. On a variance it allows twice as much.
RELATIVE: Final[dict[Precision, float]] = {np.float32: 1e-5, np.float64: 1e-9}
#: A variance below this share of the largest is rounding. It is half the contract's 100·eps·σ₁.
NULL_SHARE = (50 * EPSILON[np.float64]) ** 2
#: The same for data that is read once, in rounding units of its products.
ONE_PASS_NULL_UNITS = 1000


def allowed_error(variances: Array, largest: float, dtype: Precision) -> Array:
    """Return an error on each variance, or a residual, that leaves half the contract unused."""
    positive = np.maximum(variances, 0)
    error: Array = RELATIVE[dtype] * positive + 50 * EPSILON[dtype] * (positive**0.5 * largest**0.5)
    return error
