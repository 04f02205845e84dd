"""The first pass over data with gaps: where they are, and all that complete rows have to tell."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array, Block, Moments, Source, block_moments, merge
from eigenlens.engine.scaling import RangeError
from eigenlens.errors import InputError
from eigenlens.stats.imputation.conditional import precision_of
from eigenlens.stats.imputation.imputer import (
    MAX_FULL_COLUMNS,
    MIN_RIDGE,
    MIN_ROWS_PER_COLUMN,
    refuse_infinity,
)
from eigenlens.stats.interpretation import ratio
from eigenlens.stats.sampling import Sample, chunks

# Rows with gaps are held, and never read again, while they fit in 32 MB.
HELD_CELLS = 2**22


class EmptyColumnError(InputError):
    """A column has no value at all. `column` counts from 0."""

    def __init__(self, column: int) -> None:
        super().__init__(column)
        self.column = column

    def __str__(self) -> str:
        return f"Column {self.column} (counting from 0) has no values. Leave it out."


@dataclass(frozen=True)
class Survey:
    """What one pass finds. Only `n_empty_rows` counts the rows with nothing observed."""

    totals: Moments  # Of no use but for its counts and weights.
    n_empty_rows: int
    missing_cells: NDArray[np.int64]
    cubed_gaps: float  # The sum over rows of the cube of their gaps: the cost of the full form.
    # For each column, over its observed cells:
    weight: Array
    mean: Array
    squares: Array
    low: Array
    high: Array
    # Only where the columns are few enough for the full form:
    complete: Moments | None
    gappy: Sample

    @cached_property
    def scale(self) -> Array:
        """The observed standard deviations: 0 for a column that varies only by rounding."""
        spreads = np.sqrt(self.squares / self.weight)
        return np.where(spreads > np.finfo(float).eps * np.abs(self.mean), spreads, 0)

    @property
    def farthest(self) -> Array:
        """How many standard deviations each column's most extreme value lies from its mean."""
        return ratio(np.maximum(self.high - self.mean, self.mean - self.low), self.scale)

    @cached_property
    def unexplained(self) -> Array:
        """The share of each column that the others leave among the complete rows, or else 1."""
        p = len(self.mean)
        if self.complete is None or self.complete.n_rows < MIN_ROWS_PER_COLUMN * p:
            return np.ones(p)
        spreads = np.sqrt(self.complete.squares)
        correlation = ratio(ratio(self.complete.scatter, spreads), spreads[:, None])
        return 1 / precision_of(correlation, np.where(spreads > 0, MIN_RIDGE, 1)).diagonal()

    @property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.scale))


def survey_of(source: Source) -> Survey:
    """Read `source` once, and refuse it if a column is empty or a value infinite."""
    survey = source.reduce(lambda block: reduce(_merge, starmap(_survey, chunks(block))), _merge)
    if not survey.weight.all():
        raise EmptyColumnError(int(survey.weight.argmin()))
    if not np.isfinite(survey.squares).all():
        raise RangeError
    return survey


@np.errstate(over="ignore", invalid="ignore")
def _survey(values: Array, weights: Array) -> Survey:
    refuse_infinity(values)
    missing, width = np.isnan(values), values.shape[1]
    gaps = np.count_nonzero(missing, axis=1)
    if n_empty := int(np.count_nonzero(gaps == width)):
        values, weights, missing, gaps = (a[gaps < width] for a in (values, weights, missing, gaps))
    observed = ~missing
    weight = weights @ observed
    # Measuring from one of its values keeps a constant column's mean exact.
    high = np.fmax.reduce(values, axis=0, initial=np.nan)
    origin = np.nan_to_num(high)
    offsets = np.where(missing, 0, values - origin)
    offset = ratio(weights @ offsets, weight)
    offsets -= offset
    offsets *= observed
    complete, gappy = None, Sample((Block(values[:0].copy(), weights[:0]),), HELD_CELLS)
    if width <= MAX_FULL_COLUMNS:
        complete = block_moments(Block(values[gaps == 0], weights[gaps == 0]))
        gappy = Sample((Block(values[gaps > 0], weights[gaps > 0]),), HELD_CELLS)
    return Survey(
        totals=block_moments(Block(np.zeros((len(values), 1)), weights)),
        n_empty_rows=n_empty,
        missing_cells=np.count_nonzero(missing, axis=0),
        cubed_gaps=float(np.sum(gaps.astype(float) ** 3)),
        weight=weight,
        mean=origin + offset,
        squares=weights @ np.square(offsets, out=offsets),
        low=np.fmin.reduce(values, axis=0, initial=np.nan),
        high=high,
        complete=complete,
        gappy=gappy,
    )


@np.errstate(over="ignore", invalid="ignore")
def _merge(a: Survey, b: Survey) -> Survey:
    weight, gap = a.weight + b.weight, b.mean - a.mean
    share = ratio(b.weight, weight)
    return Survey(
        totals=merge(a.totals, b.totals),
        n_empty_rows=a.n_empty_rows + b.n_empty_rows,
        missing_cells=a.missing_cells + b.missing_cells,
        cubed_gaps=a.cubed_gaps + b.cubed_gaps,
        weight=weight,
        mean=a.mean + gap * share,
        squares=a.squares + b.squares + gap * (gap * (a.weight * share)),
        low=np.fmin(a.low, b.low),
        high=np.fmax(a.high, b.high),
        complete=a.complete and b.complete and merge(a.complete, b.complete),
        gappy=a.gappy.merge(b.gappy),
    )
