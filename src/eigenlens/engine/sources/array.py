"""Rows that are all in memory, or mapped into it, shared out among threads."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

from eigenlens.engine.sources.base import THREAD_BYTES, Source, T, fold
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import is_dense, is_sparse, result_precision
from eigenlens.engine.threads import in_threads, thread_count

# Handing work to a thread takes about as long as processing this many cells.
_CELLS_PER_THREAD = 2**17
# A sparse block of this many entries is converted and multiplied within the cache.
_SPARSE_ENTRIES = 2**20
# A function of blocks may copy them, so it is given this many cells at a time.
_CHANGED_CELLS = 2**20


def row_ranges(n_rows: int, n_cells: int) -> list[tuple[int, int]]:
    """Return one range of rows for each thread that work on `n_cells` can use."""
    if n_cells < 2 * _CELLS_PER_THREAD:
        return [(0, n_rows)]
    return _divide(0, n_rows, max(1, min(thread_count(), n_cells // _CELLS_PER_THREAD, n_rows)))


def _divide(start: int, stop: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(start + (stop - start) * i // count for i in range(count + 1)))


class ArraySource(Source):
    """One dense, sparse or device matrix."""

    n_rows: int

    def __init__(self, whole: Block) -> None:
        self.whole, values = whole, whole.values
        self.n_rows, self.n_columns = values.shape
        self.dtype, n_cells = result_precision(values), self.n_rows * self.n_columns
        #: The blocks of each thread. With one share, BLAS's own threads do the work.
        self.shares = [[whole]]
        if is_dense(values):
            if len(ranges := row_ranges(self.n_rows, n_cells)) > 1:
                self.shares = [[whole.rows(*rows)] for rows in ranges]
        elif is_sparse(values):
            self.density = values.nnz / max(1, n_cells)
            self.shares = [
                self._sparse_share(*rows) for rows in row_ranges(self.n_rows, values.nnz)
            ]

    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        shares = self.shares
        if len(shares) == len(shares[0]) == 1:
            return summarise(shares[0][0])
        n_bytes = self.n_rows * self.n_columns * (self.density or 1) * self.dtype().itemsize
        if footprint * len(shares) > max(THREAD_BYTES, n_bytes / 16):
            return summarise(self.whole)
        return reduce(merge, in_threads(lambda share: fold(share, summarise, merge), shares))

    def through(self, function: Callable[[Block], Block]) -> Source:
        return _Changed(self, function)

    def in_memory(self, max_rows: int) -> Block | None:
        return self.whole

    def _sparse_share(self, start: int, stop: int) -> list[Block]:
        entries = self.whole.values.nnz * (stop - start) // max(1, self.n_rows)
        # Each block yields a dense result as wide as the data, which its entries should outweigh.
        count = 1 + entries // max(_SPARSE_ENTRIES, 64 * self.n_columns)
        ranges = _divide(start, stop, max(1, min(count, stop - start)))
        return [self.whole.rows(*rows) for rows in ranges]


class _Changed(Source):
    """An array whose blocks pass through a function."""

    def __init__(self, base: ArraySource, function: Callable[[Block], Block]) -> None:
        self.base, self.function = base, function
        self.n_columns, self.dtype = base.n_columns, base.dtype

    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        height = max(_CHANGED_CELLS // self.n_columns, footprint // (16 * self.n_columns), 1)

        def summarise_in_parts(block: Block) -> T:
            parts = block.split(height) if block.values.shape[0] else [block]
            return fold(map(self.function, parts), summarise, merge)

        return self.base.reduce(summarise_in_parts, merge, footprint)

    def through(self, function: Callable[[Block], Block]) -> Source:
        return _Changed(self.base, lambda block: function(self.function(block)))

    def in_memory(self, max_rows: int) -> Block | None:
        return self.function(self.base.whole) if self.base.n_rows <= max_rows else None
