"""What a model says of each row, a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from eigenlens.engine import Array, project
from eigenlens.model.model import LimitPair, Model
from eigenlens.stats import outliers
from eigenlens.tables import Batch, Roles, Table


@dataclass(frozen=True)
class Scored:
    """A batch of rows under a model. Each result is worked out when it is first wanted."""

    model: Model
    batch: Batch
    start: int  #: How many rows came before it.

    @cached_property
    def incomplete(self) -> Array:
        """Whether each row has a gap."""
        gaps = np.isnan(self.batch.values)
        return np.asarray(gaps.any(axis=1)) if gaps.any() else np.zeros(len(gaps), dtype=bool)

    @cached_property
    def values(self) -> Array:
        """The measurements with their gaps filled. A row that gets no scores is all NaN."""
        values = self.batch.values
        if not self.incomplete.any():
            return values
        if self.model.missing == "impute":
            return self.model.filler.fill(values)
        return np.where(self.incomplete[:, None], np.nan, values)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight, which is 0 if it gets no scores."""
        weights = 1.0 if self.batch.weights is None else self.batch.weights
        return np.where(np.isnan(self.values[:, 0]), 0.0, weights)

    @cached_property
    def scores(self) -> Array:
        return np.asarray(project(self.model.axes, self.values))

    @cached_property
    def distances(self) -> tuple[Array, Array]:
        """T² and Q."""
        return outliers.distances(self.model.decomposition, self.values)

    def scores_frame(
        self, roles: Roles, limits: LimitPair | None, *, predict: bool = False
    ) -> pl.DataFrame:
        """Return the rows of a scores file. With `limits`, it marks outliers."""
        results = named_columns(self.scores, self.model.component_names)
        if limits:
            results += self.outlier_columns(limits)
        if predict and self.model.thresholds:
            classes = self.model.thresholds.predict(self.scores[:, 0])
            results.append(
                _typed(pl.Series("predicted", classes, pl.String), self.model.class_type)
            )
        return labelled(self.batch.extras, roles, results)

    def outlier_columns(self, limits: LimitPair) -> list[pl.Series]:
        """Return `t2`, `q` and `outlier`."""
        t2, q = self.distances
        severity = pl.Series("outlier", outliers.severity(t2, q, *limits), nan_to_null=True)
        return [*named_columns(np.c_[t2, q], ["t2", "q"]), severity > 1]

    def contributions(self) -> tuple[Array, Array]:
        """Return each measurement's part of T², and of Q."""
        return outliers.contributions(self.model.decomposition, self.values)


def score_batches(model: Model, batches: Iterable[Batch]) -> Iterator[Scored]:
    """Put each batch under the model."""
    start = 0
    for batch in batches:
        yield Scored(model, batch, start)
        start += len(batch.values)


def labelled(extras: pl.DataFrame, roles: Roles, results: list[pl.Series]) -> pl.DataFrame:
    """Put the id and label before `results`, under another name if a result has theirs."""
    taken, carried = {result.name for result in results}, []
    for column in dict.fromkeys(name for name in (roles.id, roles.label) if name is not None):
        name = column
        while name in taken:
            name += "_input"
        taken.add(name)
        carried.append(extras[column].alias(name))
    return pl.DataFrame({series.name: series for series in carried + results})


def named_columns(matrix: Array, names: Sequence[str]) -> list[pl.Series]:
    """Return a matrix as columns, in which NaN is null."""
    columns = zip(names, matrix.T, strict=True)
    return [pl.Series(name, column, nan_to_null=True) for name, column in columns]


def collect(table: Table, frames: Iterable[pl.DataFrame]) -> Any:
    """Join the results for all of a table's rows, in the caller's data frame library."""
    return table.rows_to_native(pl.concat(frames))


def collect_matrix(
    table: Table, blocks: Iterable[Scored], rows_of: Callable[[Scored], Array], names: Sequence[str]
) -> Any:
    """The same for one matrix. It is joined first, since each of many columns has a cost."""
    extras, parts = zip(*((block.batch.extras, rows_of(block)) for block in blocks), strict=True)
    matrix = np.empty((sum(map(len, parts)), len(names)), order="F")  # Polars then copies nothing.
    columns = named_columns(np.concatenate(parts, out=matrix), names)
    return table.rows_to_native(labelled(pl.concat(extras), table.roles, columns))


def _typed(classes: pl.Series, class_type: str) -> pl.Series:
    if class_type == "boolean":
        return classes == "true"
    return classes.cast({"text": pl.String, "integer": pl.Int64, "float": pl.Float64}[class_type])
