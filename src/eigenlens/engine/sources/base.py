"""Row blocks that can be read again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Precision

S = TypeVar("S")
T = TypeVar("T")

#: Threads may together hold this many bytes, however small the data.
THREAD_BYTES = 80 * 2**20


class Source(ABC):
    """The rows of a table, wherever they are kept."""

    n_columns: int
    n_rows: int | None = None
    #: The precision of results: float32 for float32 and float16 input.
    dtype: Precision = np.float64
    #: The share of cells that are stored, for sparse input.
    density: float | None = None
    #: What fetching one cell costs, in BLAS operations, beyond reading it from memory.
    fetch_cost: float = 0.0

    @abstractmethod
    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        """Summarise each block and merge the summaries. A block may have no rows.

        `footprint` is the bytes that one call of `summarise` holds, which limits how many run
        at once.
        """

    @abstractmethod
    def through(self, function: Callable[[Block], Block]) -> "Source":
        """Return a source whose blocks pass through `function` whenever they are read."""

    def in_memory(self, max_rows: int) -> Block | None:
        """Return all the rows as one block, if there are few enough and they may be gathered."""
        return None


def fold(blocks: Iterable[S], summarise: Callable[[S], T], merge: Callable[[T, T], T]) -> T:
    """Merge the summaries of one or more blocks in pairs, so that rounding grows only as log n."""
    pending: list[T] = []
    for count, block in enumerate(blocks, 1):
        pending.append(summarise(block))
        while count % 2 == 0:
            pending[-2:] = [merge(*pending[-2:])]
            count //= 2
    while len(pending) > 1:
        pending[-2:] = [merge(*pending[-2:])]
    return pending[0]
