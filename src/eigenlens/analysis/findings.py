"""Everything that one analysis has found, as numbers. The summary, JSON and tables word it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eigenlens.analysis.counts import Counts
from eigenlens.analysis.options import Options
from eigenlens.analysis.reading import Census
from eigenlens.analysis.survey import Survey
from eigenlens.engine import Array, Decomposition
from eigenlens.model import Model
from eigenlens.stats import interpretation
from eigenlens.stats.adequacy import Adequacy, Undefined, adequacy
from eigenlens.stats.bootstrap import Intervals
from eigenlens.tables import Roles


@dataclass(frozen=True)
class Findings:
    """What is said of measurements here is said of the rotated components, if there are any."""

    name: str
    options: Options
    roles: Roles
    notes: tuple[str, ...]
    census: Census
    model: Model
    intervals: Intervals | None
    survey: Survey = field(default_factory=Survey)

    @property
    def fit(self) -> Decomposition:
        return self.model.decomposition

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.model)

    @cached_property
    def adequacy(self) -> Adequacy | Undefined:
        return adequacy(self.fit)

    @property
    def variances(self) -> Array:
        return interpretation.variances(self.fit, self.model.rotation)

    @property
    def correlations(self) -> Array:
        return interpretation.correlations(self.fit, self.model.rotation)

    @property
    def contributions(self) -> Array:
        return interpretation.variable_contributions(self.fit, self.model.rotation)

    @property
    def communalities(self) -> Array:
        return interpretation.communalities(self.fit)

    @property
    def loading_intervals(self) -> Array | None:
        """The low and the high ends, each shaped as the loadings."""
        if self.intervals is None:
            return None
        return self.intervals.rotated_loadings if self.model.rotation else self.intervals.loadings

    @property
    def constant_columns(self) -> list[str]:
        return [self.model.names[column] for column in np.flatnonzero(self.fit.constant)]

    @property
    def missing_cells(self) -> dict[str, int]:
        """The gaps in each column that has some, the most first."""
        cells = self.census.missing_cells
        order = np.argsort(-cells, kind="stable")[: np.count_nonzero(cells)]
        return {self.model.names[column]: int(cells[column]) for column in order}

    def with_survey(self, survey: Survey) -> "Findings":
        """Return the findings after a pass over the rows, whose cuts go into the model."""
        model, found = self.model, survey.classification
        if found:
            model = replace(model, thresholds=found.thresholds, class_type=found.class_type)
        return replace(self, model=model, survey=survey)
