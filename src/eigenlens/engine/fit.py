"""From a source to its decomposition: choose a solver, run it, and hand over if it falls short."""

from dataclasses import replace

import numpy as np

from eigenlens.engine import routes
from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.moments import Moments, gather_moments
from eigenlens.engine.scaling import RangeError, in_range, too_few_rows
from eigenlens.engine.settings import Settings
from eigenlens.engine.solvers.choice import (
    FULL_SPECTRUM_SIZE,
    Choice,
    Shape,
    choose,
)
from eigenlens.engine.solvers.krylov import OutOfBudget
from eigenlens.engine.solvers.problem import FEWER, pose
from eigenlens.engine.solvers.spaces import can_stay_as_it_lies
from eigenlens.engine.sources.array import ArraySource
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, Matrix, dense, is_on_device
from eigenlens.errors import InputError
from eigenlens.memory import fits_in_memory

# With no more columns than this, the covariance is cheap enough to form without counting rows.
_FEW_COLUMNS = 1024
# With no more cells than this, float32 products save less time than checking them takes.
_FEW_CELLS = 2**12


def decompose(source: Source, settings: Settings) -> Decomposition:
    """Return the principal components of `source`."""
    return decompose_with_moments(source, settings)[0]


def decompose_with_moments(
    source: Source, settings: Settings
) -> tuple[Decomposition, Moments | None]:
    """Return the principal components, and the full moments if the solver gathered them."""
    try:
        return _solve(source, settings)
    except RangeError:
        if not settings.standardize:
            raise
        return _in_safe_units(source, settings), None


def _solve(source: Source, settings: Settings) -> tuple[Decomposition, Moments | None]:
    source, moments = _counted(source, settings)
    values = source.whole.values if isinstance(source, ArraySource) else None
    shape = _shape(source, values, settings, moments)
    if shape.n_rows < 2:
        raise too_few_rows(shape.n_rows)
    choice = choose(shape, settings, fits_in_memory)
    if choice.solver == "covariance":
        return routes.by_covariance(source, settings, shape, choice.reason)

    # The other solvers need the means and scales first.
    moments = moments or gather_moments(source, full=False)
    problem = pose(moments, settings, source.dtype)
    unweighted = moments.weight == moments.square_weight == moments.n_rows
    shape = shape._replace(narrow=shape.narrow and unweighted and in_range(moments, np.float32))
    if choice.solver == "krylov" and not can_stay_as_it_lies(values, problem.scaling, source.dtype):
        shape = shape._replace(as_it_lies=False)
        choice = choose(shape, settings, fits_in_memory)
    if choice.solver == "krylov":
        try:
            return routes.by_krylov(source, problem, shape, choice), None
        except OutOfBudget:
            choice = _handed_over(choice)
    if choice.solver == "covariance":
        return routes.by_covariance(source, settings, shape, choice.reason)
    route = routes.by_gram if choice.solver == "gram" else routes.by_svd
    return route(source, problem, shape, choice.reason), None


def _counted(source: Source, settings: Settings) -> tuple[Source, Moments | None]:
    """Find how many rows a stream has, if the choice of solver depends on it.

    A wide stream is gathered into memory. A tall one is counted by the pass that finds its means.
    """
    width, solver = source.n_columns, settings.solver
    if source.n_rows is not None or (width <= _FEW_COLUMNS and solver == "auto"):
        return source, None
    if (whole := source.in_memory(max_rows=width)) is not None:
        return ArraySource(whole), None
    if solver == "covariance" or (settings.full_spectrum and width <= FULL_SPECTRUM_SIZE):
        return source, None
    return source, gather_moments(source, full=False)


def _shape(
    source: Source, values: Matrix | None, settings: Settings, moments: Moments | None
) -> Shape:
    n_rows, width = source.n_rows if moments is None else moments.n_rows, source.n_columns
    in_memory = isinstance(values, np.ndarray) or source.density is not None
    # A device multiplies in float64, and discarded eigenvalues are not checked in float32.
    narrow = source.dtype is np.float32 and not (settings.full_spectrum or is_on_device(values))
    # A source that was not worth counting is taken to be tall.
    n_rows = 100 * width if n_rows is None else n_rows
    narrow = narrow and n_rows * width > _FEW_CELLS
    return Shape(n_rows, width, source.density, narrow, in_memory, source.fetch_cost)


def _handed_over(choice: Choice) -> Choice:
    if choice.fallback is None:
        raise InputError(
            f"The Krylov solver did not converge, and no other fits in memory.\n{FEWER}"
        )
    return Choice(choice.fallback, "Krylov had not converged in the time that this solver takes")


def _in_safe_units(source: Source, settings: Settings) -> Decomposition:
    """Standardise columns whose squares overflow or vanish, after scaling each by a power of 2."""

    def largest(block: Block) -> Array:
        sizes: Array = np.abs(dense(block.values)).max(axis=0, initial=0)
        return sizes

    in_parts = source.through(lambda block: block)
    _, exponents = np.frexp(in_parts.reduce(largest, lambda a, b: np.maximum(a, b)))
    rescaled = source.through(
        lambda block: Block(np.ldexp(dense(block.values), -exponents), block.weights)
    )
    result, _ = _solve(rescaled, settings)
    assert result.scale is not None
    scale = np.where(result.constant, 1.0, np.ldexp(result.scale, exponents))
    return replace(result, mean=np.ldexp(result.mean, exponents), scale=scale)
