"""Block Lanczos with full reorthogonalisation and thick restarts, for any symmetric operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eigenlens.engine.solvers.costs import eigh_cost, lanczos_cost, orthogonalisation_cost
from eigenlens.engine.solvers.subspace import Subspace
from eigenlens.engine.storage.kinds import Array, Precision

# The basis restarts rather than outgrow this, as long as it holds twice the wanted vectors.
_BASIS_BYTES = 2**28
# Convergence is tested once the work since the last test is this many times a test's own.
_WORK_PER_TEST = 3
# Eigenvalues within this many tolerances of each other count as copies of one.
_CLUSTER_WIDTH = 10
# Far beyond any run seen to converge; it ends one that cannot.
_MAX_STEPS = 20_000


@dataclass
class Budget:
    """The work, in BLAS operations, beyond which another solver would have been cheaper."""

    limit: float
    product_cost: Callable[[int], float]  #: The cost of multiplying so many vectors.
    spent: float = 0.0


@dataclass(frozen=True)
class Search:
    """An operator on rows of length `size`, and the leading eigenpairs to find."""

    multiply: Callable[[Array], Array]
    size: int
    precision: Precision
    wanted: Callable[[Array], int]  #: How many pairs are needed, given estimates of the values.
    tolerance: Callable[[Array], Array]  #: The residual allowed for each value.
    locked: Array  #: Orthonormal rows that the search stays clear of.
    expected: int  #: How many pairs were planned for.


class Found(NamedTuple):
    values: Array
    vectors: Array
    residuals: Array


def lanczos(search: Search, width: int, budget: Budget) -> Found | None:
    """Return the wanted pairs once they have converged, or None if the budget runs out first."""
    while found := _converge(search, width, budget):
        if not _may_hide_copies(found.values, search.tolerance(found.values), width):
            return found
        width = min(4 * width, len(found.values))
    return None


def _converge(search: Search, width: int, budget: Budget) -> Found | None:
    capacity = _capacity(search, search.expected, width)
    space = Subspace(search.locked, width, capacity, search.precision)
    # Nothing is known to be wanted at first, so an early test notices a few huge eigenvalues.
    untested, wanted = 0.0, 0
    for _ in range(_MAX_STEPS):
        space.extend(search.multiply)
        used, exhausted = space.used, space.used == space.room
        work = budget.product_cost(width) + orthogonalisation_cost(search.size, used, width)
        budget.spent += work
        untested += work

        ready = used >= min(2 * wanted, space.room // 2) + 3 * width
        if exhausted or space.is_full or (ready and untested >= _WORK_PER_TEST * eigh_cost(used)):
            budget.spent += eigh_cost(used)
            values, mixes = space.estimates()
            untested, wanted = 0.0, min(search.wanted(values), space.room)
            residuals = space.residuals(mixes[:wanted])
            met = wanted <= used and (residuals <= search.tolerance(values)[:wanted]).all()
            if met or exhausted:
                return Found(
                    values[:wanted], space.vectors(mixes[:wanted]).astype(float), residuals
                )
        if budget.spent > budget.limit or _is_hopeless(search, wanted, width, budget):
            return None

        space.advance()
        if space.is_full:
            if (capacity := _capacity(search, wanted, width)) >= min(used + width, space.room):
                space.grow(capacity)
            else:
                kept = min((used + wanted) // 2, used - width)
                space.restart(values[:kept], mixes[:kept])
    return None


def _may_hide_copies(values: Array, tolerances: Array, width: int) -> bool:
    """A block of b vectors sees at most b copies of an eigenvalue, so b copies may hide more.

    That does no harm to the last value wanted, which further copies would only equal.
    """
    spans = values[:-width] - values[width - 1 : -1]
    repeated = spans <= _CLUSTER_WIDTH * tolerances[:-width]
    return bool((repeated & (values[:-width] - values[-1:] > tolerances[-1:])).any())


def _is_hopeless(search: Search, wanted: int, width: int, budget: Budget) -> bool:
    """A rule may turn out to want so many more pairs than expected that it is no use going on."""
    if wanted <= search.expected + 2:
        return False
    return lanczos_cost(search.size, wanted, width, budget.product_cost(width)) > budget.limit


def _capacity(search: Search, wanted: int, width: int) -> int:
    """Return how many vectors the basis may hold: enough for most searches not to restart."""
    room, affordable = search.size - len(search.locked), _BASIS_BYTES // (8 * search.size)
    capacity = max(2 * wanted + 4 * width, min(6 * wanted + 32 * width, affordable))
    return room if capacity + width > room else capacity
