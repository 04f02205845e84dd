"""The sections that every summary has: the data, the variance and the loadings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.wording import (
    column,
    counted,
    listed_names,
    listing,
    percent,
)
from eigenlens.engine import Array
from eigenlens.stats.interpretation import too_close


class Extent(NamedTuple):
    """The most of each thing that a summary shows."""

    names: int
    eigenvalues: int
    components: int
    variables: int  #: With more, each component lists its strongest instead.
    strongest: int
    rows: int


# The brief summary of any table stays within two screens.
BRIEF = Extent(names=16, eigenvalues=10, components=6, variables=30, strongest=5, rows=5)
FULL = Extent(names=100, eigenvalues=25, components=10, variables=100, strongest=10, rows=25)
# The first components left out show how sharp the cut is.
_PAST_THE_CUT = 2
# A column with this share of the variance is the first component, most often through its units.
_DOMINANT = 0.8


def headline(found: Findings) -> str:
    """Return the summary in one sentence."""
    fit, k = found.fit, found.model.n_components
    size = f"{counted(len(fit.mean), 'measurement')} on {counted(fit.n_rows, 'row')}"
    if not k:
        return f"{found.name}: no component is kept from {size}."
    return (
        f"{found.name}: {counted(k, 'component keeps', 'components keep')} "
        f"{percent(float(fit.shares.sum()))} of the variance in {size}."
    )


def data_section(found: Findings, extent: Extent) -> Section:
    """Say which columns and rows were used, and how."""
    roles, set_aside = found.roles, defaultdict(list)
    for name, reason in roles.set_aside.items():
        set_aside[reason].append(name)
    aside = [f"{listed_names(names, extent.names)} ({why})" for why, names in set_aside.items()]
    constant = listed_names(found.constant_columns, extent.names)
    n_constant = counted(len(found.constant_columns), "column")
    terms = {
        "Measurements": listed_names(roles.measurements, extent.names),
        "Id": roles.id,
        "Label": roles.label,
        "Classes": roles.classify,
        "Supplementary": listed_names(roles.supplementary, extent.names),
        "Set aside": "; ".join(aside),
        "Constant": constant and f"{constant} ({n_constant} with no variance, so no part to play)",
        "Weights": _weights(found),
        "Missing": " ".join(_gaps(found, extent)),
        "Scaling": _scaling(found),
    }
    rows = [[term, text] for term, text in terms.items() if text]
    return Section("Data", [Grid([], rows + [["Note", note] for note in found.notes])])


def _weights(found: Findings) -> str:
    if found.roles.weights is None:
        return ""
    n, n_rows, census = found.fit.n_samples, found.fit.n_rows, found.census
    # Whole weights add up to more than the rows, and Kish's size is less, unless all are equal.
    if math.isclose(n, n_rows):
        text = f"{found.roles.weights}: all equal, so n = {n_rows:,}."
    elif n > n_rows:
        text = f"{found.roles.weights}: whole numbers, taken as repeated rows, so n = {n:,.0f}."
    else:
        text = f"{found.roles.weights}: relative, so n = {n:,.1f}, Kish's effective size."
    unscored = census.n_incomplete if found.options.missing == "drop" else census.n_empty
    if weightless := census.n_rows - unscored - n_rows:
        text += f" Weight 0 leaves out {counted(weightless, 'row')}."
    return text


def _gaps(found: Findings, extent: Extent) -> Iterator[str]:
    census, cells = found.census, found.missing_cells
    if not cells:
        return
    total = sum(cells.values())
    places = listing([f"{name} ({n:,})" for name, n in cells.items()], extent.strongest)
    share = percent(total / (census.n_rows * len(found.fit.mean)))
    yield f"{counted(total, 'cell')} ({share}), in {places}."
    if found.options.missing == "drop":
        yield f"Left out, for gaps: {census.n_incomplete:,} of {census.n_rows:,} rows."
        return
    if partial := census.n_incomplete - census.n_empty:
        yield f"Estimated from the other measurements in {counted(partial, 'row')}."
    if census.n_empty:
        yield f"Left out, with no measurement at all: {census.n_empty:,} of {census.n_rows:,} rows."
    if found.model.imputer and not found.model.imputer.converged:
        yield "The estimates had NOT settled: leave out the columns with the most gaps."


def _scaling(found: Findings) -> str:
    options = found.options
    text = {
        (True, True): "standardised, so units do not matter (the correlation matrix)",
        (True, False): "centred, in their own units (the covariance matrix)",
        (False, True): "not centred, and scaled to a mean square of 1",
        (False, False): "neither centred nor scaled, so variance means mean square",
    }[options.center, options.standardize]
    shares = found.fit.column_variances / found.fit.total_variance
    if not options.standardize and len(shares) > 2 and shares.max() > _DOMINANT:
        largest = found.model.names[shares.argmax()]
        text += f"; {largest} alone has {percent(shares.max())} of the variance"
    return text if options.ddof == 1 else f"{text}; divisor {divisor(options.ddof)}"


def divisor(ddof: int) -> str:
    return f"n - {ddof}" if ddof else "n"


def variance_section(found: Findings, extent: Extent) -> Section:
    """Give each component's share, and what the usual rules would keep."""
    fit, k = found.fit, found.model.n_components
    wanted = k + _PAST_THE_CUT if extent is BRIEF else extent.eigenvalues
    values = fit.spectrum[: min(wanted, extent.eigenvalues)]
    shares, noise = values / fit.total_variance, found.counts.noise[: len(values)]
    figures = column(np.r_[values, noise], 5)
    columns = {
        "": [f"PC{index + 1}" for index in range(len(values))],
        "kept": ["yes" if index < k else "" for index in range(len(values))],
        "eigenvalue": figures[: len(values)],
        "from noise": figures[len(values) :],
        "share": [percent(share) for share in shares],
        "running total": [percent(share) for share in np.cumsum(shares)],
    }
    if found.intervals:
        ends = found.intervals.shares.T
        columns["95% interval of share"] = [f"{percent(a)} to {percent(b)}" for a, b in ends]
    rows = [[c[i] if i < len(c) else "" for c in columns.values()] for i in range(len(values))]
    if k > len(values):
        last = column(np.r_[values[0], fit.variances[-1]], 5)[1]
        rest = [f"PC{k}", "yes", last, "", percent(fit.shares[-1]), percent(fit.shares.sum())]
        padding = [""] * len(columns)
        rows += [["...", *padding[1:]]] * (k > len(values) + 1) + [rest + padding[len(rest) :]]
    return Section("Variance", [Grid(list(columns), rows, n_text=2), " ".join(_advice(found))])


def _advice(found: Findings) -> Iterator[str]:
    counts, k = found.counts, found.model.n_components

    def said(count: int | None) -> str:
        return f"{counts.known:,} or more" if count is None else f"{count:,}"

    if counts.parallel == 0:
        yield (
            "No component stands out from noise (parallel analysis): unrelated columns would give "
            "as much."
        )
    else:
        verb = "component stands" if counts.parallel == 1 else "components stand"
        yield f"{said(counts.parallel)} {verb} out from noise (parallel analysis)."
    if found.options.components == "auto" and counts.parallel is not None and counts.parallel < k:
        yield f"{k} are kept, to make a picture." if k > 1 else "The only one is kept."
    yield f"Kaiser's rule would keep {said(counts.kaiser)}."
    first, second, third = (said(count) for count in counts.for_share.values())
    yield f"It takes {first} to keep 80% of the variance, {second} for 90% and {third} for 95%."
    if close := too_close(found.fit):
        yield f"Too close to tell apart, so another sample could mix them: {_runs(close)}."


def _runs(indices: list[int]) -> str:
    """Name the runs of components of which each is too close to the next."""
    starts = [index for index in indices if index - 1 not in indices]
    ends = [index + 1 for index in indices if index + 1 not in indices]
    pairs = zip(starts, ends, strict=True)
    return listing([f"PC{a + 1} {'to' if b > a + 1 else 'and'} PC{b + 1}" for a, b in pairs], 4)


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
        named = zip(model.names, loading_cells(found, loadings), found.communalities, strict=True)
        rows = [[name, *row, f"{kept:.0%}"] for name, row, kept in named]
        if rotation:
            shares = found.variances[: len(titles)] / found.fit.total_variance
            rows.append(["(share of variance)", *map(percent, shares), ""])
        parts = [meaning, Grid(["", *titles, "variance kept"], rows)]
    else:
        rows = []
        for index, title in enumerate(titles):
            top = _both_ends(loadings[:, index], extent.strongest)
            cells = zip(top, loading_cells(found, loadings[top, index, None]), strict=True)
            if rotation:
                title += f" ({percent(found.variances[index] / found.fit.total_variance)})"
            rows.append([title, ", ".join(f"{model.names[i]} ({cell})" for i, (cell,) in cells)])
        parts = [f"{meaning} The strongest of {p:,}:", Grid([], rows)]
    if k > len(titles) or p > extent.variables:
        parts.append("--loadings FILE writes them all.")
    return Section(f"Loadings, after {rotation.method} rotation" if rotation else "Loadings", parts)


def _both_ends(loadings: Array, count: int) -> list[int]:
    """Return the strongest measurements and, if the component is a contrast, its other end."""
    top = strongest(loadings, count)
    aligned = loadings * np.sign(loadings[top[0]])
    if aligned[top].min() > 0 and aligned.min() < -aligned.max() / 2:
        top.append(int(aligned.argmin()))
    return top


def loading_cells(found: Findings, loadings: Array) -> list[list[str]]:
    """Format a matrix of loadings: to two decimals where they are correlations."""
    if found.options.standardize:
        cells = [f"{value:z.2f}" for value in loadings.ravel().tolist()]
    else:
        cells = column(loadings.ravel(), 4)
    width = loadings.shape[1]
    return [cells[start : start + width] for start in range(0, len(cells), width)]


def strongest(loadings: Array, count: int) -> list[int]:
    """Return the places of the largest loadings, largest first."""
    return [int(place) for place in np.argsort(-np.abs(loadings), kind="stable")[:count]]
