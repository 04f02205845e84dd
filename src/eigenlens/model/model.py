"""The public record of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.engine import Array, Decomposition
from eigenlens.errors import InputError
from eigenlens.files import StrPath, atomic
from eigenlens.stats import interpretation
from eigenlens.stats.imputation import Imputer
from eigenlens.stats.limits import Limits
from eigenlens.stats.rotation import Rotation
from eigenlens.stats.threshold import Thresholds

if TYPE_CHECKING:
    from eigenlens.tables import Table

MISSING = ("impute", "drop", "error")

#: The limits on T² and on Q.
LimitPair = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Principal components with the names of their columns. It holds no row of the data.

    Get one from ``analyze(...).model``, ``PCA.model_`` or `load`.

    Attributes
    ----------
    decomposition : Decomposition
        The mean, scale, components and variances.
    columns : sequence of str or None
        The measurements. None if they had no names: new rows are then an array of that width.
    imputer : Imputer or None
        What fills gaps. None stands for the one that the decomposition implies.
    whiten : bool
        Whether scores are scaled to variance 1. Rotated scores always are.
    missing : {"impute", "drop", "error"}
        Whether a row with gaps gets its expected scores, gets empty scores, or is refused.
    rotation : Rotation or None
    limits : Limits or None
        The limits on T² and Q.
    thresholds : Thresholds or None
        Cuts on the first score, and the classes between them.
    class_type : {"text", "integer", "float", "boolean"}
        The type in which predicted classes come back.
    id, label : str or None
        Columns that are copied from new data to its scores, where it has them.
    """

    decomposition: Decomposition
    columns: Sequence[str] | None = None
    imputer: Imputer | None = None
    whiten: bool = False
    missing: str = "impute"
    rotation: Rotation | None = None
    limits: Limits | None = None
    thresholds: Thresholds | None = None
    class_type: str = "text"
    id: str | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        if self.missing not in MISSING:
            raise InputError(
                f"{self.missing!r} is not a way to treat missing values.\n"
                f"Use one of: {', '.join(MISSING)}."
            )

    def __repr__(self) -> str:
        rotated = f", {self.rotation.method}" if self.rotation else ""
        return f"<Model: {self.n_components} components of {len(self.names):,} columns{rotated}>"

    @property
    def n_components(self) -> int:
        return len(self.decomposition.variances)

    @cached_property
    def names(self) -> list[str]:
        """The names of the measurements: V1, V2, ... if they had none."""
        if self.columns is None:
            return [f"V{number + 1}" for number in range(len(self.decomposition.mean))]
        return [str(name) for name in self.columns]

    @property
    def component_names(self) -> list[str]:
        return [f"PC{number + 1}" for number in range(self.n_components)]

    @property
    def loadings(self) -> Array:
        """One row for each measurement, rotated if the model is."""
        return interpretation.loadings(self.decomposition, self.rotation)

    @cached_property
    def axes(self) -> Decomposition:
        """The decomposition with rotation and whitening folded into its components."""
        fit = self.decomposition
        if not (self.rotation or self.whiten):
            return fit
        rotation = self.rotation or Rotation("none", np.eye(self.n_components))
        weights = rotation.scores(fit, fit.components.T).T
        return replace(fit, components=weights, variances=np.sign(fit.variances))

    @cached_property
    def filler(self) -> Imputer:
        """The imputer, or the one that the decomposition implies."""
        return self.imputer or Imputer.from_decomposition(self.decomposition)

    def transform(
        self, data: Any, *, outliers: bool = False, missing: str | None = None, **reading: Any
    ) -> Any:
        """Return the scores of new rows, centred and scaled as the fitted rows were.

        Parameters
        ----------
        data : path, data frame or array
            Columns are matched by name, in any order. Columns without names are taken in order.
        outliers : bool
            Add ``t2``, ``q`` and ``outlier``, against the limits for new rows.
        missing : {"impute", "drop", "error"}, optional
            How to treat gaps. The default is the model's own way.
        **reading
            ``transpose``, ``sheet``, ``delimiter``, ``decimal``, ``header`` and ``encoding``.

        Returns
        -------
        data frame
            One row for each row of `data`: its id and label, ``PC1`` ... ``PCk``, and
            ``predicted`` if the model classifies. In the library of `data`, or else Polars.
        """
        from eigenlens.model.scoring import collect, score_batches

        model = replace(self, missing=missing) if missing else self
        limits = self.limit_pair(new_rows=True) if outliers else None
        table = model.open(data, **reading)
        blocks = score_batches(model, table.batches())
        return collect(table, (b.scores_frame(table.roles, limits, predict=True) for b in blocks))

    def contributions(self, data: Any, **reading: Any) -> tuple[Any, Any]:
        """Return two tables: each measurement's part of each new row's T², and of its Q."""
        from eigenlens.model.scoring import collect_matrix, score_batches

        table = self.open(data, **reading)
        blocks = list(score_batches(self, table.batches()))
        return (
            collect_matrix(table, blocks, lambda block: block.contributions()[0], self.names),
            collect_matrix(table, blocks, lambda block: block.contributions()[1], self.names),
        )

    def save(self, path: StrPath) -> None:
        """Write the model as an npz file, which `load` and every later release can open."""
        from eigenlens.model.archive import write_model

        with atomic(path) as draft:
            write_model(self, draft)

    def open(self, data: Any, **reading: Any) -> "Table":
        """Return new data as a table whose measurements are the model's, in the model's order."""
        from eigenlens.tables import ReadOptions, open_new_data

        fit = self.decomposition
        spreads = np.sqrt(fit.column_variances) * (1 if fit.scale is None else fit.scale)
        return open_new_data(
            data,
            self.names,
            ReadOptions(**reading),
            id=self.id,
            label=self.label,
            allow_missing=self.missing != "error",
            exact_width=self.columns is None,
            sizes=np.hypot(fit.mean, spreads).tolist(),
        )

    def limit_pair(self, *, new_rows: bool) -> LimitPair:
        """Return the limits on T² and Q, for new rows or for those of the fit."""
        if self.limits is None:
            raise InputError(
                "this model has no outlier limits.\n"
                "Models from eigenlens.analyze and `eigenlens fit` have them."
            )
        limits = self.limits
        return (limits.t2_new, limits.q_new) if new_rows else (limits.t2, limits.q)


def load(path: StrPath) -> Model:
    """Open a model that `Model.save` or ``eigenlens fit --model`` wrote.

    The file holds no pickle, so opening it runs no code.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model, or from a later release.
    """
    from eigenlens.model.archive import read_model

    return read_model(path)
