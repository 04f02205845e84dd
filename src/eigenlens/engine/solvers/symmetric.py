"""The leading eigenpairs of a symmetric matrix in memory, by the quickest of three routes."""

from functools import partial

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.solvers import costs
from eigenlens.engine.solvers.lanczos import Budget, Search, lanczos
from eigenlens.engine.solvers.problem import Problem
from eigenlens.engine.storage.kinds import Array
from eigenlens.engine.threads import single_threaded_blas


def leading_pairs(matrix: Array, problem: Problem) -> tuple[Array, Array]:
    """Return the eigenpairs that `problem` needs and one more, largest first, vectors as rows."""
    size, keep = len(matrix), problem.settings.keep
    if keep is None or problem.settings.full_spectrum or size < costs.SMALLEST_SUBSET:
        return all_pairs(matrix)
    count = costs.expected_count(keep) + 1
    lapack = costs.eigh_cost(size, count if isinstance(keep, int) else None)
    searching, width = costs.matrix_search(size, count)
    if searching < lapack and (found := _by_lanczos(matrix, problem, width, lapack)):
        return found
    if lapack < costs.eigh_cost(size):
        from scipy.linalg import eigh

        # SciPy's BLAS has threads of its own, which would go on spinning against NumPy's.
        with single_threaded_blas():
            values, columns = eigh(matrix, subset_by_index=(size - count, size - 1))
        # LAPACK's bisection can return too few of a tight cluster.
        if len(values) == count:
            return in_order(values, columns.T)
    return all_pairs(matrix)


def all_pairs(matrix: Array) -> tuple[Array, Array]:
    """Return every eigenpair, largest first, with vectors as rows."""
    values, columns = np.linalg.eigh(matrix)
    return in_order(values, columns.T)


def in_order(values: Array, vectors: Array) -> tuple[Array, Array]:
    """Return the pairs with the largest value first."""
    order = values.argsort()[::-1]
    return values[order], vectors.take(order, axis=0)


def _by_lanczos(
    matrix: Array, problem: Problem, width: int, budget: float
) -> tuple[Array, Array] | None:
    size = len(matrix)
    # The largest variance is brought near 1, so that squared residuals cannot overflow.
    unit = matrix.diagonal().max()
    search = Search(
        multiply=lambda rows: rows @ matrix / unit,
        size=size,
        precision=np.float64,
        wanted=lambda values: problem.count(values * unit) + 1,
        # Steps are cheap here, so the vectors are made as exact as LAPACK's.
        tolerance=lambda values: np.full(len(values), 100 * EPSILON[np.float64] * values[0]),
        locked=np.empty((0, size)),
        expected=costs.expected_count(problem.settings.keep),
    )
    # These products wait on memory, and woken threads would spin through the next pass.
    with single_threaded_blas():
        found = lanczos(search, width, Budget(budget, partial(costs.matrix_product_cost, size)))
    return None if found is None else (found.values * unit, found.vectors)
