"""Hold rows in memory: all of them where they fit a budget, and a seeded sample otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from eigenlens.engine import Array, Block, Source, dense

# Cells handled at a time: a few megabytes.
CHUNK_CELLS = 2**19
# A tile and its temporaries stay in cache, within these bounds on its height.
_TILE_CELLS, _TILE_ROWS = 2**16, (64, 2048)


@dataclass(frozen=True)
class Sample:
    """One in every `stride` rows, in about `max_cells` cells at most. Blocks have weights."""

    blocks: tuple[Block, ...]
    max_cells: float
    stride: int = 1

    def merge(self, other: Self) -> Self:
        """Return the sample of both sets of rows."""
        stride = max(self.stride, other.stride)
        blocks = self._thinned(stride).blocks + other._thinned(stride).blocks
        merged = type(self)(blocks, self.max_cells, stride)
        too_many = sum(block.values.size for block in blocks) > self.max_cells
        return merged._thinned(2 * stride) if too_many else merged

    def joined(self) -> tuple[Array, Array]:
        """Return a copy of the values, and the weights."""
        values, weights = map(np.concatenate, zip(*self.blocks, strict=True))
        return values, weights

    def _thinned(self, stride: int) -> Self:
        if stride == self.stride:
            return self
        values, weights = self.joined()
        step = stride // self.stride
        # One row at random from each run, since evenly spaced ones could all be of one kind.
        starts = np.arange(0, len(values), step)
        runs = np.minimum(step, len(values) - starts)
        chosen = starts + np.random.default_rng(len(values)).integers(runs)
        return type(self)((Block(values[chosen], weights[chosen]),), self.max_cells, stride)


def sample_rows(source: Source, max_cells: float = np.inf) -> Sample:
    """Return the rows of `source` that have any weight, thinned to fit `max_cells`."""

    def summarise(block: Block) -> Sample:
        return reduce(Sample.merge, (Sample((Block(*rows),), max_cells) for rows in chunks(block)))

    return source.reduce(summarise, Sample.merge)


def chunks(block: Block) -> Iterator[tuple[Array, Array]]:
    """Yield at least one dense chunk of values and weights, without the rows of weight 0."""
    n_rows, width = block.values.shape
    for part in block.split(max(CHUNK_CELLS // width, 1)) if n_rows else [block]:
        values = dense(part.values)
        weights = np.ones(len(values)) if part.weights is None else part.weights
        yield (values, weights) if weights.all() else (values[weights > 0], weights[weights > 0])


def tiles(values: Array) -> Iterator[slice]:
    """Yield ranges of rows for work that goes over each of them several times."""
    height = int(np.clip(_TILE_CELLS // values.shape[1], *_TILE_ROWS))
    return (slice(start, start + height) for start in range(0, len(values), height))
