"""Recover eigenvalues that are lost in the rounding of a matrix of squares, with one more pass."""

import numpy as np

from eigenlens.engine.solvers.spaces import Space
from eigenlens.engine.storage.kinds import Array


def refine(space: Space, values: Array, vectors: Array, strong: int) -> tuple[Array, Array]:
    """Return the eigenpairs with all but the first `strong` measured again.

    Projecting the rows on the weak vectors before squaring leaves an error of eps·σ₁ in their
    singular values, where the matrix of squares had √eps·σ₁.
    """
    kept, weak = vectors[:strong], vectors[strong:]
    image, inner = space.measure(weak)
    # Each weak vector leans a little towards the strong ones, which can outweigh its own variance.
    coupling = image @ kept.T
    lean = coupling / values[:strong]
    inner = inner - lean @ coupling.T
    kept, weak = kept + lean.T @ weak, weak - lean @ kept

    # With a unit diagonal the matrix is well conditioned, and so its square root is accurate.
    lengths = np.sqrt(np.abs(inner.diagonal())) + np.finfo(float).eps * values[0] ** 0.5
    levels, mixes = np.linalg.eigh(inner / lengths / lengths[:, None])
    root = np.sqrt(np.maximum(levels, 0))[:, None] * mixes.T * lengths
    _, singular_values, rotation = np.linalg.svd(root)

    values = np.concatenate([values[:strong], singular_values**2])
    order = np.argsort(-values, kind="stable")
    return values[order], np.concatenate([kept, rotation @ weak])[order]
