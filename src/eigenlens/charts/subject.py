"""Everything that the charts of one analysis need to know."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral

import numpy as np

from eigenlens.charts.groups import Cloud
from eigenlens.charts.rows import Rows
from eigenlens.charts.text import percent
from eigenlens.engine import Array, Decomposition
from eigenlens.errors import InputError
from eigenlens.stats import interpretation
from eigenlens.stats.rotation import Rotation
from eigenlens.stats.threshold import Thresholds

# Fewer variables than this read better as arrows, whatever they are.
_SHORTEST_SPECTRUM = 30
# Squared steps between neighbouring loadings, as a share of their squared deviations. It is 2 for
# variables in no order, and under 0.02 for near-infrared spectra and yearly series.
_SMOOTH = 0.25


@dataclass(frozen=True, repr=False)
class Subject:
    """A decomposition with its names, some of its rows, and what was concluded from them."""

    decomposition: Decomposition
    columns: Sequence[str]
    rows: Rows | None = None  # from `sample_rows`
    n_rows: int = 0  # how many rows with scores they were chosen from
    parallel: Array | None = None  # the eigenvalues that noise would give
    t2_limit: float | None = None
    q_limit: float | None = None
    thresholds: Thresholds | None = None  # cuts on the first score
    rotation: Rotation | None = None
    whitened: bool = False  # whether the scores have variance 1, as rotated ones always do
    # Each supplementary numeric column's correlations with the scores.
    supplementary: Mapping[str, Array] = field(default_factory=dict)

    @property
    def n_components(self) -> int:
        return len(self.decomposition.variances)

    @property
    def standardized(self) -> bool:
        return self.decomposition.scale is not None

    @cached_property
    def loadings(self) -> Array:
        return interpretation.loadings(self.decomposition, self.rotation)

    @cached_property
    def correlations(self) -> Array:
        return interpretation.correlations(self.decomposition, self.rotation)

    @cached_property
    def shares(self) -> Array:
        fit = self.decomposition
        return interpretation.variances(fit, self.rotation) / fit.total_variance

    @cached_property
    def cloud(self) -> Cloud:
        if self.rows is None or not len(self.rows):
            raise InputError("this chart shows rows of the data, and there are none to draw.")
        return Cloud(self.rows, self.rows.label, self.n_rows)

    @cached_property
    def positions(self) -> Array | None:
        """Where the variables lie along a spectrum or series, or None if they are not one."""
        names = [re.fullmatch(r"(\D*?)(-?\d+(?:[.,]\d+)?)(\D*)", name) for name in self.columns]
        parts = [match.groups() for match in names if match]
        if len(parts) < max(len(names), _SHORTEST_SPECTRUM) or len({p[::2] for p in parts}) > 1:
            return None
        places = np.array([float(number.replace(",", ".")) for _, number, _ in parts])
        # In "band-12" the dash is no minus sign.
        places = np.abs(places) if parts[0][0] else places
        steps, first = np.diff(places), self.decomposition.components[:2]
        rough = np.sum(np.diff(first) ** 2) / (first.var(axis=1).sum() * len(places) or 1)
        # Wavelengths, unlike a count of columns, are evidence enough however noisy the data.
        measured = not parts[0][0] and places.min() > 1 and np.ptp(steps) < abs(steps.mean()) / 2
        ordered = (steps > 0).all() or (steps < 0).all()
        return places if ordered and (measured or rough < _SMOOTH) else None

    def name(self, component: int) -> str:
        return f"PC{component + 1}"

    def title(self, component: int) -> str:
        rotated = "Rotated " if self.rotation else ""
        return f"{rotated}{self.name(component)} ({percent(self.shares[component])})"

    def titles(self, components: list[int]) -> list[str]:
        return [self.title(component) for component in components]

    def pick(self, components: int | Sequence[int] | None, fewest: int, most: int) -> list[int]:
        """Turn components as people number them into indices. The default is the leading ones."""
        k = self.n_components
        if k < fewest:
            raise InputError(f"this chart needs {fewest} components, and only {k} was kept.")
        if components is None:
            return list(range(min(k, most)))
        numbers = np.atleast_1d(np.asarray(components)).tolist()
        if not all(isinstance(n, Integral) and 1 <= int(n) <= k for n in numbers):
            raise InputError(f"components are numbered from 1 to {k}, and {components!r} is not.")
        if not fewest <= len(set(numbers)) == len(numbers) <= most:
            count = fewest if fewest == most else f"{fewest} to {most}"
            raise InputError(f"this chart shows {count} different components, not {components!r}.")
        return [n - 1 for n in numbers]
