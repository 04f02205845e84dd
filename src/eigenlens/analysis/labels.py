"""A column that labels rows, read as a quantity or as groups."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.tables import MISSING

# A label with more distinct numbers than this is a quantity; months and ratings are groups.
_MOST_CODES = 12
# "None" is a gap among numbers, but a real group among treatments.
_NO_GROUP = [word for word in MISSING if word != "none"]

Conversion = Callable[[pl.Series], pl.Series]


@dataclass
class Levels:
    """The distinct values of a column as text, numbered in order of appearance."""

    codes: dict[str, int] = field(default_factory=dict)

    def encode(self, column: pl.Series) -> NDArray[np.intp]:
        """Return each row's number, or -1 where it has no value."""
        text = column.cast(pl.String)
        for level in as_text(text.unique(maintain_order=True)).drop_nulls():
            self.codes.setdefault(level, len(self.codes))
        known = text.cast(pl.Enum(list(self.codes)), strict=False)
        codes = known.to_physical().cast(pl.Int64).fill_null(-1)
        return codes.to_numpy().astype(np.intp, copy=False)


def is_quantity(label: pl.Series, as_numbers: Conversion) -> bool:
    """Return whether a label measures something, and does not name groups."""
    if not (label.dtype.is_numeric() or label.dtype == pl.String):
        return False
    distinct = as_text(label).drop_nulls().unique()
    return len(distinct) > _MOST_CODES and not as_numbers(distinct).has_nulls()


def as_text(column: pl.Series) -> pl.Series:
    """Return a column as the names of groups. A row marked NA or the like is in none."""
    text = column.cast(pl.String)
    distinct = text.unique()
    gaps = distinct.filter(distinct.str.to_lowercase().is_in(_NO_GROUP))
    return text.replace(gaps, None) if len(gaps) else text
