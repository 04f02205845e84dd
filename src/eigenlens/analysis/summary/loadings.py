"""How the measurements make up the components."""

from collections.abc import Iterator

import numpy as np

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.summary.extent import Extent, component_grid
from eigenlens.analysis.wording import column, percent
from eigenlens.engine import Array
from eigenlens.stats.interpretation import strongest

# The intervals of more components than this do not fit across a screen.
_INTERVALS_ACROSS = 3


def loadings_section(found: Findings, extent: Extent) -> Section:
    """Say which measurements make up each component."""
    model, rotation = found.model, found.model.rotation
    titles, (p, k) = model.component_names[: extent.components], model.loadings.shape
    loadings = model.loadings[:, : len(titles)]
    meaning = "How closely each measurement follows each component"
    if not found.options.standardize:
        meaning += ", in the measurement's units."
    else:
        meaning += "." if found.options.rotate == "promax" else ", from -1 to 1."
    parts: list[str | Grid]
    if p <= extent.variables:
        named = zip(model.names, _cells(found, loadings), found.communalities, strict=True)
        rows = [[name, *row, f"{kept:.0%}"] for name, row, kept in named]
        if rotation:
            shares = found.variances[: len(titles)] / found.fit.total_variance
            rows.append(["(share of variance)", *map(percent, shares), ""])
        parts = [meaning, Grid(["", *titles, "variance kept"], rows)]
    else:
        rows = []
        for index, title in enumerate(titles):
            top = _both_ends(loadings[:, index], extent.strongest)
            cells = zip(top, _cells(found, loadings[top, index, None]), strict=True)
            if rotation:
                title += f" ({percent(found.variances[index] / found.fit.total_variance)})"
            rows.append([title, ", ".join(f"{model.names[i]} ({cell})" for i, (cell,) in cells)])
        parts = [f"{meaning} The strongest of {p:,}:", Grid([], rows)]
    if k > len(titles) or p > extent.variables:
        parts.append("--loadings FILE writes them all.")
    return Section(f"Loadings, after {rotation.method} rotation" if rotation else "Loadings", parts)


def interval_parts(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    if found.intervals is None or (ends := found.loading_intervals) is None:
        return
    model = found.model
    titles = model.component_names[:_INTERVALS_ACROSS]
    shown = _leading_variables(found, len(titles), extent)
    cells = _cells(found, np.hstack(list(ends[:, shown, : len(titles)])))
    rows = [
        [
            model.names[i],
            *(f"{a} to {b}" for a, b in zip(row, row[len(titles) :], strict=False)),
        ]
        for i, row in zip(shown, cells, strict=True)
    ]
    yield f"95% intervals of loadings, from {found.intervals.n_resamples:,} resamples of the rows."
    yield Grid(["", *titles], rows)


def correlation_parts(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    rotation = found.model.rotation
    if rotation and rotation.method == "promax" and found.model.n_components > 1:
        titles = found.model.component_names[: extent.components]
        rows = dict(zip(titles, rotation.correlations, strict=False))
        yield component_grid(found, rows, "z.2f", extent)


def contribution_parts(found: Findings, extent: Extent) -> Iterator[str | Grid]:
    if found.model.n_components:
        parts, shown = found.contributions, _leading_variables(found, _INTERVALS_ACROSS, extent)
        yield "Each measurement's share of each component."
        # One more decimal for every tenfold of measurements keeps an even share visible.
        form = f".{max(len(str(len(parts))) - 1, 1)}%"
        yield component_grid(found, {found.model.names[i]: parts[i] for i in shown}, form, extent)


def _leading_variables(found: Findings, n_components: int, extent: Extent) -> list[int]:
    """Return every measurement or, if they are many, the strongest of the first components."""
    loadings = found.model.loadings
    if len(loadings) <= extent.variables:
        return list(range(len(loadings)))
    tops = (strongest(np.abs(one), extent.strongest) for one in loadings.T[:n_components])
    return list(dict.fromkeys(place for top in tops for place in top))


def _both_ends(loadings: Array, count: int) -> list[int]:
    """Return the strongest measurements and, if the component is a contrast, its other end."""
    top = strongest(np.abs(loadings), count)
    aligned = loadings * np.sign(loadings[top[0]])
    if aligned[top].min() > 0 and aligned.min() < -aligned.max() / 2:
        top.append(int(aligned.argmin()))
    return top


def _cells(found: Findings, loadings: Array) -> list[list[str]]:
    """Format a matrix of loadings: to two decimals where they are correlations."""
    if found.options.standardize:
        cells = [f"{value:z.2f}" for value in loadings.ravel().tolist()]
    else:
        cells = column(loadings.ravel(), 4)
    width = loadings.shape[1]
    return [cells[start : start + width] for start in range(0, len(cells), width)]
