"""Data with a slowly falling spectrum (variance ∝ 1/i), a noise floor and non-zero means."""

import numpy as np
from scipy import sparse

# Directions with a variance of their own; the rest is the floor.
RANK = 400
NOISE = 0.03


def dense(n, p, dtype=np.float64, seed=0):
    rng, rank = np.random.default_rng(seed), min(n, p, RANK)
    axes = (
        np.linalg.qr(rng.standard_normal((p, rank)))[0].T / np.sqrt(np.arange(1, rank + 1))[:, None]
    )
    # Noise is scaled so that its largest eigenvalue does not grow with the width.
    noise = NOISE / max(1, np.sqrt(p / n))
    means = rng.uniform(1, 5, p)
    X = np.empty((n, p), dtype)
    for start in range(0, n, height := max(1, 2**22 // p)):
        rows = min(height, n - start)
        block = rng.standard_normal((rows, rank)) @ axes + noise * rng.standard_normal((rows, p))
        if X.dtype.kind in "iu":
            X[start : start + rows] = np.clip(block * (40 / block.std()) + 25 * means, 0, 255)
        else:
            X[start : start + rows] = block + means
    return X


def scattered(n, p, density, dtype=np.float32, seed=0):
    """Return a CSR matrix of positive entries, with column variances that fall as 1/i."""
    rng = np.random.default_rng(seed)
    X = sparse.random_array((n, p), density=density, format="csr", dtype=dtype, rng=rng)
    X.data *= rng.permutation(np.sqrt(1 / np.arange(1, p + 1) + NOISE**2)).astype(dtype)[X.indices]
    return X


def true_variances(X, k, standardize=False):
    """Return the leading variances by two passes in float64, apart from eigenlens and its peers."""
    from scipy.linalg import eigvalsh
    from scipy.sparse.linalg import LinearOperator, eigsh

    n, p = X.shape
    if sparse.issparse(X):
        X = X.astype(np.float64)
        mean = X.mean(axis=0)
        operator = LinearOperator((p, p), lambda v: X.T @ (X @ v - mean @ v), dtype=np.float64)
        return np.sort(eigsh(operator, k, tol=1e-12, return_eigenvectors=False))[::-1] / (n - 1)
    A = np.array(X, dtype=np.float64)
    for _ in range(2):
        A -= A.mean(axis=0)
    if standardize:
        A /= A.std(axis=0, ddof=1)
    size = min(n, p)
    values = eigvalsh(A.T @ A if n >= p else A @ A.T, subset_by_index=(size - k, size - 1))
    return np.maximum(values[::-1], 0) / (n - 1)
