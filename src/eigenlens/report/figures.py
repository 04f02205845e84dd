"""Which charts the report shows, each in every view that its chooser offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

from eigenlens.charts import Subject, loadings, scores
from eigenlens.charts.chart import Chart
from eigenlens.charts.plots import available
from eigenlens.charts.to_plotly import Json, Pool, convert

# Every view is worked out beforehand, so that the page holds no second copy of the charts' logic.
# These many leading components give 28 pairs and 10 triples, which cost a few tenths of a second.
_MOST_OFFERED = {1: 20, 2: 8, 3: 5}


@dataclass(frozen=True)
class Figure:
    name: str
    choices: list[str]  # one for each view, or none if there is nothing to choose
    views: list[Json]


def figures(subject: Subject, pool: Pool) -> Iterator[Figure]:
    def fixed(name: str) -> Iterator[Figure]:
        for chart in available(subject, name):
            yield Figure(name, [], [convert(chart, pool)])

    def chosen(name: str, draw: Callable[[Subject, list[int]], Chart], n: int) -> Iterator[Figure]:
        offered = range(min(subject.n_components, _MOST_OFFERED[n]))
        if sets := list(combinations(offered, n)):
            choices = [" × ".join(map(subject.name, shown)) for shown in sets]
            views = [convert(draw(subject, [i + 1 for i in shown]), pool) for shown in sets]
            yield Figure(name, choices if len(sets) > 1 else [], views)

    yield from fixed("scree")
    yield from chosen("scores", scores.scores, min(2, subject.n_components))
    yield from fixed("classes")
    if subject.positions is not None or subject.n_components == 1:
        yield from fixed("loadings")
    if subject.positions is None or subject.supplementary:
        yield from chosen("circle", loadings.circle, 2)
    yield from chosen("biplot", loadings.biplot, 2)
    yield from chosen("contributions", loadings.contributions, 1)
    yield from chosen("scores-3d", scores.scores_3d, 3)
    yield from fixed("outliers")
    yield from fixed("heatmap")
    yield from fixed("scatter")
