"""What each step costs, counted in the operations that a large float64 BLAS product would do.

The constants were fitted to timings on a two-core AVX-512 machine that does 200 such operations
in a nanosecond. Only their ratios matter, and a poor estimate costs time, never accuracy.
"""

from collections.abc import Callable
from functools import partial
from math import ceil

from eigenlens.engine.storage.sparse import SPARSE_PAIR_COST

#: Reading a cell from memory, centring it and summing it.
READ = 60
#: A pass over the columns of dense data takes this much longer than one over its rows.
ACROSS_ROWS = 1.35
#: The Python calls around one Lanczos step, about 100 µs.
STEP = 2e7
#: Tall data with no more columns than this is cheapest by its covariance, whatever is kept.
ALWAYS_DIRECT = 256
#: Up to this n²p, the SVD of wide data takes less time than the Python calls of other solvers.
TINY_SVD = 150_000
#: A smaller matrix has all its eigenpairs found as quickly as a few.
SMALLEST_SUBSET = 48


def eigh_cost(size: float, count: int | None = None) -> float:
    """LAPACK's eigenpairs of a symmetric matrix: all, or the first `count` if that is cheaper."""
    share = 1 if count is None else min(1, 0.35 + 4 * count / max(size, 1))
    return share * (7 * size**3 + 6000 * size**2)


def symmetric_cost(long: float, short: float, density: float | None, narrow: bool) -> float:
    """The short × short product of a matrix with itself, in float32 if `narrow`."""
    cost = long * short * (short * (0.5 if narrow else 1) + READ)
    if density is not None:
        cost = min(cost + READ * long * short, SPARSE_PAIR_COST * long * (density * short) ** 2)
    return cost + 10 * READ * short**2


def image_cost(cells: float, density: float | None, narrow: bool, width: int) -> float:
    """Multiplying `width` vectors by a matrix and then by its transpose."""
    if density is not None:
        return STEP / 2 + cells * density * (140 + width * (14 if narrow else 25))
    return STEP / 2 + cells * (38 + 3 * width) * (0.6 if narrow else 1)


def orthogonalisation_cost(size: int, used: float, width: int) -> float:
    """One Lanczos step's work on its basis."""
    return STEP + size * (used + 20 * width) * (40 + 6 * width)


def lanczos_steps(count: int, width: int) -> int:
    """The steps that usually find `count` eigenpairs of a slowly falling spectrum."""
    return ceil(6 + (20 + 3.3 * count) / width)


def lanczos_cost(size: int, count: int, width: int, product_cost: float) -> float:
    steps = lanczos_steps(count, width)
    basis = steps * width
    step = product_cost + orthogonalisation_cost(size, basis / 2, width)
    return steps * step + 3 * eigh_cost(basis)


def best_width(size: int, count: int, product_cost: Callable[[int], float]) -> tuple[float, int]:
    """Return the cost of the cheapest Lanczos search, and its block width."""
    return min(
        (lanczos_cost(size, count, width, product_cost(width)), width)
        for width in (4, 8, 12, 16, 32)
    )


def matrix_product_cost(size: int, width: int) -> float:
    """Multiplying `width` vectors by a symmetric matrix that has been formed."""
    return size**2 * (30 + 2 * width)


def matrix_search(size: int, count: int) -> tuple[float, int]:
    """Return the cost and block width of a search in a formed matrix, to full precision."""
    cost, width = best_width(size, count, partial(matrix_product_cost, size))
    return 1.6 * cost, width


def expected_count(keep: object) -> int:
    """Return how many components to plan for. A rule's choice is not known beforehand."""
    return max(keep, 1) if isinstance(keep, int) else 20
