"""How much of the variance each component holds, and how many are worth keeping."""

from collections.abc import Iterator

import numpy as np

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.summary.extent import BRIEF, Extent
from eigenlens.analysis.wording import column, listing, percent
from eigenlens.stats.interpretation import too_close

# The first components left out show how sharp the cut is.
_PAST_THE_CUT = 2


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
