"""Find a few eigenpairs from repeated passes over the data, without forming a matrix."""

import numpy as np

from eigenlens.engine.accuracy import EPSILON, NULL_SHARE, allowed_error
from eigenlens.engine.solvers import costs
from eigenlens.engine.solvers.lanczos import Budget, Search, lanczos
from eigenlens.engine.solvers.problem import Eigenpairs, Problem
from eigenlens.engine.solvers.refine import refine
from eigenlens.engine.solvers.spaces import Space
from eigenlens.engine.storage.kinds import Array, Precision

# One search resolves variances down to this share of its largest; its rounding hides the rest.
_REACH: dict[Precision, float] = {np.float32: 5e-4, np.float64: 1e-5}
# A scree plot needs some eigenvalues beyond the kept ones.
_SCREE_LENGTH = 10
# Mixtures with which float32 results are confirmed. A residual would have to cancel in them all.
_PROBES = 4
# Those who ask for this solver expect ARPACK's full precision, and get it within about 0.1 s.
_POLISHING_COST = 2e10


class OutOfBudget(Exception):
    """A direct solver would have been cheaper."""


def solve_krylov(space: Space, problem: Problem, budget: Budget, staged: bool) -> Eigenpairs | None:
    """Return converged eigenpairs, or None if some are too weak for one search to resolve.

    With `staged`, those are found by further searches, each clear of what the earlier ones found.
    """
    # Variances are measured in units of their total, so that float32 can square them.
    unit, rank = float(problem.scaling.variances.sum()), problem.scaling.rank
    precision = space.precision
    least = min(_SCREE_LENGTH, rank) if problem.settings.full_spectrum else 1
    keep = problem.settings.keep
    count = min(rank if keep is None else costs.expected_count(keep), rank)
    _, width = costs.best_width(space.size, count, budget.product_cost)
    values, vectors = np.empty(0), np.empty((0, space.size))
    strong, residual = 0, 0.0
    # Weak variances are measured after strong vectors are removed, so those must be exact.
    dtype = np.float64 if staged else problem.dtype

    def missing(estimates: Array) -> int:
        return max(problem.needed(np.concatenate([values, estimates]) * unit), least) - len(values)

    def largest(estimates: Array) -> float:
        return float(values[0] if len(values) else estimates[0])

    def wanted(estimates: Array) -> int:
        floor = max(_REACH[precision] * estimates[0], NULL_SHARE * largest(estimates))
        within_reach = int(np.count_nonzero(estimates > floor))
        needed = max(missing(estimates), 0)
        return needed if within_reach == len(estimates) else min(needed, within_reach)

    def tolerance(estimates: Array) -> Array:
        if problem.settings.solver == "krylov" and budget.spent < _POLISHING_COST:
            return np.full(len(estimates), 4 * EPSILON[precision] * estimates.max(initial=0))
        return allowed_error(estimates, largest(estimates), dtype)

    while not strong or missing(np.empty(0)) > 0:
        if strong and not staged:
            return None
        search = Search(
            multiply=lambda rows: space.multiply(rows) / unit,
            size=space.size,
            precision=precision,
            wanted=wanted,
            tolerance=tolerance,
            locked=vectors,
            expected=max(count - len(values), 1),
        )
        found = lanczos(search, width, budget)
        if found is None:
            raise OutOfBudget
        if not len(found.values):
            break
        values = np.concatenate([values, found.values])
        vectors = np.concatenate([vectors, found.vectors])
        strong, residual = strong or len(values), max(residual, found.residuals.max() / values[0])

    ended = missing(np.empty(0)) > 0
    values = values * unit
    if precision is np.float32 and not _confirmed(space, values, vectors):
        return None
    if len(values) > strong:
        values, vectors = refine(space, values, vectors, strong)
    return Eigenpairs(np.append(values, [0.0] * ended), vectors, float(residual))


def _confirmed(space: Space, values: Array, vectors: Array) -> bool:
    """Measure the residuals in float64: float32 sums of equal terms drift, unseen by the search."""
    allowed = allowed_error(values, values[0], np.float32)

    def passes(mixes: Array) -> bool:
        mixes = mixes / allowed
        misses = space.measure(mixes @ vectors)[0] - (mixes * values) @ vectors
        # The allowance is half of the contract's.
        return bool(np.linalg.norm(misses, axis=1).max() <= 2)

    # A few random mixtures usually show at once that all the residuals together are small enough.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(values)))
    return passes(signs) or passes(np.eye(len(values)))
