"""The independent answer, the accuracy contract, and data with a chosen spectrum."""

import numpy as np

SPECTRA = {
    "falling": lambda r: 1 / np.sqrt(np.arange(1, r + 1)),
    "flat": np.ones,
    "clustered": lambda r: np.repeat([3, 1, 0.2], -(-r // 3))[:r] * (1 + 1e-8 * np.arange(r)[::-1]),
    "graded": lambda r: 10.0 ** -np.minimum(1.1 * np.arange(r), 17),
    "low rank": lambda r: np.where(np.arange(r) < 3, 2.0 - np.arange(r) / 2, 0),
    "one giant": lambda r: np.r_[1e7, 1 / np.sqrt(np.arange(1, r))],
}


def with_spectrum(n, p, spectrum, seed=0):
    """Return centred n × p data whose standard deviations along its axes are `spectrum`."""
    rng, rank = np.random.default_rng(seed), min(n - 1, p)
    left = np.linalg.qr(np.c_[np.ones(n), rng.standard_normal((n, rank))])[0][:, 1:]
    right = np.linalg.qr(rng.standard_normal((p, rank)))[0]
    return left * SPECTRA[spectrum](rank) * np.sqrt(n - 1) @ right.T


def standardised(X, standardize=False, center=True, weights=None, ddof=1):
    """Return A with C = AᵀA, centred twice in extended precision."""
    A = np.asarray(X).astype(np.longdouble)
    w = np.ones(len(A)) if weights is None else np.asarray(weights, float)
    n = w.sum() if (w == w.round()).all() else w.sum() ** 2 / (w @ w)
    if center:
        A = A - A[w.argmax()]
        for _ in range(2):
            A = A - w @ A / w.astype(np.longdouble).sum()
    A = A * np.sqrt(w / w.sum() * n / (n - ddof))[:, None]
    if standardize:
        lengths = np.sqrt((A * A).sum(axis=0))
        A = A / np.where(lengths > 0, lengths, 1)
    return A.astype(float)


def assert_contract(X, variances, components, **options):
    """Check every kept variance and component against the accuracy contract."""
    A, X = standardised(X, **options), np.asarray(X)
    narrow = X.dtype.kind == "f" and X.itemsize <= 4
    eps = float(np.finfo(np.float32 if narrow else np.float64).eps)
    relative, residual, floor = (1e-5, 1e-4, 100) if narrow else (1e-9, 1e-8, 1000)
    variances, components = np.asarray(variances, float), np.asarray(components, float)
    exact = np.linalg.svd(A, compute_uv=False)[: len(variances)]

    assert (variances >= 0).all()
    assert (np.diff(variances) <= 0).all()
    allowed = relative * exact + 100 * eps * exact[0]
    assert (np.abs(np.sqrt(variances) - exact) / allowed).max() <= 1
    misses = np.linalg.norm(components @ A.T @ A - variances[:, None] * components, axis=1)
    assert (misses / (residual * exact**2 + floor * eps * exact[0] ** 2)).max() <= 1
    np.testing.assert_allclose(components @ components.T, np.eye(len(variances)), atol=200 * eps)
