"""Choose the solver from the data's shape and storage, and say why."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

from eigenlens.engine.settings import Settings, SolverName
from eigenlens.engine.solvers import costs

#: Up to this size, the whole spectrum takes seconds, so it is found whenever it is asked for.
FULL_SPECTRUM_SIZE = 5000
# Krylov's estimate is for a typical spectrum, and a direct solver's is certain, so it needs a lead.
_KRYLOV_LEAD = 1.15
# Once started, it may run over a little, since by then it is usually close to converging.
_KRYLOV_PATIENCE = 1.5
# A direct solver holds its matrix, a scaled copy, the eigenvectors and LAPACK's workspace.
_MATRIX_COPIES = 5


class Shape(NamedTuple):
    """What the choice depends on."""

    n_rows: int
    n_columns: int
    density: float | None  #: None for dense data.
    narrow: bool  #: Whether products can be taken in float32.
    in_memory: bool
    fetch_cost: float
    as_it_lies: bool = True  #: Whether Krylov can multiply dense data without converting it.


class Choice(NamedTuple):
    solver: SolverName
    reason: str
    fallback: SolverName | None = None  #: The direct solver that Krylov hands over to,
    budget: float = inf  #: once it has spent this much.


def matrix_bytes(size: int) -> int:
    """Return the memory that decomposing a size × size matrix takes."""
    return 8 * _MATRIX_COPIES * size**2


def pass_cost(shape: Shape, width: int) -> float:
    """Return the cost of one Krylov pass over the data with `width` vectors."""
    cells = shape.n_rows * shape.n_columns
    fetching = cells * (shape.density or 1) * shape.fetch_cost
    if not (shape.density or shape.as_it_lies):
        fetching += cells * costs.READ * (0.6 if shape.narrow else 1)
    products = costs.image_cost(cells, shape.density, shape.narrow, width)
    across = krylov_on_rows(shape) and not shape.density
    return fetching + products * (costs.ACROSS_ROWS if across else 1)


def krylov_on_rows(shape: Shape) -> bool:
    """Return whether Krylov should search among rows, where its basis is much shorter."""
    # Dense passes are slower that way, so the basis must be shorter still.
    return shape.in_memory and (2 if shape.density else 8) * shape.n_rows < shape.n_columns


def choose(shape: Shape, settings: Settings, fits: Callable[[float], bool]) -> Choice:
    """Return the solver that should be quickest among those whose memory `fits`."""
    n, p, keep = shape.n_rows, shape.n_columns, settings.keep
    if settings.solver in ("covariance", "svd") or (settings.solver == "gram" and shape.in_memory):
        return Choice(settings.solver, "it was asked for")
    if settings.solver == "auto" and p <= min(n, costs.ALWAYS_DIRECT):
        return Choice("covariance", f"{p} columns make a small matrix, formed in one pass")

    if settings.solver == "auto" and n < p and n * n * p <= costs.TINY_SVD and not shape.density:
        return Choice("svd", "wide data this small is decomposed as it stands")

    count = min(n, p) if keep is None else min(costs.expected_count(keep), n, p)
    direct: dict[SolverName, float] = {}
    if fits(matrix_bytes(p)):
        direct["covariance"] = _direct_cost(shape, n, p, count, settings)
    if shape.in_memory and n < p and fits(matrix_bytes(n)):
        # Gram also reads the data for its means, and again to turn its vectors into components.
        passes = (
            2 * pass_cost(shape._replace(as_it_lies=False), count) + 3 * p * count**2 + costs.STEP
        )
        centring = 20 * costs.READ * n**2
        direct["gram"] = _direct_cost(shape, p, n, count, settings) + passes + centring
    if not direct:
        return Choice("krylov", f"a matrix of {p:,} × {p:,} does not fit in memory")

    best = min(direct, key=direct.__getitem__)
    if settings.solver == "krylov":
        return Choice("krylov", "it was asked for", best, max(direct[best], 2500 * costs.STEP))
    size = n if krylov_on_rows(shape) else p
    krylov = costs.best_width(size, count, partial(pass_cost, shape))[0] + pass_cost(shape, 1)
    whole = settings.full_spectrum and (n if best == "gram" else p) <= FULL_SPECTRUM_SIZE
    if not whole and krylov * _KRYLOV_LEAD < direct[best]:
        reason = f"it should take {krylov / direct[best]:.0%} of the {best} solver's time"
        return Choice("krylov", reason, best, _KRYLOV_PATIENCE * direct[best])
    side = f"{n:,} rows" if best == "gram" else f"{p:,} columns"
    return Choice(best, f"decomposing the matrix of {side} should be quickest")


def _direct_cost(shape: Shape, long: int, short: int, count: int, settings: Settings) -> float:
    forming = costs.symmetric_cost(long, short, shape.density, shape.narrow)
    fetching = long * short * (shape.density or 1) * shape.fetch_cost
    solving = costs.eigh_cost(short)
    if not settings.full_spectrum:
        solving = min(costs.eigh_cost(short, count), costs.matrix_search(short, count)[0])
    return forming + fetching + solving
