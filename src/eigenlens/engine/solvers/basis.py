"""Orthonormal rows, by Cholesky QR: all matrix products, and each row keeps its place."""

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.storage.kinds import Array

# Each round gains about eight digits of independence, or three in float32.
_MAX_ROUNDS = 12


def orthonormalise(rows: Array, against: Array | None = None) -> Array:
    """Return an orthonormal basis of independent `rows`, less their part along `against`."""
    for _ in range(_MAX_ROUNDS):
        if against is not None and len(against):
            rows = rows - (rows @ against.T) @ against
        rows, settled = cholesky_step(rows)
        if settled:
            return rows
    raise np.linalg.LinAlgError("The vectors could not be made orthonormal.")


def cholesky_step(rows: Array) -> tuple[Array, bool]:
    """Return more nearly orthonormal rows, and whether they began near enough to be so now."""
    inner = (rows @ rows.T).astype(np.float64, copy=False)
    trace = sum(inner.diagonal().tolist())
    # This is the squared Frobenius norm of inner - I.
    settled = bool(np.vdot(inner, inner) - 2 * trace + len(rows) < 0.25)
    if not settled:
        # The shift keeps the factorisation alive when rows are dependent but for rounding.
        inner.flat[:: len(rows) + 1] += 16 * EPSILON[rows.dtype.type] * trace
    return np.linalg.inv(np.linalg.cholesky(inner)).astype(rows.dtype) @ rows, settled
