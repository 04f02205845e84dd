"""How columns that took no part in the fit relate to the scores, tallied block by block."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eigenlens.analysis.labels import Conversion, Levels
from eigenlens.engine import Array
from eigenlens.model import Model
from eigenlens.model.scoring import Scored
from eigenlens.stats.supplementary import CategorySums, NumericSums, category_sums, numeric_sums

# Each level holds a row of sums, and a column with more levels than this is an identifier.
MAX_LEVELS = 1000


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
    as_numbers: Conversion
    sums: NumericSums | None = None

    def add(self, block: Scored) -> None:
        numbers = self.as_numbers(block.batch.extras[self.column]).to_numpy()
        sums = numeric_sums(block.scores, numbers, block.batch.weights)
        self.sums = self.sums.merge(sums) if self.sums else sums
