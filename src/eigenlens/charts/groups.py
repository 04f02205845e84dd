"""Rows as points: split by their label, each group with its own colour and shape."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.charts.chart import (
    BLUE,
    GREY,
    PALE,
    SEQUENTIAL,
    ColorScale,
    Labels,
    Line,
    Mark,
    Points,
    Shape,
    padded,
)
from eigenlens.charts.rows import MAX_GROUPS, Rows
from eigenlens.charts.text import short, shorten
from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.stats.ellipse import Ellipse

# Okabe and Ito's colours for colour-blind readers, with Tol's wine for their faint yellow. Eight
# colours and seven shapes share no factor, so the first 56 pairs all differ.
COLORS = (BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#333333")
SHAPES: tuple[Shape, ...] = get_args(Shape)
# Names on more points than this hide the points.
_MOST_NAMED = 60


@dataclass(frozen=True)
class Group:
    name: str | None
    index: NDArray[np.intp]
    hover: list[str]
    color: str = BLUE
    shape: Shape = "circle"
    shades: Array | None = None


class Cloud:
    """The rows of an analysis, ready to be drawn at any coordinates."""

    def __init__(self, rows: Rows, label: pl.Series | None, n_rows: int) -> None:
        self.rows = rows
        self.scale: ColorScale | None = None
        given = [None] * len(rows) if rows.names is None else rows.names.cast(pl.String).to_list()
        self.names = [name or f"row {n + 1:,}" for name, n in zip(given, rows.numbers, strict=True)]
        self.title = "" if label is None else label.name
        self.notes = []
        if len(rows) < n_rows:
            self.notes = [f"A sample: {len(rows):,} of {n_rows:,} rows, the most extreme included."]
        if label is None:
            self.groups = [Group(None, np.arange(len(rows)), self.names)]
        elif label.dtype.is_float():
            self.groups = self._shaded(label.cast(pl.Float64).to_numpy())
        else:
            self.groups = self._split(label.cast(pl.String))
        # The grey groups only gather what is left, so they have no centre.
        self.categories = [g for g in self.groups if g.name is not None and g.color != PALE]

    def points(self, coordinates: Array) -> list[Points]:
        """Return the points of each group, at 2 or 3 coordinates for each row."""
        # Markers shrink and fade as they multiply, so that a crowd shows its density.
        crowd = np.log10(len(self.rows))
        size, opacity = np.interp(crowd, [1, 3.7], [7, 3]), np.interp(crowd, [1.5, 3.7], [1, 0.5])
        complete = ~np.isnan(coordinates.sum(axis=1))
        marks = []
        for group in self.groups:
            shown = complete[group.index]
            x, y, *z = coordinates[group.index[shown]].T
            hover = group.hover if shown.all() else [group.hover[i] for i in np.flatnonzero(shown)]
            shades = None if group.shades is None else group.shades[shown]
            style = (group.color, group.shape, float(size), float(opacity))
            points = Points(x, y, *style, shades=shades, hover=hover, series=group.name)
            marks.append(replace(points, z=z[0]) if z else points)
        return marks

    def ellipses(self, coordinates: Array, level: float | None) -> list[Mark]:
        """Return each group's ellipse, unless `level` is None."""
        if level is not None and not 0 < level < 1:
            raise InputError(f"level is {level:g}. Give a share between 0 and 1, or None.")
        # Once colours repeat, ellipses are a tangle, and a name at each centroid serves better.
        if level is None or len(self.categories) > len(COLORS):
            return []
        marks: list[Mark] = []
        for group in self.categories:
            points, weights = self.typical(coordinates, group.index)
            # Too few points, or points on a line, have no ellipse.
            with suppress(InputError):
                x, y = Ellipse.from_points(points, level, weights).outline(90).T
                marks.append(Line(x, y, group.color, 1.1, filled=True, series=group.name))
        return marks

    def centroids(self, coordinates: Array) -> list[Mark]:
        """Return each group's mean and, if there are too many for ellipses, its name."""
        marks: list[Points] = []
        for group in self.categories:
            points, weights = self.typical(coordinates, group.index)
            if len(points) > 1:
                x, y = np.average(points, axis=0, weights=weights)[:, None]
                mean = Points(x, y, group.color, group.shape, 9, outlined=True, series=group.name)
                marks.append(replace(mean, hover=[f"Mean of {group.name}"]))
        if len(self.categories) <= len(COLORS) or not marks:
            return [*marks]
        x, y = np.hstack([(mark.x, mark.y) for mark in marks])
        names = shorten(str(mark.series) for mark in marks)
        return [*marks, Labels(x, y, names, size=8, gap=4, optional=True)]

    def labels(self, coordinates: Array, most: int = _MOST_NAMED) -> list[Mark]:
        """Return the rows' own names if there is room for them, the outermost first."""
        if self.rows.names is None or len(self.rows) > most:
            return []
        distances = np.hypot(*coordinates.T)
        order = np.argsort(-distances)[: np.count_nonzero(~np.isnan(distances))]
        x, y = coordinates[order].T
        return [
            Labels(x, y, shorten(self.names[i] for i in order), GREY, 7.5, gap=2.5, optional=True)
        ]

    def typical(self, coordinates: Array, index: NDArray[np.intp]) -> tuple[Array, Array | None]:
        """Return those of the rows that are a fair sample, and their weights."""
        if self.rows.typical is not None:
            index = index[self.rows.typical[index]]
        index = index[~np.isnan(coordinates[index]).any(axis=1)]
        return coordinates[index], None if self.rows.weights is None else self.rows.weights[index]

    def _shaded(self, quantity: Array) -> list[Group]:
        known, unknown = (np.flatnonzero(np.isfinite(quantity) == flag) for flag in (True, False))
        groups = [self._grey("(missing)", unknown)] if len(unknown) else []
        if len(known):
            self.scale = ColorScale(short(self.title), padded(quantity[known], 0), SEQUENTIAL)
            hover = [f"{self.names[i]}\n{self.title}: {quantity[i]:g}" for i in known]
            groups.append(Group(None, known, hover, shades=quantity[known]))
        return groups

    def _split(self, label: pl.Series) -> list[Group]:
        places = pl.DataFrame({"name": label}).with_row_index("place")
        members = {
            name: np.array(index, dtype=np.intp)
            for name, index in places.group_by("name", maintain_order=True).agg("place").rows()
        }
        missing = members.pop(None, None)
        by_size = sorted(members, key=lambda name: -len(members[name]))
        shown = MAX_GROUPS if len(by_size) <= MAX_GROUPS else len(COLORS)
        hover = {
            name: [f"{self.names[i]}\n{name}" for i in index] for name, index in members.items()
        }
        groups = [
            Group(name, members[name], hover[name], COLORS[i % 8], SHAPES[i % 7])
            for i, name in enumerate(sorted(by_size[:shown], key=_natural))
        ]
        if rest := by_size[shown:]:
            index = np.concatenate([members[name] for name in rest])
            texts = [text for name in rest for text in hover[name]]
            groups.insert(0, Group(f"({len(rest):,} smaller groups)", index, texts, PALE))
        return groups if missing is None else [*groups, self._grey("(missing)", missing)]

    def _grey(self, name: str, index: NDArray[np.intp]) -> Group:
        return Group(name, index, [self.names[i] for i in index], PALE)


def _natural(name: str) -> list[str | float]:
    """A sort key that puts "site 2" before "site 10"."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", name.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]
