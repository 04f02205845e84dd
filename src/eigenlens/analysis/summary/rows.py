"""What the rows' scores show: groups, other columns, outliers and classes."""

from collections.abc import Iterator

import numpy as np

from eigenlens.analysis.document import Grid
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.related import MAX_LEVELS
from eigenlens.analysis.summary.extent import FULL, Extent, component_grid
from eigenlens.analysis.unusual import Unusual
from eigenlens.analysis.wording import column, counted, listing, number, percent
from eigenlens.stats.interpretation import strongest


def related_parts(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    survey = found.survey
    if survey.categories:
        yield "The share of each component that differences between groups explain (eta squared)."
        eta2 = {name: categories.eta2 for name, categories in survey.categories.items()}
        yield component_grid(found, eta2, ".0%", extent)
    for name, categories in survey.categories.items():
        if categories.sums and (extent is FULL or name in found.roles.supplementary):
            sizes = categories.sums.weights
            order = sorted(strongest(sizes, min(2 * extent.rows, int(np.count_nonzero(sizes)))))
            centres = categories.sums.centroids[order, : extent.components]
            levels = categories.levels
            cells = np.reshape(column(centres.ravel(), 3), centres.shape).tolist()
            which = "each group" if len(order) == np.count_nonzero(sizes) else "the largest groups"
            yield f"The mean scores of {which}."
            rows = [[levels[i], *row] for i, row in zip(order, cells, strict=True)]
            yield Grid([name, *found.model.component_names[: extent.components]], rows)
    if survey.correlations:
        yield "Correlations with the components."
        yield component_grid(found, survey.correlations, "z.2f", extent)
    if survey.too_varied:
        names = listing(survey.too_varied, extent.names)
        yield f"Not compared, having more than {MAX_LEVELS:,} groups: {names}."


def outlier_parts(unusual: Unusual | None, extent: Extent) -> list[str | Grid]:
    """Say how many rows are beyond the limits, and list the worst."""
    if unusual is None:
        return []
    t2, q = ("no limit" if at is None else f"limit {number(at)}" for at in unusual.limits)
    share = percent(unusual.count / max(unusual.n_scored, 1))
    parts: list[str | Grid] = [
        f"Beyond a limit: {unusual.count:,} of {counted(unusual.n_scored, 'row')} ({share}). Of "
        f"clean rows, about {100 * (1 - unusual.level):.3g}% would be. T2 ({t2}) is how far a "
        f"row lies along the components, and Q ({q}) how badly they fit it."
    ]
    if worst := unusual.worst[: extent.rows]:
        columns = {
            "row": [f"{row.number + 1:,}" for row in worst],
            "id": [row.name or "" for row in worst],
            "most to blame": [row.blamed for row in worst],
            "T2": column(np.array([row.t2 for row in worst]), 4),
            "Q": column(np.array([row.q for row in worst]), 4),
        }
        if unusual.id is None:
            del columns["id"]
        rows = list(zip(*columns.values(), strict=True))
        parts.append(Grid(list(columns), rows, n_text=len(columns) - 2))
    return parts


def classification_parts(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    result = found.survey.classification
    if result is None:
        return
    accuracy, classes = result.accuracy, result.thresholds.classes
    yield (
        f"Cuts on PC1 give the right {result.column} for {percent(accuracy.cross_validated)} of "
        f"held-out rows ({accuracy.folds}-fold cross-validation), and {percent(accuracy.training)} "
        f"of the fitted ones. Always guessing the commonest gives {percent(accuracy.majority)}."
    )
    cuts = column(result.thresholds.cuts, 4)
    ends = zip(classes, ["", *cuts], [*cuts, ""], strict=True)
    rows = [[name, low, high] for name, low, high in ends]
    if len(rows) > 2 * extent.rows:
        rows[2 * extent.rows :] = [["...", "", ""]]
    yield Grid([result.column, "PC1 above", "up to"], rows)
    if len(result.coefficients) > extent.variables:
        yield "--json gives the formula of PC1."
        return
    axes = found.model.axes
    # Large means cancel against the intercept, and take digits with them.
    cancelled = np.abs(result.coefficients * axes.mean).max() / np.sqrt(axes.variances[0])
    digits = 5 + int(np.log10(max(cancelled, 1)))
    names = [f"*{name}" for name in found.model.names]
    terms = zip([*result.coefficients, result.intercept], [*names, ""], strict=True)
    formula = " ".join(f"{'+-'[bool(c < 0)]} {abs(c):.{digits}g}{name}" for c, name in terms if c)
    yield f"PC1 = {formula.removeprefix('+ ')}"
