"""Block Lanczos with full reorthogonalisation and thick restarts, for any symmetric operator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenlens.engine.solvers.basis import cholesky_step, orthonormalise
from eigenlens.engine.solvers.costs import eigh_cost, lanczos_cost, orthogonalisation_cost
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


def lanczos(search: Search, width: int, budget: Budget) -> tuple[Array, Array, Array] | None:
    """Return converged values, vectors and residuals, or None if the budget runs out first."""
    while found := _iterate(search, width, budget):
        values = found[0]
        # A block of b vectors sees at most b copies of an eigenvalue, so b copies may hide more.
        # That does no harm to the last one wanted, which further copies would only equal.
        near = _CLUSTER_WIDTH * search.tolerance(values)
        spans = (
            values[: len(values) - width + 1] - values[width - 1 :]
            if len(values) > width
            else near[:0]
        )
        firsts = np.flatnonzero(spans <= near[: len(spans)])
        if not len(firsts) or values[firsts[0]] - values[-1] <= near[-1] / _CLUSTER_WIDTH:
            return found
        width = min(4 * width, len(values))
    return None


def _iterate(search: Search, width: int, budget: Budget) -> tuple[Array, Array, Array] | None:
    size, precision, fixed = search.size, search.precision, len(search.locked)
    random, epsilon = np.random.default_rng([size, fixed]), np.finfo(precision).eps
    room = size - fixed
    basis: Array = np.empty(
        (fixed + _capacity(search.expected, width, room, size), size), precision
    )
    basis[:fixed] = search.locked
    projected = np.zeros((len(basis) - fixed,) * 2)
    noise = random.standard_normal((min(width, room), size), dtype=precision)
    block = orthonormalise(noise, basis[:fixed])
    # Each step takes another window of this, which is as good as drawing afresh.
    noise = np.tile(noise * (epsilon * size**-0.5), 2)
    used = coupled = 0
    # An early test notices when a few huge eigenvalues hide the rest.
    untested, wanted = 0.0, 0

    for step in range(1, _MAX_STEPS + 1):
        start, used = used, used + len(block)
        basis[fixed + start : fixed + used] = block
        image: Array = search.multiply(block).astype(precision, copy=False)
        if fixed:
            image -= (image @ basis[:fixed].T) @ basis[:fixed]
        # The image lies along this block, the one before it, and the next: a three-term recurrence.
        recent = basis[fixed + coupled : fixed + used]
        coupling = image @ recent.T
        projected[start:used, coupled:used] = coupling
        image -= coupling @ recent
        coupled = start

        work = budget.product_cost(len(block)) + orthogonalisation_cost(size, used, len(block))
        budget.spent += work
        untested += work
        full = used + min(width, room - used) > len(projected)
        due = used >= min(2 * wanted, room // 2) + 3 * width
        due = due and untested >= _WORK_PER_TEST * eigh_cost(used)
        if full or due or used == room:
            untested = 0.0
            budget.spent += eigh_cost(used)
            values, mixes = np.linalg.eigh(projected[:used, :used])
            values, mixes = values[::-1], mixes.T[::-1]
            wanted = min(search.wanted(values), room)
            # Only the last block's image reaches outside the basis, so it holds every residual.
            last = mixes[:wanted, start:]
            outside = (image @ image.T).astype(float)
            residuals = np.sqrt(np.abs(((last @ outside) * last).sum(axis=1)))
            met = wanted <= used and (residuals <= search.tolerance(values)[:wanted]).all()
            if met or used == room:
                vectors = _mix(mixes[:wanted], basis[fixed : fixed + used])
                return values[:wanted], vectors.astype(float), residuals
        # A rule may turn out to want so many vectors that it is no use going on.
        foreseen = lanczos_cost(size, wanted, width, budget.product_cost(width))
        if max(budget.spent, foreseen * (wanted > search.expected + 2)) > budget.limit:
            return None

        # Where the image has no new direction, as with low rank, rounding-sized noise supplies one.
        image = image[: room - used] / (float(np.abs(coupling).max()) or 1.0)
        image += noise[: len(image), step % size :][:, :size]
        block = orthonormalise(cholesky_step(image)[0], basis[: fixed + used])
        if full:
            capacity = _capacity(wanted, width, room, size)
            if capacity >= used + len(block):
                basis = np.concatenate(
                    [basis, np.empty((capacity - len(projected), size), precision)]
                )
                projected = np.pad(projected, (0, capacity - len(projected)))
            else:
                kept = min((used + wanted) // 2, used - width)
                ritz = _mix(mixes[:kept], basis[fixed : fixed + used])
                basis[fixed : fixed + kept] = ritz
                projected[:] = 0
                projected[range(kept), range(kept)] = values[:kept]
                used, coupled = kept, 0
    return None


def _mix(mixes: Array, basis: Array) -> Array:
    mixed: Array = mixes.astype(basis.dtype) @ basis
    return mixed


def _capacity(wanted: int, width: int, room: int, size: int) -> int:
    """Return how many vectors the basis may hold: enough for most searches not to restart."""
    capacity = max(2 * wanted + 4 * width, min(6 * wanted + 32 * width, _BASIS_BYTES // (8 * size)))
    return room if capacity + width > room else capacity
