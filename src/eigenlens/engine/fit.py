"""From a source to its decomposition: choose a solver, run it, and hand over if it falls short."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.finish import finish
from eigenlens.engine.moments import Moments, gather_moments
from eigenlens.engine.scaling import RangeError, in_range, too_few_rows
from eigenlens.engine.settings import Settings, SolverName
from eigenlens.engine.solvers.choice import (
    Choice,
    Shape,
    choose,
    krylov_on_rows,
    matrix_bytes,
    pass_cost,
)
from eigenlens.engine.solvers.direct import solve_matrix
from eigenlens.engine.solvers.krylov import OutOfBudget, solve_krylov
from eigenlens.engine.solvers.lanczos import Budget
from eigenlens.engine.solvers.problem import FEWER, Problem, pose
from eigenlens.engine.solvers.spaces import ColumnSpace, RowSpace, Space
from eigenlens.engine.solvers.svd import solve_svd
from eigenlens.engine.sources.array import ArraySource
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, LazyRows, Precision, dense, is_on_device
from eigenlens.engine.threads import single_threaded_blas
from eigenlens.errors import InputError
from eigenlens.memory import fits_in_memory, require_memory

# With no more columns than this, the covariance is cheap enough to form without counting rows.
_FEW_COLUMNS = 1024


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
    width, moments = source.n_columns, None
    if source.n_rows is not None and source.n_rows < 2:
        raise too_few_rows(source.n_rows)
    if source.n_rows is None and (width > _FEW_COLUMNS or settings.solver != "auto"):
        if (whole := source.in_memory(max_rows=width)) is not None:
            source = ArraySource(whole)
        elif settings.solver != "covariance" and not (
            settings.full_spectrum and fits_in_memory(matrix_bytes(width))
        ):
            moments = gather_moments(source, full=False)
    shape = _shape(source, moments)
    choice = choose(shape, settings, fits_in_memory)
    if choice.solver != "covariance":
        moments = moments or gather_moments(source, full=False)
        problem = pose(moments, settings, source.dtype)
        narrow = shape.narrow and source.dtype is np.float32 and in_range(moments, np.float32)
        precisions = _precisions(narrow and _unweighted(moments), settings)
        if choice.solver == "krylov":
            try:
                return _by_krylov(source, problem, precisions, shape, choice), None
            except OutOfBudget:
                choice = _handed_over(choice)
        if choice.solver == "gram":
            return _by_gram(source, problem, precisions, choice.reason), None
        if choice.solver == "svd":
            cells = min(shape.n_rows, 4 * width) * width
            require_memory(32 * cells, "The SVD", 'Use svd_solver="auto".')
            return finish(solve_svd(source, problem.scaling), problem, "svd", choice.reason), None
    return _by_covariance(source, settings, choice.reason)


def _by_covariance(
    source: Source, settings: Settings, reason: str
) -> tuple[Decomposition, Moments]:
    width = source.n_columns
    require_memory(matrix_bytes(width), "The covariance matrix", FEWER)
    for precision in _precisions(source.dtype is np.float32, settings):
        moments = gather_moments(source, precision)
        if precision is np.float32 and not in_range(moments, precision):
            continue
        problem = pose(moments, settings, source.dtype)
        covariance = problem.scaling.covariance(moments, settings)
        space = partial(ColumnSpace, source, problem.scaling)
        if pairs := solve_matrix(covariance, moments.epsilon, problem, space):
            break
    assert pairs is not None
    return finish(pairs, problem, "covariance", reason, covariance=covariance), moments


def _by_gram(
    source: Source, problem: Problem, precisions: list[Precision], reason: str
) -> Decomposition:
    for precision in precisions:
        space = _row_space(source, problem, precision)
        require_memory(matrix_bytes(space.size), "The Gram matrix", 'Use svd_solver="auto".')
        if pairs := solve_matrix(
            space.matrix(), EPSILON[precision], problem, partial(_same, space)
        ):
            break
    assert pairs is not None
    return finish(pairs, problem, "gram", reason, space)


def _same(space: Space) -> Space:
    return space


def _by_krylov(
    source: Source, problem: Problem, precisions: list[Precision], shape: Shape, choice: Choice
) -> Decomposition:
    """Try the quickest products first, and end with exact centring and staged searches."""
    budget = Budget(choice.budget, partial(pass_cost, shape))
    for precision, staged in [(precisions[0], False), (np.float64, True)]:
        space: Space
        if krylov_on_rows(shape):
            space = _row_space(source, problem, precision)
        else:
            space = ColumnSpace(source, problem.scaling, precision, exact=staged)
        # BLAS's idle threads spin for a while, which would take cores from the next pass.
        with single_threaded_blas() if shape.in_memory else nullcontext():
            pairs = solve_krylov(space, problem, budget, staged)
        if pairs:
            break
    assert pairs is not None
    return finish(pairs, problem, "krylov", choice.reason, space)


def _handed_over(choice: Choice) -> Choice:
    fallback: SolverName | None = choice.fallback
    if fallback is None:
        raise InputError(
            f"The Krylov solver did not converge, and no other fits in memory.\n{FEWER}"
        )
    return Choice(fallback, "Krylov had not converged by the time that this solver takes")


def _row_space(source: Source, problem: Problem, precision: Precision) -> RowSpace:
    assert isinstance(source, ArraySource)
    return RowSpace(source.whole, problem.scaling, problem.settings.center, precision)


def _shape(source: Source, moments: Moments | None) -> Shape:
    n_rows = source.n_rows if moments is None else moments.n_rows
    in_memory, narrow = False, source.dtype is np.float32
    if isinstance(source, ArraySource):
        values = source.whole.values
        in_memory = not (isinstance(values, LazyRows) or is_on_device(values))
    # An uncounted source is taken to be tall.
    n_rows = 100 * source.n_columns if n_rows is None else n_rows
    return Shape(n_rows, source.n_columns, source.density, narrow, in_memory, source.fetch_cost)


def _precisions(narrow: bool, settings: Settings) -> list[Precision]:
    """Return the precisions to try in turn. Discarded eigenvalues are not checked in float32."""
    return [np.float32, np.float64] if narrow and not settings.full_spectrum else [np.float64]


def _unweighted(moments: Moments) -> bool:
    return moments.weight == moments.square_weight == moments.n_rows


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
