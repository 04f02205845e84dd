"""Passes over a table, and the count of what they find there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Block, Source, StreamSource
from eigenlens.errors import InputError
from eigenlens.tables import Batch, Table

#: Is told what is being done, and how much of that is done if this is known.
Progress = Callable[[str, float | None], None]


def silently(task: str, fraction: float | None) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Census:
    """How many rows and gaps a table has."""

    n_rows: int
    missing_cells: NDArray[np.int64]  #: In each column.
    n_incomplete: int = 0  #: Rows with a gap, the empty ones too.
    n_empty: int = 0  #: Rows with no measurement.
    checksum: int = 0  #: It does not depend on where the blocks were cut.

    @classmethod
    def of(cls, block: Block) -> Self:
        values = block.values
        n_rows, width = values.shape
        checksum = int(values.view(np.uint64).sum())
        gaps = np.isnan(values)
        if not gaps.any():
            return cls(n_rows, np.zeros(width, np.int64), checksum=checksum)
        by_row = np.count_nonzero(gaps, axis=1)
        incomplete, empty = np.count_nonzero(by_row), np.count_nonzero(by_row == width)
        return cls(n_rows, gaps.sum(axis=0), int(incomplete), int(empty), checksum)

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.n_rows + other.n_rows,
            self.missing_cells + other.missing_cells,
            self.n_incomplete + other.n_incomplete,
            self.n_empty + other.n_empty,
            (self.checksum + other.checksum) % 2**64,
        )


class Reader:
    """A table that is counted as it is read, and must be the same each time."""

    def __init__(self, table: Table, progress: Progress = silently) -> None:
        self.table, self.progress = table, progress
        self.census: Census | None = None

    def batches(self, task: str) -> Iterator[Batch]:
        """Make one pass."""
        census = Census(0, np.zeros(len(self.table.roles.measurements), np.int64))
        for batch in self.table.batches(partial(self.progress, task)):
            census = census.merge(Census.of(Block(batch.values)))
            yield batch
        before = self.census = self.census or census
        if (before.n_rows, before.checksum) != (census.n_rows, census.checksum):
            raise InputError(
                f"{self.table.name} has changed since it was first read.\nAnalyse it again."
            )
        self.progress(task, None)

    def source(self, task: str) -> Source:
        """Return the measurements, gaps and all, for the engine."""
        read = partial(blocks_of, partial(self.batches, task))
        return StreamSource(read, len(self.table.roles.measurements))


def blocks_of(read: Callable[[], Iterable[Batch]]) -> Iterator[Block]:
    """Strip batches of everything but their numbers."""
    return (Block(batch.values, batch.weights) for batch in read())
