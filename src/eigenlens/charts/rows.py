"""The rows that the charts draw, and how they are chosen when there are too many."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.engine import Array

# More points than this only darken a cloud, and slow a browser's hover.
MAX_ROWS = 5_000
# The sample's measurements take at most 80 MB, unless that would leave too few rows to look at.
_MAX_CELLS, _MIN_ROWS = 10_000_000, 300
# Enough for a rare group's ellipse, and for the worst of the outliers.
_PER_GROUP, _EXTREMES = 40, 25
# Past this, no reader can match a colour and shape to its legend entry.
MAX_GROUPS = 48


@dataclass(frozen=True)
class Rows:
    """Some rows of the data. Every field has one entry for each of them."""

    numbers: NDArray[np.intp]  # places in the data, from 0
    scores: Array  # as users get them, so rotated if the model is
    values: Array | None = None  # measurements in their own units, NaN where missing
    weights: Array | None = None
    names: pl.Series | None = None
    label: pl.Series | None = None  # floats are a quantity, and anything else names groups
    target: pl.Series | None = None  # the true classes, when the model classifies
    t2: Array | None = None
    q: Array | None = None
    # False for a row that was sampled for being extreme, and so must not shape an ellipse.
    typical: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, index: NDArray[np.intp]) -> Self:
        """Return the rows at these places."""
        return replace(self, **{name: part[index] for name, part in self._parts().items()})

    def join(self, other: Self) -> Self:
        """Return these rows followed by the other's."""
        parts, others = self._parts(), other._parts()
        for name, part in parts.items():
            concatenate: Any = pl.concat if isinstance(part, pl.Series) else np.concatenate
            parts[name] = concatenate([part, others[name]])
        return replace(self, **parts)

    def _parts(self) -> dict[str, Any]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if part is not None}


def sample_rows(blocks: Iterable[Rows]) -> Rows:
    """Return every row that has scores or, if there are too many, a repeatable random sample.

    Rare groups and the most extreme rows are always in it. Memory does not grow with the number of
    blocks.
    """
    usable = map(_usable, blocks)
    kept = _thin(next(usable))
    for block in usable:
        kept = _thin(kept.join(block.take(_contenders(block, kept))))
    return kept


def _usable(rows: Rows) -> Rows:
    usable = ~np.isnan(rows.scores[:, 0])
    if rows.weights is not None:
        usable &= rows.weights > 0
    rows = rows if usable.all() else rows.take(np.flatnonzero(usable))
    return replace(rows, typical=np.ones(len(rows), dtype=bool))


def _contenders(block: Rows, kept: Rows) -> NDArray[np.intp]:
    """Return the few rows of a block that could displace a kept one, to spare sorting the rest."""
    if len(kept) < _size(kept):
        return np.arange(len(block))
    lots = _lots(kept.numbers)
    bar = np.partition(lots, _size(kept) - 1)[_size(kept) - 1]
    chosen = _lots(block.numbers) < bar
    for old, new in zip(_groupings(kept), _groupings(block), strict=True):
        counts = old.rename("group").filter(lots <= bar).value_counts()
        well_known = counts.filter(pl.col("count") >= _PER_GROUP)["group"]
        if len(counts) <= MAX_GROUPS:
            chosen |= ~new.is_in(well_known.implode(), nulls_equal=True).to_numpy()
    for before, distances in zip(_distances(kept), _distances(block), strict=True):
        chosen |= distances > -np.sort(-before)[_EXTREMES - 1]
    return np.flatnonzero(chosen)


def _thin(rows: Rows) -> Rows:
    # Each row draws a lot from its number alone, so the blocks' sizes cannot change the sample.
    lots = _lots(rows.numbers)
    typical = _smallest(lots, _size(rows))
    for groups in _groupings(rows):
        typical |= _first_in_each_group(lots, groups)
    if rows.typical is not None:
        typical &= rows.typical
    keep = typical.copy()
    for distances in _distances(rows):
        keep |= _smallest(-distances, _EXTREMES)
    return replace(rows, typical=typical).take(np.flatnonzero(keep))


def _size(rows: Rows) -> int:
    width = 1 if rows.values is None else rows.values.shape[1]
    return min(MAX_ROWS, max(_MIN_ROWS, _MAX_CELLS // width))


def _groupings(rows: Rows) -> list[pl.Series]:
    return [s for s in (rows.label, rows.target) if s is not None and not s.dtype.is_float()]


def _distances(rows: Rows) -> list[Array]:
    from_centre = np.einsum("ij,ij->i", rows.scores, rows.scores)
    return [distances for distances in (rows.t2, rows.q, from_centre) if distances is not None]


def _lots(numbers: NDArray[np.intp]) -> NDArray[Any]:
    """Scramble row numbers with the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    lots: NDArray[Any] = (numbers.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    lots = (lots ^ (lots >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    lots = (lots ^ (lots >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(lots ^ (lots >> 31))


def _smallest(keys: NDArray[Any], count: int) -> NDArray[np.bool_]:
    chosen = np.zeros(len(keys), dtype=bool)
    chosen[np.argpartition(keys, count)[:count] if count < len(keys) else slice(None)] = True
    return chosen


def _first_in_each_group(lots: NDArray[np.uint64], groups: pl.Series) -> NDArray[np.bool_]:
    frame = pl.DataFrame({"lot": lots, "group": groups}).with_row_index("place")
    firsts = frame.group_by("group").agg(pl.col("place").bottom_k_by("lot", _PER_GROUP))
    chosen = np.zeros(len(lots), dtype=bool)
    if 0 < len(firsts) <= MAX_GROUPS:
        chosen[firsts["place"].explode().to_numpy()] = True
    return chosen
