"""The one further pass, shared by everything that needs each row's scores."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.analysis.classes import Classes, Classification
from eigenlens.analysis.labels import Conversion, as_text, is_quantity
from eigenlens.analysis.reading import Reader
from eigenlens.analysis.related import Categories, Quantity
from eigenlens.analysis.unusual import Unusual
from eigenlens.engine import Array
from eigenlens.model.model import LimitPair, Model
from eigenlens.model.scoring import Scored, score_batches
from eigenlens.tables import Batch, Roles, Table

if TYPE_CHECKING:
    from eigenlens.charts import Rows


@dataclass(frozen=True)
class Survey:
    """What the rows showed. Its size does not grow with their number."""

    #: For the label, if it names groups, and each supplementary column that does.
    categories: dict[str, Categories] = field(default_factory=dict)
    #: For those that are numeric, their correlations with the scores.
    correlations: dict[str, Array] = field(default_factory=dict)
    #: Those that have too many groups to tally.
    too_varied: tuple[str, ...] = ()
    unusual: Unusual | None = None
    classification: Classification | None = None
    sample: "Rows | None" = None


def survey_rows(
    reader: Reader,
    model: Model,
    *,
    limits: LimitPair | None = None,
    sample: bool = False,
    each: Callable[[Scored], None] = lambda block: None,
) -> Survey:
    """Score every row.

    With `limits`, tally outliers; with `sample`, choose rows for the charts; and give `each` every
    block.
    """
    roles = reader.table.roles
    blocks = score_batches(model, reader.batches("Scoring rows"))
    first = next(blocks)
    related = _related(reader.table, first.batch)
    unusual = Unusual(limits, model.limits.level, roles.id) if limits and model.limits else None
    classes = None if roles.classify is None else Classes(roles.classify)
    tallies = [tally.add for tally in (*related.values(), unusual, classes) if tally]

    def tallied(block: Scored) -> Scored:
        for add in [*tallies, each]:
            add(block)
        return block

    blocks, chosen = map(tallied, chain([first], blocks)), None
    if sample:
        from eigenlens.charts import sample_rows

        coloured = isinstance(related.get(roles.label or ""), Quantity)
        as_label = reader.table.as_numbers if coloured else as_text
        chosen = sample_rows(_chart_rows(block, roles, as_label) for block in blocks)
    else:
        deque(blocks, maxlen=0)

    return Survey(
        categories={n: t for n, t in related.items() if isinstance(t, Categories) and t.sums},
        correlations={
            n: t.sums.correlations for n, t in related.items() if isinstance(t, Quantity) and t.sums
        },
        too_varied=tuple(name for name, tally in related.items() if not tally.sums),
        unusual=unusual,
        classification=classes.classification(model) if classes else None,
        sample=chosen,
    )


def _related(table: Table, first: Batch) -> dict[str, Categories | Quantity]:
    roles = table.roles
    numeric = {name: first.extras[name].dtype.is_float() for name in roles.supplementary}
    if roles.label is not None:
        numeric = {roles.label: is_quantity(first.extras[roles.label], table.as_numbers)} | numeric
    return {
        name: Quantity(name, table.as_numbers) if yes else Categories(name)
        for name, yes in numeric.items()
    }


def _chart_rows(block: Scored, roles: Roles, as_label: Conversion) -> "Rows":
    from eigenlens.charts import Rows

    batch, (t2, q) = block.batch, block.distances
    return Rows(
        numbers=block.start + np.arange(len(batch.values)),
        scores=block.scores,
        values=batch.values,
        weights=batch.weights,
        names=None if roles.id is None else batch.extras[roles.id],
        label=None if roles.label is None else as_label(batch.extras[roles.label]),
        target=None if roles.classify is None else as_text(batch.extras[roles.classify]),
        t2=t2,
        q=q,
    )
