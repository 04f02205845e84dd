"""Which charts the report shows, each in every view that its chooser offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from eigenlens.charts import Subject, loadings, scores
from eigenlens.charts.chart import Chart
from eigenlens.charts.plotly_text import Json
from eigenlens.charts.plots import available
from eigenlens.charts.to_plotly import Pool, convert

# Every view is worked out beforehand, so that the page holds no second copy of the charts' logic.
# A view costs about 3 ms, and these many components give 20 single ones, 22 pairs and 10 triples.
_MOST_OFFERED, _IN_EVERY_PAIR, _IN_EVERY_TRIPLE = 20, 6, 5


@dataclass(frozen=True)
class Figure:
    name: str
    views: list[Json]
    choices: list[str]  # one for each view, or none if there is nothing to choose


def figures(subject: Subject, further: Subject, pool: Pool) -> Iterator[Figure]:
    """Yield the report's figures. Charts of the rows also offer the components of `further`."""
    k = subject.n_components

    def fixed(name: str) -> Iterator[Figure]:
        for chart in available(subject, name):
            yield Figure(name, [convert(chart, pool)], [])

    def chosen(
        name: str, draw: Callable[[Subject, list[int]], Chart], of: Subject, n: int
    ) -> Iterator[Figure]:
        views, choices = [], []
        for shown in _choices(min(of.n_components, _MOST_OFFERED), n):
            chart = draw(of, [i + 1 for i in shown])
            unkept = [f"{of.name(i)} was not kept." for i in shown if i >= k]
            views.append(convert(replace(chart, notes=[*chart.notes, *unkept]), pool))
            choices.append(" × ".join(map(of.name, shown)))
        if views:
            yield Figure(name, views, choices if len(views) > 1 else [])

    yield from fixed("scree")
    yield from chosen("scores", scores.scores, further, min(2, k))
    yield from fixed("classes")
    if subject.positions is not None or k == 1:
        yield from fixed("loadings")
    if subject.positions is None or subject.supplementary:
        yield from chosen("circle", loadings.circle, subject, 2)
    yield from chosen("biplot", loadings.biplot, further, 2)
    yield from chosen("contributions", loadings.contributions, subject, 1)
    yield from chosen("scores-3d", scores.scores_3d, further, 3)
    yield from fixed("outliers")
    yield from fixed("heatmap")
    yield from fixed("scatter")


def _choices(k: int, n: int) -> list[tuple[int, ...]]:
    """Return sets of `n` components: all among the leading ones, then neighbours two by two."""
    leading = min(k, {1: k, 2: _IN_EVERY_PAIR, 3: _IN_EVERY_TRIPLE}[n])
    later = [(min(i, k - 2), min(i, k - 2) + 1) for i in range(leading, k, 2)] if n == 2 else []
    return [*combinations(range(leading), n), *later]
