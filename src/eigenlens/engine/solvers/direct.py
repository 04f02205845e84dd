"""Decompose a covariance or Gram matrix that has been formed."""

from collections.abc import Callable

import numpy as np

from eigenlens.engine.accuracy import EPSILON, ONE_PASS_NULL_UNITS, RELATIVE, allowed_error
from eigenlens.engine.solvers.problem import Eigenpairs, Problem
from eigenlens.engine.solvers.refine import refine
from eigenlens.engine.solvers.spaces import Space
from eigenlens.engine.solvers.symmetric import all_pairs, in_order, leading_pairs
from eigenlens.engine.storage.kinds import Array

# Rounding units lost in a tile's product. Two-valued columns are the worst case, since their
# errors all lean one way.
_PRODUCT_ROUNDING = 32
# Rounding units of λ₁ lost in the eigenvalue routine.
_EIGH_ROUNDING = 8
# Lanczos leaves residuals of up to this many times the rounding of the matrix.
_VECTOR_ERROR = 4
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
    values, vectors = leading_pairs(matrix, problem)
    count = min(problem.count(values), problem.scaling.rank)
    narrow = epsilon > EPSILON[np.float64]
    floor = (_PRODUCT_ROUNDING + _EIGH_ROUNDING) * EPSILON[np.float64] * float(values[0])

    if space is None:
        lost = values < ONE_PASS_NULL_UNITS * EPSILON[np.float64] * values[0]
        if narrow:
            lost |= values < _product_errors(matrix, epsilon, vectors)
        values, vectors = in_order(np.where(lost, 0.0, values), vectors)
    elif narrow:
        kept = values[:count]
        allowed = np.minimum(allowed_error(kept, values[0], problem.dtype), kept / _DISTINCT)
        if (_product_errors(matrix, epsilon, vectors[:count]) + floor > allowed).any():
            return None
    elif count and floor > RELATIVE[np.float64] * values[count - 1]:
        values, vectors = _refined(matrix, values, vectors, count, floor, space())
    elif values[-1] < floor:
        values[values < floor] = 0

    sample = slice(0, count or 1, 1 + count // _RESIDUAL_SAMPLE)
    sampled = vectors[sample]
    misses = (sampled.dot(matrix) - values[sample, None] * sampled) / values[0]
    return Eigenpairs(values, vectors, max(np.vecdot(misses, misses).tolist()) ** 0.5)


def _product_errors(matrix: Array, epsilon: float, vectors: Array) -> Array:
    """The products' rounding follows the variances of the columns that a component draws on."""
    errors: Array = _PRODUCT_ROUNDING * epsilon * (vectors**2 @ matrix.diagonal())
    return errors


def _refined(
    matrix: Array, values: Array, vectors: Array, count: int, floor: float, space: Space
) -> tuple[Array, Array]:
    """Refine the first `count` pairs, along with any that rounding may have mixed into them."""
    # A perturbation δ moves a measured variance by δ² / gap, for each pair that is left out.
    last, error = max(values[count - 1], floor), _VECTOR_ERROR * floor
    apart = last - error * (2 + error / (RELATIVE[np.float64] * last))
    if values[-1] >= apart and len(values) < len(matrix):
        values, vectors = all_pairs(matrix)
    mixed = max(int(np.count_nonzero(values >= apart)), count)
    strong = int(np.count_nonzero(floor <= RELATIVE[np.float64] * values))
    values[:mixed], vectors[:mixed] = refine(space, values[:mixed], vectors[:mixed], strong)
    values[mixed:] = np.where(values[mixed:] < floor, 0, values[mixed:])
    return values, vectors
