"""Each solver's way from a source to its decomposition, in float32 first where that may do."""

from contextlib import nullcontext
from functools import partial

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.finish import finish
from eigenlens.engine.moments import Moments, gather_moments
from eigenlens.engine.scaling import in_range
from eigenlens.engine.settings import Settings
from eigenlens.engine.solvers.choice import (
    Choice,
    Shape,
    krylov_on_rows,
    matrix_bytes,
    pass_cost,
)
from eigenlens.engine.solvers.direct import solve_matrix
from eigenlens.engine.solvers.krylov import solve_krylov
from eigenlens.engine.solvers.lanczos import Budget
from eigenlens.engine.solvers.problem import FEWER, Problem, pose
from eigenlens.engine.solvers.spaces import ColumnSpace, RowSpace, Space
from eigenlens.engine.solvers.svd import solve_svd
from eigenlens.engine.sources.array import ArraySource
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.kinds import Precision
from eigenlens.engine.threads import single_threaded_blas, threads_for_matrix
from eigenlens.memory import require_memory

_ALWAYS_SOLVED = "The last attempt, in float64, always gives an answer."
_AUTO = 'Use svd_solver="auto".'


def by_covariance(
    source: Source, settings: Settings, shape: Shape, reason: str
) -> tuple[Decomposition, Moments]:
    require_memory(matrix_bytes(source.n_columns), "The covariance matrix", FEWER)
    for precision in _precisions(shape):
        moments = gather_moments(source, precision)
        if precision is np.float32 and not in_range(moments, precision):
            continue
        problem = pose(moments, settings, source.dtype)
        covariance = problem.scaling.covariance(moments, settings)
        space = partial(ColumnSpace, source, problem.scaling)
        with threads_for_matrix(source.n_columns):
            if pairs := solve_matrix(covariance, moments.epsilon, problem, space):
                return finish(pairs, problem, "covariance", reason, covariance=covariance), moments
    raise AssertionError(_ALWAYS_SOLVED)


def by_gram(source: Source, problem: Problem, shape: Shape, reason: str) -> Decomposition:
    require_memory(matrix_bytes(shape.n_rows), "The Gram matrix", _AUTO)
    for precision in _precisions(shape):
        space = _row_space(source, problem, precision, exact=False)
        gram = space.matrix()
        with threads_for_matrix(space.size):
            # The function is called, if at all, before the loop goes on.
            pairs = solve_matrix(gram, EPSILON[precision], problem, lambda: space)  # noqa: B023
        if pairs:
            return finish(pairs, problem, "gram", reason, space)
    raise AssertionError(_ALWAYS_SOLVED)


def by_krylov(source: Source, problem: Problem, shape: Shape, choice: Choice) -> Decomposition:
    """Try the quickest products first, and end with exact centring and staged searches."""
    budget = Budget(choice.budget, partial(pass_cost, shape))
    for precision, staged in [(_precisions(shape)[0], False), (np.float64, True)]:
        space: Space
        if krylov_on_rows(shape):
            space = _row_space(source, problem, precision, exact=staged)
        else:
            space = ColumnSpace(source, problem.scaling, precision, exact=staged)
        # BLAS's idle threads spin for a while, which would take cores from the next pass.
        with single_threaded_blas() if isinstance(source, ArraySource) else nullcontext():
            if pairs := solve_krylov(space, problem, budget, staged):
                return finish(pairs, problem, "krylov", choice.reason, space)
    raise AssertionError(_ALWAYS_SOLVED)


def by_svd(source: Source, problem: Problem, shape: Shape, reason: str) -> Decomposition:
    width = source.n_columns
    require_memory(32 * min(shape.n_rows, 4 * width) * width, "The SVD", _AUTO)
    return finish(solve_svd(source, problem.scaling), problem, "svd", reason)


def _precisions(shape: Shape) -> list[Precision]:
    return [np.float32, np.float64] if shape.narrow else [np.float64]


def _row_space(source: Source, problem: Problem, precision: Precision, exact: bool) -> RowSpace:
    assert isinstance(source, ArraySource)
    return RowSpace(source.whole, problem.scaling, problem.settings.center, precision, exact)
