"""How columns that took no part in the fit relate to the scores, tallied block by block."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.model import Model
from eigenlens.model.scoring import Scored
from eigenlens.stats import threshold
from eigenlens.stats.supplementary import CategorySums, NumericSums, category_sums, numeric_sums
from eigenlens.tables import MISSING

# A label with more distinct numbers than this is a quantity; months and ratings are groups.
_MOST_CODES = 12
# Each level holds a row of sums, and a column with more levels than this is an identifier.
MAX_LEVELS = 1000
# "None" is a gap among numbers, but a real group among treatments.
_NO_GROUP = [word for word in MISSING if word != "none"]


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


@dataclass
class Categories:
    """Where the groups of one column lie. With too many groups, `sums` is None."""

    column: str
    sums: CategorySums | None = None
    _levels: Levels = field(default_factory=Levels)
    _weight: float = 0.0  # Of all scored rows, in a group or not.

    @property
    def levels(self) -> list[str]:
        return list(self._levels.codes)

    @property
    def eta2(self) -> Array:
        assert self.sums is not None
        return self.sums.eta2

    def groups(self, model: Model) -> list[dict[str, Any]]:
        """Return each group that has scored rows: its name, weight, mean, v-test and cos²."""
        assert self.sums is not None
        sums = self.sums
        v_tests = sums.v_tests(model.decomposition.n_samples * sums.weights.sum() / self._weight)
        # Rotated axes are not at right angles among the rows, so they do not share out a distance.
        cos2 = np.full_like(v_tests, np.nan) if model.rotation else sums.cos2
        columns = (self.levels, sums.weights, sums.centroids, v_tests, cos2)
        keys = ("name", "weight", "mean", "v_test", "cos2")
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True) if row[1]]

    def add(self, block: Scored) -> None:
        self._weight += block.weights.sum()
        if len(self._levels.codes) > MAX_LEVELS:
            return
        codes = self._levels.encode(block.batch.extras[self.column])
        if len(self._levels.codes) > MAX_LEVELS:
            self.sums = None
            return
        sums = category_sums(block.model.axes, block.values, codes, block.batch.weights)
        self.sums = self.sums.merge(sums) if self.sums else sums


@dataclass
class Quantity:
    """The correlations of one numeric column with the scores."""

    column: str
    sums: NumericSums | None = None

    def add(self, block: Scored) -> None:
        numbers = as_numbers(block.batch.extras[self.column]).to_numpy()
        sums = numeric_sums(block.scores, numbers, block.batch.weights)
        self.sums = self.sums.merge(sums) if self.sums else sums


@dataclass(frozen=True)
class Classification:
    """Cuts on the first score, which is ``row @ coefficients + intercept`` in the data's units."""

    column: str
    class_type: str
    thresholds: threshold.Thresholds
    accuracy: threshold.Accuracy
    coefficients: Array
    intercept: float


class Classes:
    """Every row's first score and class. An exact sweep has to hold them all."""

    def __init__(self, column: str) -> None:
        self.column, self._levels, self._type = column, Levels(), "text"
        self._blocks: list[tuple[Array, NDArray[np.intp], Array]] = []

    def add(self, block: Scored) -> None:
        column, scores, weights = block.batch.extras[self.column], block.scores, block.weights
        codes = self._levels.encode(column)
        if len(self._levels.codes) > threshold.MAX_CLASSES:
            raise InputError(
                f'column "{self.column}" has more than {threshold.MAX_CLASSES} classes.\n'
                "Classify a column of categories, not one of measurements or identifiers."
            )
        self._type = _class_type(column.dtype)
        known = (codes >= 0) & (weights > 0)
        self._blocks.append((scores[known, 0], codes[known], weights[known]))

    def classification(self, model: Model) -> Classification:
        scores, codes, weights = map(np.concatenate, zip(*self._blocks, strict=True))
        if np.count_nonzero(np.bincount(codes)) < 2:
            raise InputError(
                f'column "{self.column}" has fewer than 2 classes among the rows that were used.\n'
                "Classify another column."
            )
        order, cuts = threshold.sweep(scores, codes, weights)
        levels, axes = list(self._levels.codes), model.axes
        return Classification(
            self.column,
            self._type,
            threshold.Thresholds(tuple(levels[code] for code in order), cuts),
            threshold.accuracy(scores, codes, weights),
            *threshold.formula(axes.components[0], axes.mean, axes.scale),
        )


def is_quantity(label: pl.Series) -> bool:
    """Return whether a label measures something, and does not name groups."""
    if not (label.dtype.is_numeric() or label.dtype == pl.String):
        return False
    distinct = as_text(label).drop_nulls().unique()
    return len(distinct) > _MOST_CODES and not as_numbers(distinct).has_nulls()


def as_numbers(column: pl.Series) -> pl.Series:
    """Return a column as floats. Labels are kept as typed, so they may have decimal commas."""
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False)


def as_text(column: pl.Series) -> pl.Series:
    """Return a column as the names of groups. A row marked NA or the like is in none."""
    text = column.cast(pl.String)
    distinct = text.unique()
    gaps = distinct.filter(distinct.str.to_lowercase().is_in(_NO_GROUP))
    return text.replace(gaps, None) if len(gaps) else text


def _class_type(dtype: pl.DataType) -> str:
    if dtype.is_integer():
        return "integer"
    return "float" if dtype.is_float() else "boolean" if dtype == pl.Boolean else "text"
