"""The sections of a summary that appear when there is something to put in them."""

from collections.abc import Iterator, Sequence

import numpy as np

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.related import MAX_LEVELS
from eigenlens.analysis.summary import (
    BRIEF,
    FULL,
    Extent,
    data_section,
    divisor,
    loading_cells,
    loadings_section,
    strongest,
    variance_section,
)
from eigenlens.analysis.unusual import Unusual
from eigenlens.analysis.wording import column, counted, listing, number, percent
from eigenlens.engine import Array
from eigenlens.stats.adequacy import Undefined

# Kaiser's (1974) grades of the KMO measure, in plainer words.
_KMO_GRADES = ((0.8, "good"), (0.7, "fair"), (0.6, "modest"), (0.5, "weak"), (0.0, "poor"))
# The intervals of more components than this do not fit across a screen.
_INTERVALS_ACROSS = 3


def sections(found: Findings, details: bool) -> list[Section]:
    """Return the whole summary."""
    extent = FULL if details else BRIEF
    result = [data_section(found, extent), variance_section(found, extent)]
    if found.model.n_components:
        result.append(loadings_section(found, extent))
    optional = {
        "Uncertainty": _intervals(found, extent),
        "Correlations between the components": _component_correlations(found, extent),
        "Contributions": _contributions(found, extent) if details else [],
        "Other columns": _related(found, extent),
        "Outliers": _outliers(found, extent),
        "Classification": _classification(found, extent),
        "Suitability": _adequacy(found) if details else [],
        "Conventions": _conventions(found) if details else [],
    }
    filled = (Section(title, list(parts)) for title, parts in optional.items())
    return result + [section for section in filled if section.parts]


def _intervals(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    if found.intervals is None or (ends := found.loading_intervals) is None:
        return
    model = found.model
    titles = model.component_names[:_INTERVALS_ACROSS]
    shown = _leading_variables(found, len(titles), extent)
    cells = loading_cells(found, np.hstack(list(ends[:, shown, : len(titles)])))
    rows = [
        [
            model.names[i],
            *(f"{a} to {b}" for a, b in zip(row, row[len(titles) :], strict=False)),
        ]
        for i, row in zip(shown, cells, strict=True)
    ]
    yield f"95% intervals of loadings, from {found.intervals.n_resamples:,} resamples of the rows."
    yield Grid(["", *titles], rows)


def _leading_variables(found: Findings, n_components: int, extent: Extent) -> list[int]:
    """Return every measurement or, if they are many, the strongest of the first components."""
    loadings = found.model.loadings
    if len(loadings) <= extent.variables:
        return list(range(len(loadings)))
    tops = (strongest(one, extent.strongest) for one in loadings.T[:n_components])
    return list(dict.fromkeys(place for top in tops for place in top))


def _component_correlations(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    rotation = found.model.rotation
    if rotation and rotation.method == "promax" and found.model.n_components > 1:
        titles = found.model.component_names[: extent.components]
        yield _grid(found, dict(zip(titles, rotation.correlations, strict=False)), "z.2f", extent)


def _contributions(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    if found.model.n_components:
        parts, shown = found.contributions, _leading_variables(found, _INTERVALS_ACROSS, extent)
        yield "Each measurement's share of each component."
        # One more decimal for every tenfold of measurements keeps an even share visible.
        form = f".{max(len(str(len(parts))) - 1, 1)}%"
        yield _grid(found, {found.model.names[i]: parts[i] for i in shown}, form, extent)


def _related(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    survey = found.survey
    if survey.categories:
        yield "The share of each component that differences between groups explain (eta squared)."
        yield _grid(found, {name: c.eta2 for name, c in survey.categories.items()}, ".0%", extent)
    for name, categories in survey.categories.items():
        if categories.sums and (extent is FULL or name in found.roles.supplementary):
            sizes = categories.sums.weights
            order = sorted(strongest(sizes, min(2 * extent.rows, int(np.count_nonzero(sizes)))))
            centres, levels = (
                categories.sums.centroids[order, : extent.components],
                categories.levels,
            )
            cells = np.reshape(column(centres.ravel(), 3), centres.shape).tolist()
            which = "each group" if len(order) == np.count_nonzero(sizes) else "the largest groups"
            yield f"The mean scores of {which}."
            rows = [[levels[i], *row] for i, row in zip(order, cells, strict=True)]
            yield Grid([name, *found.model.component_names[: extent.components]], rows)
    if survey.correlations:
        yield "Correlations with the components."
        yield _grid(found, survey.correlations, "z.2f", extent)
    if survey.too_varied:
        names = listing(survey.too_varied, extent.names)
        yield f"Not compared, having more than {MAX_LEVELS:,} groups: {names}."


def _grid(found: Findings, rows: dict[str, Array], form: str, extent: Extent) -> Grid:
    """Return named rows of one number for each component."""
    titles = found.model.component_names[: extent.components]
    cells = [[name, *(format(v, form) for v in row[: len(titles)])] for name, row in rows.items()]
    if len(cells) > extent.variables:
        cells[extent.variables :] = [["...", *[""] * len(titles)]]
    return Grid(["", *titles], cells)


def _outliers(found: Findings, extent: Extent) -> Sequence[str | Grid]:
    unusual, limits = found.survey.unusual, found.model.limits
    if not (found.options.outliers and unusual and limits):
        return []
    return outlier_parts(unusual, limits.level, extent.rows)


def outlier_parts(unusual: Unusual, level: float, n_rows: int) -> list[str | Grid]:
    """Say how many rows are beyond the limits, and list the worst."""
    t2, q = ("no limit" if at is None else f"limit {number(at)}" for at in unusual.limits)
    share = percent(unusual.count / max(unusual.n_scored, 1))
    parts: list[str | Grid] = [
        f"Beyond a limit: {unusual.count:,} of {counted(unusual.n_scored, 'row')} ({share}). Of "
        f"clean rows, about {100 * (1 - level):.3g}% would be. T2 ({t2}) is how far a row lies "
        f"along the components, and Q ({q}) how badly they fit it."
    ]
    if worst := unusual.worst[:n_rows]:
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


def _classification(found: Findings, extent: Extent) -> Iterator[str | Grid]:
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


def _adequacy(found: Findings) -> Iterator[str]:
    result = found.adequacy
    if isinstance(result, Undefined):
        yield f"KMO and Bartlett's test are undefined, since {result.reason}."
        return
    grade = next(word for least, word in _KMO_GRADES if round(result.kmo, 2) >= least)
    order = np.argsort(result.kmo_by_column)[: BRIEF.strongest]
    lowest = [(found.model.names[i], result.kmo_by_column[i]) for i in order]
    named = ", ".join(f"{name} ({kmo:.2f})" for name, kmo in lowest if not np.isnan(kmo))
    yield (
        f"KMO is {result.kmo:.2f}, which is {grade}. It is near 1 when the correlations are shared "
        f"among many measurements, and not only pairs. The lowest: {named}."
    )
    chance = "p < 0.0001" if result.p_value < 1e-4 else f"p = {result.p_value:.4f}"
    yield (
        f"Bartlett's test against unrelated measurements: chi-square {result.chi_square:,.1f} "
        f"on {counted(result.dof, 'degree')} of freedom, {chance}."
    )


def _conventions(found: Findings) -> Iterator[Grid]:
    fit = found.fit
    scores = "rotated, with variance 1" if found.model.rotation else "variance = eigenvalue"
    terms = {
        "Divisor": f"{divisor(fit.ddof)}, for scaling and variances; n = {fit.n_samples:,.10g}",
        "Signs": "the entry of largest magnitude in each component is positive",
        "Loadings": "unit eigenvectors, times the square root of their eigenvalue",
        "Scores": f"projected rows; {scores}",
        "From noise": "the eigenvalue that unrelated columns exceed 1 time in 20",
        "Solver": f"{fit.solver}: {fit.reason}",
    }
    yield Grid([], list(terms.items()))
