"""Rows that are read in order, a block at a time, as from a file."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import islice

import numpy as np

from eigenlens.engine.sources.base import THREAD_BYTES, Source, T, fold
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import dense
from eigenlens.engine.threads import in_threads, thread_count
from eigenlens.memory import fits_in_memory

# More blocks in hand would only take memory, as one thread hands them out.
_MOST_BLOCKS = 8


class StreamSource(Source):
    """The blocks that `read` yields, anew on each call."""

    # Parsing a number takes about 15 ns, in which BLAS does some 3,000 operations.
    fetch_cost = 3000.0

    def __init__(self, read: Callable[[], Iterable[Block]], n_columns: int) -> None:
        self.read = read
        self.n_columns = n_columns

    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        # A thread for each block, as BLAS's own would wait on cores that the parser is using.
        count = min(thread_count(), _MOST_BLOCKS)
        count = count if footprint * count <= THREAD_BYTES else 1
        blocks = self._blocks()
        groups = iter(lambda: list(islice(blocks, count)), [])
        return fold(groups, lambda group: reduce(merge, in_threads(summarise, group)), merge)

    def through(self, function: Callable[[Block], Block]) -> Source:
        return StreamSource(lambda: map(function, self._blocks()), self.n_columns)

    def in_memory(self, max_rows: int) -> Block | None:
        blocks, n_rows = [], 0
        for block in self._blocks():
            n_rows += block.values.shape[0]
            # The blocks are held while they are joined, so as much again has to fit.
            if n_rows > max_rows or not fits_in_memory(8 * n_rows * self.n_columns):
                return None
            blocks.append(Block(dense(block.values), block.weights))
        if len(blocks) == 1:
            return blocks[0]
        weights = [block.weights for block in blocks if block.weights is not None]
        values = np.concatenate([block.values for block in blocks])
        return Block(values, np.concatenate(weights) if weights else None)

    def _blocks(self) -> Iterator[Block]:
        """Yield at least one block, so that an empty stream has a summary too."""
        empty = True
        for block in self.read():
            empty = False
            yield block
        if empty:
            yield Block(np.empty((0, self.n_columns)))
