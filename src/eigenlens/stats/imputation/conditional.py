"""The normal distribution of a row's missing cells, given its observed ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array

# Cells in the small matrices of one group of rows: with its temporaries, it stays in cache.
_GROUP_CELLS = 2**17


class Group(NamedTuple):
    """Rows that lack the same number of cells, m, so that their systems are solved together."""

    rows: NDArray[np.intp]
    patterns: NDArray[np.intp]  # The distinct sets of missing columns, m in each.
    pattern_of_row: NDArray[np.intp]


def group_rows(missing: NDArray[np.bool_], rank: int | None = None) -> Iterator[Group]:
    """Group the rows that have gaps. Each will need m × m cells, or (m + rank) × rank."""
    counts = np.count_nonzero(missing, axis=1)
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    for count in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
        members = np.flatnonzero(counts == count)
        cells = count**2 if rank is None else (count + rank) * rank + 1
        size = max(_GROUP_CELLS // cells, 1)
        for start in range(0, len(members), size):
            rows = members[start : start + size]
            _, first, inverse = np.unique(keys[rows], return_index=True, return_inverse=True)
            columns = np.flatnonzero(missing[rows[first]]) % missing.shape[1]
            yield Group(rows, columns.reshape(-1, count), inverse)


def precision_of(covariance: Array, ridge: Array) -> Array:
    """Return the inverse of covariance + diag(ridge), even if rounding has made it indefinite."""
    values, vectors = np.linalg.eigh(covariance + np.diag(ridge))
    root = vectors / np.sqrt(np.maximum(values, ridge.min()))
    precision: Array = root @ root.T
    return precision


def fill_by_precision(rows: Array, groups: list[Group], precision: Array) -> list[Array]:
    """Write expected values into centred rows, whose gaps hold 0.

    With P the precision and M the gaps, they have covariance inv(P[M, M]) and mean
    -inv(P[M, M]) (P x)[M]. Returns those covariances, for each group and pattern.
    """
    pulls = rows @ precision
    covariances = []
    for members, patterns, pattern_of_row in groups:
        covariance = np.linalg.inv(precision[patterns[:, :, None], patterns[:, None, :]])
        cells = members[:, None], patterns[pattern_of_row]
        rows[cells] = -np.einsum("nij,nj->ni", covariance[pattern_of_row], pulls[cells])
        covariances.append(covariance)
    return covariances


def infer_factors(
    rows: Array,
    missing: NDArray[np.bool_],
    factors: Array,
    noise: float = 1.0,
) -> tuple[Array, Array]:
    """Return the mean and covariance of each row's z, where row = factors @ z + noise.

    The rows are centred, and their gaps hold 0. `noise` is a variance.
    """
    rank = factors.shape[1]
    information = noise * np.eye(rank) + factors.T @ factors
    inverses = np.tile(np.linalg.inv(information), (len(rows), 1, 1))
    for members, patterns, pattern_of_row in group_rows(missing, rank):
        lost = factors.take(patterns, axis=0)
        inverses[members] = np.linalg.inv(information - lost.mT @ lost)[pattern_of_row]
    return np.einsum("nij,nj->ni", inverses, rows @ factors), noise * inverses
