"""Decompose a covariance or Gram matrix that has been formed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eigenlens.engine.accuracy import EPSILON, ONE_PASS_NULL_UNITS, RELATIVE, allowed_error
from eigenlens.engine.solvers import costs
from eigenlens.engine.solvers.lanczos import Budget, Search, lanczos
from eigenlens.engine.solvers.problem import Eigenpairs, Problem
from eigenlens.engine.solvers.refine import refine
from eigenlens.engine.solvers.spaces import Space
from eigenlens.engine.storage.kinds import Array

# Rounding units lost in a tile's product. Two-valued columns are the worst case, since their
# errors all lean one way.
_PRODUCT_ROUNDING = 32
# Rounding units of λ₁ lost in the eigenvalue routine.
_EIGH_ROUNDING = 8
# A variance must be this many times its rounding error to be told from 0.
_DISTINCT = 100
# Residuals are measured on this many of the kept components, evenly spread.
_RESIDUAL_SAMPLE = 16


def solve_matrix(
    matrix: Array, epsilon: float, problem: Problem, space: Callable[[], Space] | None
) -> Eigenpairs | None:
    """Return the eigenpairs of a matrix whose products were rounded by `epsilon`.

    Weak ones are refined from the data behind `space`; without it, those lost in rounding are 0.
    None means that float32 products were not accurate enough.
    """
    values, vectors = _leading_pairs(matrix, problem) or _all_pairs(matrix, problem)
    count = min(problem.count(values), problem.scaling.rank)
    narrow = epsilon > EPSILON[np.float64]
    # The products' rounding follows the variances of the columns that a component draws on.
    floor = (_PRODUCT_ROUNDING * epsilon + _EIGH_ROUNDING * EPSILON[np.float64]) * values[0]
    trusted = count == 0 or floor <= RELATIVE[np.float64] * values[count - 1]

    if space is None:
        values[values < ONE_PASS_NULL_UNITS * epsilon * values[0]] = 0
    elif narrow:
        kept = values[:count]
        errors = _PRODUCT_ROUNDING * epsilon * (vectors[:count] ** 2 @ matrix.diagonal())
        errors += _EIGH_ROUNDING * EPSILON[np.float64] * values[0]
        allowed = np.minimum(allowed_error(kept, values[0], problem.dtype), kept / _DISTINCT)
        if (errors > allowed).any():
            return None
    elif trusted:
        if values[-1] < floor:
            values[values < floor] = 0
    else:
        if len(values) < problem.scaling.rank:
            values, vectors = _all_pairs(matrix, problem)
        strong = int(np.count_nonzero(floor <= RELATIVE[np.float64] * values))
        values, vectors = refine(space(), values, vectors, strong)

    sample = slice(0, max(count, 1), 1 + count // _RESIDUAL_SAMPLE)
    misses = (vectors[sample] @ matrix - values[sample, None] * vectors[sample]) / values[0]
    return Eigenpairs(values, vectors, float((misses * misses).sum(axis=1).max()) ** 0.5)


def _all_pairs(matrix: Array, problem: Problem) -> tuple[Array, Array]:
    """Return every eigenpair but those of empty rows and columns, which are exactly null."""
    diagonal = matrix.diagonal()
    if diagonal.all():
        values, columns = np.linalg.eigh(matrix)
        vectors = columns.T
    else:
        used = np.flatnonzero(diagonal)
        values, columns = np.linalg.eigh(matrix[np.ix_(used, used)])
        vectors = np.zeros((len(used), len(matrix)))
        vectors[:, used] = columns.T
    order = (-values).argsort(kind="stable")
    return values[order], vectors[order]


def _leading_pairs(matrix: Array, problem: Problem) -> tuple[Array, Array] | None:
    """Return only the wanted eigenpairs, if Lanczos finds them sooner than LAPACK finds all."""
    size, keep = len(matrix), problem.settings.keep
    if keep is None or problem.settings.full_spectrum or costs.eigh_cost(size) < 20 * costs.STEP:
        return None
    count = costs.expected_count(keep)
    product_cost = partial(costs.matrix_product_cost, size)
    cost, width = costs.best_width(size, count, product_cost)
    if cost > costs.eigh_cost(size):
        return None
    # The largest variance is brought near 1, so that squared residuals cannot overflow.
    unit = matrix.diagonal().max()
    search = Search(
        multiply=lambda rows: rows @ matrix / unit,
        size=size,
        precision=np.float64,
        wanted=lambda values: problem.needed(values * unit),
        # Steps are cheap here, so the vectors are made as exact as LAPACK's.
        tolerance=lambda values: np.full(len(values), 100 * EPSILON[np.float64] * values[0]),
        locked=np.empty((0, size)),
        at_least=count,
    )
    found = lanczos(search, width, Budget(costs.eigh_cost(size), product_cost))
    return None if found is None else (found[0] * unit, found[1])
