"""The few plain sentences with which the report opens."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.analysis.wording import counted, percent
from eigenlens.charts import Subject
from eigenlens.engine import Array
from eigenlens.stats.interpretation import strongest

if TYPE_CHECKING:
    from eigenlens.analysis import Analysis

# More components, or more names in a sentence, and nobody reads on. The tables have the rest.
_DESCRIBED, _NAMED, _LETTERS = 5, 4, 60
# A variable drives a component if its loading is at least this share of the largest.
_DRIVING = 0.7
# Cohen's "medium" effect: groups that explain less of every component hardly differ.
_NOTABLE_ETA2 = 0.06
# Two groups are apart if there is no overlap within this many standard deviations of their means.
_APART = 2.0


def opening(analysis: "Analysis") -> dict[str, list[str]]:
    """Return sentences under each of the questions that the analysis can answer."""
    answers = {
        "How many components matter": [" ".join(_how_many(analysis))],
        "What drives them": list(_drivers(analysis.plot.subject)),
        "Which groups separate": list(_groups(analysis)),
        "What other columns follow": list(_quantities(analysis)),
        "Which rows are unusual": [" ".join(_unusual(analysis))],
    }
    return {question: lines for question, lines in answers.items() if any(lines)}


def _how_many(analysis: "Analysis") -> Iterator[str]:
    fit, k, found = analysis.model.decomposition, analysis.n_components, analysis.counts.parallel
    size = f"{counted(len(fit.mean), 'measurement')} on {counted(fit.n_rows, 'row')}"
    if found == 0:
        yield f"None stands out from noise: {size} would show as much if they were unrelated."
    else:
        count = f"At least {analysis.counts.known:,}" if found is None else f"{found:,}"
        verb = "component stands" if found == 1 else "components stand"
        yield f"{count} {verb} out from noise, in {size}."
    kept = "The first holds" if k == 1 else f"The first {k:,} hold"
    yield f"{kept} {percent(float(fit.shares.sum()))} of the variance"
    yield f"and {'is' if k == 1 else 'are'} shown here" + (
        f", after {analysis.model.rotation.method} rotation." if analysis.model.rotation else "."
    )


def _drivers(subject: Subject) -> Iterator[str]:
    for i, loadings in enumerate(subject.loadings.T[:_DESCRIBED]):
        if top := np.abs(loadings).max():
            sides = {"rises": loadings / top, "falls": -loadings / top}
            said = [
                f"{verb} with {_leaders(subject, side)}"
                for verb, side in sides.items()
                if side.max() >= _DRIVING
            ]
            yield f"{subject.title(i)} {', and '.join(said)}."


def _leaders(subject: Subject, strengths: Array) -> str:
    """Name the variables that drive a component one way or, in a spectrum, the stretches."""
    driving, names = strengths >= _DRIVING, subject.columns
    if subject.positions is None:
        leaders = strongest(strengths, int(driving.sum()))
        return _listed([names[j] for j in leaders])
    starts, stops = np.flatnonzero(np.diff(driving, prepend=0, append=0)).reshape(-1, 2).T
    widest = np.sort(np.argsort(starts - stops, kind="stable")[:_NAMED])
    runs = zip(starts[widest], stops[widest] - 1, strict=True)
    return "columns " + _joined(
        [f"{names[a]} to {names[b]}" if b > a else names[a] for a, b in runs]
    )


def _quantities(analysis: "Analysis") -> Iterator[str]:
    for name, correlations in list(analysis.survey.correlations.items())[:_NAMED]:
        best = int(np.abs(np.nan_to_num(correlations)).argmax())
        yield (
            f"{_quoted(name)} follows {analysis.plot.subject.name(best)} most closely, with a "
            f"correlation of {np.nan_to_num(correlations[best]):z.2f}."
        )


def _groups(analysis: "Analysis") -> Iterator[str]:
    subject, survey, label = analysis.plot.subject, analysis.survey, analysis.model.label
    if label in survey.categories and (sums := survey.categories[label].sums):
        eta2, n_groups = np.nan_to_num(sums.eta2), np.count_nonzero(sums.weights)
        best, n = int(eta2.argmax()), subject.decomposition.n_samples
        # Groups drawn at random explain this much, on average.
        chance = (n_groups - 1) / (n - 1)
        explained = f"{eta2[best]:.0%} of the spread along {subject.name(best)}"
        if n_groups > 1 and eta2[best] - chance > _NOTABLE_ETA2 * (1 - chance):
            yield " ".join([f"{label} explains {explained}.", *_separation(subject)])
        elif n_groups > 1:
            yield f"On these components the groups of {label} hardly differ: {explained} at most."
    if found := survey.classification:
        yield (
            f"Cuts on PC1 alone give the right {found.column} for "
            f"{percent(found.accuracy.cross_validated)} of held-out rows, against "
            f"{percent(found.accuracy.majority)} from always guessing the commonest."
        )


def _separation(subject: Subject) -> Iterator[str]:
    """Say which groups have clear space around them, in the space of the leading components."""
    cloud, members = subject.cloud, {}
    for group in cloud.categories:
        points, _ = cloud.typical(cloud.rows.scores[:, :_DESCRIBED], group.index)
        if len(points) > 2:
            members[str(group.name)] = points
    overlapping: set[str] = set()
    for a, b in combinations(members, 2):
        if not {a, b} <= overlapping and not _are_apart(members[a], members[b]):
            overlapping |= {a, b}
    apart = [name for name in members if name not in overlapping]
    if len(members) > 1 and not overlapping:
        yield f"{_listed(apart)} stand clear of each other."
    elif overlapping and not apart:
        yield "Every group overlaps another."
    elif overlapping:
        rest = _listed([name for name in members if name in overlapping])
        yield f"{_listed(apart)} {'stands' if len(apart) == 1 else 'stand'} apart; {rest} overlap."


def _are_apart(a: Array, b: Array) -> bool:
    """Look along each component, and along the line that joins the two means."""
    gap = a.mean(axis=0) - b.mean(axis=0)
    directions = np.column_stack([gap / (np.abs(gap).max() or 1.0), np.eye(len(gap))])
    spreads = (a @ directions).std(axis=0, ddof=1) + (b @ directions).std(axis=0, ddof=1)
    return bool((np.abs(gap @ directions) > _APART * spreads).any())


def _unusual(analysis: "Analysis") -> Iterator[str]:
    unusual = analysis.survey.unusual
    if unusual is None or unusual.limits == (None, None):
        return
    if not unusual.count:
        yield "None: every row is within the outlier limits."
        return
    n, rate = unusual.n_scored, 1 - unusual.level
    # Two standard deviations of a binomial count, and at least a tenth more than expected.
    margin = max(2 * np.sqrt(n * rate * (1 - rate)), 0.1 * n * rate)
    verdict = "more" if unusual.count > n * rate + margin else "no more"
    yield (
        f"{unusual.count:,} of {n:,} rows ({percent(unusual.count / n)}) "
        f"{'is' if unusual.count == 1 else 'are'} beyond the outlier limits, which is {verdict} "
        "than chance would explain."
    )
    worst = []
    for row in unusual.worst[:3]:
        name = _quoted(row.name) if row.name else f"row {row.number + 1:,}"
        name = f"{unusual.id or 'id'} {name}" if name.isdigit() else name
        worst.append(f"{name} (mainly for {_quoted(row.blamed)})")
    yield f"Look first at {_joined(worst)}."


def _listed(names: Sequence[str]) -> str:
    """Name the first few, whole, and count the rest."""
    lengths = np.cumsum([len(name) for name in names[: _NAMED + 1]])
    count = max(1, int(np.searchsorted(lengths, _LETTERS)))
    if count >= len(names):
        return _joined([_quoted(name) for name in names])
    count = min(count, _NAMED - 1)
    return _joined([*map(_quoted, names[:count]), f"{len(names) - count:,} more"])


def _quoted(name: str) -> str:
    """Mark where a name ends, if it could be read as part of the sentence."""
    return f"“{name}”" if name.count(" ") > 1 or "," in name else name


def _joined(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
