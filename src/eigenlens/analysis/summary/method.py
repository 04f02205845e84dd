"""What was done to the columns and rows, whether they suit a PCA, and the conventions."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.summary.extent import BRIEF, Extent
from eigenlens.analysis.wording import counted, listed_names, listing, percent
from eigenlens.stats.adequacy import Undefined

# A column with this share of the variance is the first component, most often through its units.
_DOMINANT = 0.8
# Kaiser's (1974) grades of the KMO measure, in plainer words.
_KMO_GRADES = ((0.8, "good"), (0.7, "fair"), (0.6, "modest"), (0.5, "weak"), (0.0, "poor"))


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


def adequacy_parts(found: Findings) -> Iterator[str]:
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


def convention_parts(found: Findings) -> Iterator[Grid]:
    fit = found.fit
    scores = "rotated, with variance 1" if found.model.rotation else "variance = eigenvalue"
    terms = {
        "Divisor": f"{_divisor(fit.ddof)}, for scaling and variances; n = {fit.n_samples:,.10g}",
        "Signs": "the entry of largest magnitude in each component is positive",
        "Loadings": "unit eigenvectors, times the square root of their eigenvalue",
        "Scores": f"projected rows; {scores}",
        "From noise": "the eigenvalue that unrelated columns exceed 1 time in 20",
        "Solver": f"{fit.solver}: {fit.reason}",
    }
    yield Grid([], list(terms.items()))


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
    return text if options.ddof == 1 else f"{text}; divisor {_divisor(options.ddof)}"


def _divisor(ddof: int) -> str:
    return f"n - {ddof}" if ddof else "n"
