"""The cuts on the first score that best predict a column of classes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.analysis.labels import Levels
from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.model import Model
from eigenlens.model.scoring import Scored
from eigenlens.stats import threshold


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


def _class_type(dtype: pl.DataType) -> str:
    if dtype.is_integer():
        return "integer"
    return "float" if dtype.is_float() else "boolean" if dtype == pl.Boolean else "text"
