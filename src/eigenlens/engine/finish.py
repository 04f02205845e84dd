"""The one step that owns null components, truncation and signs, for every solver."""

import numpy as np

from eigenlens.engine.accuracy import EPSILON, NULL_SHARE
from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.solvers.basis import orthonormalise
from eigenlens.engine.solvers.problem import Eigenpairs, Problem
from eigenlens.engine.solvers.spaces import Space
from eigenlens.engine.storage.kinds import Array, Precision

# Entries this close to a component's largest tie with it: about the error of a separated vector.
_TIE: dict[Precision, float] = {np.float32: 1e-4, np.float64: 1e-7}
# Storing exactly dependent columns in float32 leaves them this many rounding units of spread.
_STORAGE_ROUNDING = 8


def finish(
    pairs: Eigenpairs,
    problem: Problem,
    solver: str,
    reason: str,
    space: Space | None = None,
    covariance: Array | None = None,
) -> Decomposition:
    """Turn a solver's eigenpairs, which are of `space` if one is given, into the decomposition."""
    scaling, settings = problem.scaling, problem.settings
    values = pairs.values
    if values[-1] <= NULL_SHARE * values[0]:
        values = np.where(values > NULL_SHARE * values[0], values, 0.0)
    spectrum = problem.spectrum(values)
    count = problem.count(values)
    real = int(np.count_nonzero(spectrum[:count]))
    components = pairs.vectors[:real]
    if space is not None and real:
        components = space.components(spectrum[:real], components)
    if problem.dtype is np.float32 and real:
        spreads = components**2 @ scaling.variances
        rounding = (_STORAGE_ROUNDING * EPSILON[np.float32]) ** 2 * spreads
        if (distinct := np.flatnonzero(spectrum[:real] > rounding)[-1] + 1) < real:
            real, components = distinct, components[:distinct]
            spectrum[real:] = 0
            count = problem.count(spectrum)

    if not real:
        components = np.empty((0, len(scaling.mean)))
    elif np.count_nonzero(scaling.variances) < len(scaling.variances):
        components = _without_constants(components, scaling.variances == 0)
    if real < count:
        components = _with_null_components(components, count, scaling.variances == 0)
    return Decomposition(
        mean=scaling.mean,
        scale=scaling.scale,
        components=_with_signs(components[:count], _TIE[problem.dtype]),
        variances=spectrum[:count],
        spectrum=spectrum,
        column_variances=scaling.variances,
        n_samples=scaling.n_samples,
        n_rows=scaling.n_rows,
        ddof=settings.ddof,
        centered=settings.center,
        solver=solver,
        reason=reason,
        residual=pairs.residual,
        covariance=covariance,
        unevenness=scaling.unevenness,
    )


def _without_constants(components: Array, constant: Array) -> Array:
    """A very weak component can stray far enough into constant columns to change its length."""
    cleared: Array = components * ~constant
    strayed = np.abs(components[:, constant]).max() ** 2 > EPSILON[np.float64]
    return orthonormalise(cleared) if strayed else cleared


def _with_null_components(components: Array, count: int, constant: Array) -> Array:
    """Complete the basis in a way that does not depend on the solver: constant columns last."""
    real, width = components.shape
    mixed = min(count, width - int(constant.sum())) - real
    parts = [components]
    if mixed:
        noise = np.random.default_rng(0).standard_normal((mixed, width)) * ~constant
        parts.append(orthonormalise(noise, against=components))
    columns = np.flatnonzero(constant)[: count - real - mixed]
    return np.concatenate([*parts, np.arange(width) == columns[:, None]])


def _with_signs(components: Array, tie: float) -> Array:
    """Make each row's largest entry positive, or the first of those that tie for largest."""
    sizes = np.abs(components)
    first = (sizes >= np.maximum.reduce(sizes, axis=1, keepdims=True) * (1 - tie)).argmax(axis=1)
    signs = np.sign(components[np.arange(len(first)), first, None])
    signed: Array = np.multiply(components, signs, order="C")
    return signed
