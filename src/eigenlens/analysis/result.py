"""The result of `analyze`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from eigenlens.analysis import frames
from eigenlens.analysis.counts import Counts
from eigenlens.analysis.document import Section, to_html, to_text
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.fitting import require_components, with_limits
from eigenlens.analysis.reading import Reader
from eigenlens.analysis.record import to_record
from eigenlens.analysis.summary import headline, sections
from eigenlens.analysis.survey import Survey, survey_rows
from eigenlens.engine import Array
from eigenlens.files import StrPath, atomic
from eigenlens.memory import require_memory
from eigenlens.model import Model
from eigenlens.model.scoring import Scored, collect, collect_matrix, labelled, score_batches
from eigenlens.stats.adequacy import Adequacy, Undefined
from eigenlens.stats.interpretation import row_contributions, row_cos2

if TYPE_CHECKING:
    from eigenlens.charts import Plots


class Analysis:
    """The principal components of one table, from `analyze`. Print it for a summary.

    Tables come in the data frame library of the input, and in Polars for a path or an array. Shares
    are fractions. After a rotation, ``PC1`` ... ``PCk`` are the rotated components, except in
    `eigenvalues`, `spectrum`, `components` and `row_cos2`. A table that has a row for each row of
    the data reads the data again when it is first wanted.

    Attributes
    ----------
    name : str
        What the data is called.
    columns : list of str
        The measurements.
    n_rows, n_rows_used, n_components : int
    """

    def __init__(self, reader: Reader, found: Findings) -> None:
        self._reader, self._found = reader, found
        self.name, self.columns = found.name, found.model.names
        self.n_rows, self.n_rows_used = found.census.n_rows, found.fit.n_rows
        self.n_components = found.model.n_components

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        found = self._found
        return to_html(headline(found), sections(found, found.options.details))

    def summary(self, details: bool = False) -> str:
        """Return what ``eigenlens fit`` prints, with ``--details`` or without."""
        return to_text(
            headline(self._found), sections(self._found, details or self._found.options.details)
        )

    def sections(self, details: bool = True) -> list[Section]:
        """Return the summary as titles, paragraphs and cells, with all that the rows show."""
        options = replace(self._found.options, outliers=True)
        return sections(replace(self._surveyed, options=options), details)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``eigenlens fit --json`` prints."""
        return to_record(self._found)

    def report(self, path: StrPath) -> None:
        """Write the report: one HTML file, with interactive charts, that works offline."""
        from eigenlens.report import write_report

        with atomic(path, self._reader.table.paths) as draft:
            write_report(self, draft)

    @cached_property
    def model(self) -> Model:
        """What it takes to score new rows. ``model.save(path)`` keeps it."""
        require_components(self._found.model, "a model")
        return with_limits(self._found.model, self._reader, self._found.options.level)

    @cached_property
    def plot(self) -> "Plots":
        """The charts: ``plot.scree()``, ``plot.scores()``, ``plot.biplot()`` and more."""
        from eigenlens.charts import Plots, Subject

        model, survey = self.model, self.survey
        assert survey.unusual is not None
        subject = Subject(
            model.decomposition,
            model.names,
            survey.sample,
            n_rows=self.n_rows_used,
            parallel=self._found.counts.noise,
            t2_limit=survey.unusual.limits[0],
            q_limit=survey.unusual.limits[1],
            thresholds=model.thresholds,
            rotation=model.rotation,
            supplementary={
                name: correlations
                for name, correlations in survey.correlations.items()
                if name in self._found.roles.supplementary
            },
        )
        return Plots(subject)

    @property
    def survey(self) -> Survey:
        """What the rows show of groups, outliers and classes, and a sample of them."""
        return self._surveyed.survey

    @property
    def counts(self) -> Counts:
        """How many components parallel analysis, Kaiser's rule and set shares would keep."""
        return self._found.counts

    @property
    def eigenvalues(self) -> Any:
        """Each kept component's eigenvalue, its share of the variance, and the running total."""
        return self._native(frames.eigenvalues(self._found, self.n_components))

    @property
    def spectrum(self) -> Any:
        """The same for every eigenvalue that was found, kept or not."""
        return self._native(frames.eigenvalues(self._found, len(self._found.fit.spectrum)))

    @property
    def components(self) -> Any:
        """The unit eigenvectors, with one row for each measurement."""
        return self._by_variable(self._found.fit.components.T)

    @property
    def loadings(self) -> Any:
        """The components times the square roots of their eigenvalues."""
        return self._by_variable(self._found.model.loadings)

    @property
    def correlations(self) -> Any:
        """The correlation of each measurement with each score."""
        return self._by_variable(self._found.correlations)

    @property
    def cos2(self) -> Any:
        """The share of each measurement's variance that each component holds."""
        return self._by_variable(self._found.correlations**2)

    @property
    def contributions(self) -> Any:
        """Each measurement's share of each component."""
        return self._by_variable(self._found.contributions)

    @property
    def communalities(self) -> Any:
        """The share of each measurement's variance that the kept components hold together."""
        shares = {"variable": self.columns, "communality": self._found.communalities}
        return self._native(pl.DataFrame(shares))

    @property
    def rotated_variances(self) -> Any:
        """Each rotated component's variance and share. It needs ``rotate=``."""
        return self._native(frames.rotated_variances(self._found))

    @property
    def share_intervals(self) -> Any:
        """The 95% interval of each share of the variance. It needs ``bootstrap=``."""
        return self._native(frames.share_intervals(self._found))

    @property
    def loading_intervals(self) -> Any:
        """The 95% interval of each loading. It needs ``bootstrap=``."""
        return self._reader.table.to_native(frames.loading_intervals(self._found))

    @property
    def adequacy(self) -> Adequacy | Undefined:
        """The KMO measure and Bartlett's test, or the reason that they are undefined."""
        return self._found.adequacy

    @property
    def supplementary(self) -> Any:
        """The label and supplementary columns: eta² for groups, and correlations for numbers."""
        return self._native(frames.supplementary(self._related))

    @property
    def groups(self) -> Any:
        """Each group's mean score, v-test and cos², on each component."""
        return self._reader.table.to_native(frames.groups(self._related))

    @cached_property
    def scores(self) -> Any:
        """Each row's id, label and scores, as in a scores file. A row left out has no scores."""
        model, roles = self._found.model, self._found.roles
        limits = model.limit_pair(new_rows=False) if self._found.options.outliers else None
        blocks = self._blocks(self.n_components)
        return collect(self._reader.table, (block.scores_frame(roles, limits) for block in blocks))

    @cached_property
    def outliers(self) -> Any:
        """Each row's ``t2`` and ``q``, and whether either makes it an ``outlier``."""
        limits, roles = self.model.limit_pair(new_rows=False), self._found.roles
        blocks = self._blocks(3)
        parts = (labelled(b.batch.extras, roles, b.outlier_columns(limits)) for b in blocks)
        return collect(self._reader.table, parts)

    @cached_property
    def t2_contributions(self) -> Any:
        """Each measurement's part of each row's T²."""
        return self._by_row(lambda block: block.contributions()[0], self.columns)

    @cached_property
    def q_contributions(self) -> Any:
        """Each measurement's part of each row's Q."""
        return self._by_row(lambda block: block.contributions()[1], self.columns)

    @cached_property
    def row_cos2(self) -> Any:
        """The share of each row's squared distance from the centre along each component."""
        fit, names = self._found.fit, self._found.model.component_names
        return self._by_row(lambda block: row_cos2(fit, block.values), names)

    @cached_property
    def row_contributions(self) -> Any:
        """Each row's share of each component."""
        model, total = self._found.model, float(self.n_rows_used)
        if self._found.roles.weights is not None:
            total = sum(block.weights.sum() for block in self._blocks(0))
        return self._by_row(
            lambda block: row_contributions(model.axes, block.scores, block.weights / total),
            model.component_names,
        )

    @cached_property
    def _surveyed(self) -> Findings:
        if self._found.survey.sample is not None:
            return self._found
        limits = self.model.limit_pair(new_rows=False)
        survey = survey_rows(self._reader, self.model, limits=limits, sample=True)
        return replace(self._found, model=self.model, survey=survey)

    @property
    def _related(self) -> Findings:
        survey = self._found.survey
        return self._found if survey.categories or survey.correlations else self._surveyed

    def _native(self, frame: pl.DataFrame) -> Any:
        return self._reader.table.to_native(frame, index=frame.columns[0])

    def _by_variable(self, matrix: Array) -> Any:
        return self._native(frames.by_variable(self._found.model, matrix))

    def _blocks(self, width: int) -> Iterator[Scored]:
        """Score the rows again, for a result that holds `width` numbers for each."""
        require_components(self._found.model, "scores")
        n_bytes = 8 * self.n_rows * width
        require_memory(n_bytes, "A table of every row", "Write the scores to a file, with scores=.")
        return score_batches(self._found.model, self._reader.batches("Scoring rows"))

    def _by_row(self, rows_of: Callable[[Scored], Array], names: list[str]) -> Any:
        return collect_matrix(self._reader.table, self._blocks(2 * len(names)), rows_of, names)
