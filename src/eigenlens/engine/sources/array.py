"""Rows that are all in memory, or mapped into it, shared out among threads."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

from eigenlens.engine.sources.base import Source, T, fold
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import is_dense, is_sparse, result_precision
from eigenlens.engine.threads import in_threads, thread_count

# Starting a thread takes about as long as processing this many cells.
_CELLS_PER_THREAD = 2**17
# Threads may together hold this many bytes, or a sixteenth of the data's if that is more.
_THREAD_BYTES = 80 * 2**20
# A sparse product sums a whole block in its own precision, so float32 blocks must stay short.
_SPARSE_ROWS = 2**15
# A function of blocks may copy them, so it is given this many cells at a time.
_CHANGED_CELLS = 2**20


def row_ranges(n_rows: int, n_cells: int, most: int | None = None) -> list[tuple[int, int]]:
    """Return one range of rows for each thread that work on `n_cells` can use."""
    if n_cells < 2 * _CELLS_PER_THREAD:
        return [(0, n_rows)]
    count = max(1, min(thread_count(), n_cells // _CELLS_PER_THREAD, n_rows, most or n_rows))
    return list(pairwise(n_rows * i // count for i in range(count + 1)))


class ArraySource(Source):
    """One dense, sparse or device matrix."""

    n_rows: int

    def __init__(self, whole: Block) -> None:
        self.whole = whole
        self.n_rows, self.n_columns = whole.values.shape
        self.dtype = result_precision(whole.values)
        self._sparse_shares: list[list[Block]] | None = None
        if not is_dense(whole.values) and is_sparse(whole.values):
            self.density = whole.values.nnz / max(1, self.n_rows * self.n_columns)

    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        shares = self.shares(footprint)
        if len(shares) == len(shares[0]) == 1:
            return summarise(shares[0][0])
        return reduce(merge, in_threads(lambda share: fold(share, summarise, merge), shares))

    def through(self, function: Callable[[Block], Block]) -> Source:
        return _Changed(self, function)

    def in_memory(self, max_rows: int) -> Block | None:
        return self.whole

    def shares(self, footprint: int = 0) -> list[list[Block]]:
        """Return the blocks of each thread. With one share, BLAS's own threads do the work."""
        values, n_cells = self.whole.values, self.n_rows * self.n_columns
        if self.density is not None:
            shares = self._sparse_shares = self._sparse_shares or self._share_sparse()
        elif is_dense(values) and len(ranges := row_ranges(self.n_rows, n_cells)) > 1:
            shares = [[self.whole.rows(*rows)] for rows in ranges]
        else:
            return [[self.whole]]
        if footprint * len(shares) <= max(_THREAD_BYTES, n_cells * values.dtype.itemsize // 16):
            return shares
        return [[self.whole]]

    def _share_sparse(self) -> list[list[Block]]:
        """Slicing a sparse matrix copies it, so this is done once."""
        values = self.whole.values
        if not self.n_rows:
            return [[self.whole]]
        # Each block yields a dense result as wide as the data, which its entries should outweigh.
        height = max(_SPARSE_ROWS, 8 * self.n_columns * self.n_rows // max(1, values.nnz))
        return [
            [self.whole.rows(at, min(at + height, stop)) for at in range(start, stop, height)]
            for start, stop in row_ranges(self.n_rows, values.nnz)
        ]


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
