"""Decompositions of rows drawn with replacement."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from eigenlens.engine import (
    Array,
    Block,
    Decomposition,
    MissingValueError,
    Moments,
    Settings,
    Source,
    as_source,
    decompose_moments,
)
from eigenlens.engine.storage.finite import require_finite
from eigenlens.memory import require_memory
from eigenlens.stats.imputation import decompose_with_gaps
from eigenlens.stats.imputation.imputer import without_empty_rows
from eigenlens.stats.sampling import chunks, sample_rows

# The spread among this many groups of rows is the spread among the rows, to within 2%.
_MAX_GROUPS = 1000
# With fewer, it is no longer within 7%.
_MIN_GROUPS = 100
# The groups' matrices together: 16 MB.
_GROUP_CELLS = 2**21
# Where rows are refitted, this many cells are held, or this many rows if that is more.
_HELD_CELLS, _HELD_ROWS = 2**22, 2000


@dataclass(frozen=True)
class Resampler:
    """Draws from units, which are rows or random groups of rows."""

    #: Decomposes the units, each taken the given number of times.
    fit: Callable[[Array], Decomposition]
    #: How many times each unit is in the data.
    counts: Array
    #: The data's sampling error over that of the units: below 1 where they are only a sample.
    shrinkage: float = 1.0

    def draw(self, random: np.random.Generator) -> Decomposition:
        """Return the decomposition of one resample."""
        total = self.counts.sum()
        return self.fit(random.multinomial(round(total), self.counts / total).astype(np.float64))


def resampler_for(decomposition: Decomposition, source: Source, settings: Settings) -> Resampler:
    """Return the cheapest way to resample the rows of `source`, which may have gaps."""
    n_groups = min(_GROUP_CELLS // (source.n_columns + 1) ** 2, _MAX_GROUPS)
    if _MIN_GROUPS <= n_groups < decomposition.n_rows:
        try:
            return _by_groups(decomposition, source, settings, n_groups)
        except MissingValueError:
            pass
    return _by_rows(decomposition, source, settings)


def _repeats(decomposition: Decomposition) -> bool:
    """Return whether weights stand for repeated rows. Kish's size is never above the row count."""
    return decomposition.n_samples > decomposition.n_rows + 0.5


def _by_rows(decomposition: Decomposition, source: Source, settings: Settings) -> Resampler:
    p = source.n_columns
    max_cells = max(_HELD_CELLS, _HELD_ROWS * p)
    require_memory(24 * min(max_cells, decomposition.n_rows * p), "The bootstrap", "Leave it out.")
    values, weights = sample_rows(source.through(without_empty_rows), max_cells).joined()
    ones = np.ones(len(values))
    counts, unit_weights = (weights, ones) if _repeats(decomposition) else (ones, weights)

    def fit(counts: Array) -> Decomposition:
        drawn = counts > 0
        rows = as_source(values[drawn], (counts * unit_weights)[drawn])
        return decompose_with_gaps(rows, settings)[0]

    return Resampler(fit, counts, np.sqrt(len(values) / decomposition.n_rows))


def _by_groups(
    decomposition: Decomposition, source: Source, settings: Settings, n_groups: int
) -> Resampler:
    """Deal the rows into groups in one pass, so that a resample costs the same at any size."""
    products = source.reduce(partial(_group_products, decomposition, n_groups), add)
    groups, total = products[:-1].reshape(n_groups, -1), products[-1]

    def fit(counts: Array) -> Decomposition:
        sums = total + ((counts - 1) @ groups).reshape(total.shape)
        weight = sums[-1, -1]
        offset = sums[-1, :-1] / weight
        scatter = sums[:-1, :-1] - np.outer(offset, offset * weight)
        scatter *= np.outer(~decomposition.constant, ~decomposition.constant)
        mean, n_rows = decomposition.mean + offset, decomposition.n_rows
        moments = Moments(n_rows, weight, weight**2 / n_rows, False, mean, 0 * mean, scatter)
        return decompose_moments(moments, settings)

    return Resampler(fit, np.ones(n_groups))


def _group_products(decomposition: Decomposition, n_groups: int, block: Block) -> Array:
    """Return each group's sum of y yᵀ, where y is a centred row and a 1, and then the total."""
    width = len(decomposition.mean) + 1
    products = np.zeros((n_groups + 1, width, width))
    for values, weights in chunks(without_empty_rows(block)):
        require_finite(values)
        # Blocks have no number, so each takes its seed from its contents.
        random = np.random.default_rng(zlib.crc32(values[:: len(values) // 16 + 1].tobytes()))
        rows = np.column_stack([values - decomposition.mean, np.ones(len(values))])
        products[-1] += (rows.T * weights) @ rows
        # The w copies of a row are drawn independently, which moves their sum by √w, not w.
        rows *= (weights ** (0.25 if _repeats(decomposition) else 0.5))[:, None]
        dealt = np.zeros((-(-len(rows) // n_groups) * n_groups, width))
        dealt[random.permutation(len(dealt))[: len(rows)]] = rows
        stacked = dealt.reshape(n_groups, -1, width)
        products[:-1] += stacked.mT @ stacked
    return products
