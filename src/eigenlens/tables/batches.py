"""One part of a table, read in batches under the names and roles of the whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.columns.late import check_still_text
from eigenlens.tables.columns.roles import Roles
from eigenlens.tables.columns.selection import Columns
from eigenlens.tables.part import Floats, Part, Request, Survey, frame_of
from eigenlens.tables.wording import listed, quoted


class Batch(NamedTuple):
    """Some rows: their measurements with NaN for gaps, their weights, and their other columns."""

    values: Floats
    weights: Floats | None
    extras: pl.DataFrame


@dataclass
class PartReader:
    """Reads one part in batches, under the names that the whole table uses."""

    part: Part
    request: Request  # in the part's own spelling
    wanted: Request
    roles: Roles
    watched: list[str]
    as_text: bool  # files may store the same column in different types

    def __call__(self) -> Iterator[Batch]:
        return (batch for batch, _ in self.read())

    def read(self) -> Iterator[tuple[Batch, float]]:
        roles, n_read = self.roles, 0
        width = len(roles.measurements)
        order = dict.fromkeys([roles.id, roles.label, roles.classify, *roles.supplementary])
        for values, texts, done in self.part.read(self.request):
            pairs = zip(self.wanted.texts, self.request.texts, strict=True)
            columns = {name: self._tidy(name, texts[own]) for name, own in pairs}
            for j, name in enumerate(self.wanted.numbers[width:], start=width):
                columns.setdefault(name, pl.Series(values[:, j]))
            weights = values[:, -1] if roles.weights else None
            if weights is not None and not (weights >= 0).all():
                row = n_read + int((weights >= 0).argmin()) + 1
                raise InputError(
                    f"the weight in column {quoted(roles.weights)} is negative or missing in data "
                    f"row {row:,} of {self.part.name}.\nGive every row a weight of 0 or more."
                )
            extras = {name: columns[name] for name in order if name is not None}
            n_read += len(values)
            yield Batch(values[:, :width], weights, frame_of(extras, len(values))), done

    def _tidy(self, name: str, cells: pl.Series) -> pl.Series:
        if name in self.watched and cells.dtype == pl.String:
            check_still_text(name, cells, self.part.name)
        if name == self.roles.id and not self.as_text:
            return cells
        if self.as_text or cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if cells.dtype != pl.String or name == self.roles.id:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        # One accent has two encodings, which must not make two groups.
        accents = (cells.str.len_bytes() != cells.str.len_chars()).any()
        return cells.str.normalize("NFC") if accents else cells


def in_own_spelling(request: Request, part: Part, survey: Survey) -> Request:
    """Return the request in the spelling of one part, which must have every column."""
    columns = Columns(survey.names, part.name)
    own = {
        name: columns.find(name)
        for name in request.texts + (() if survey.aliases else request.numbers)
    }
    # "a" must not stand in for a missing "A" where it is wanted itself.
    if absent := [
        name for name, found in own.items() if found is None or (found != name and found in own)
    ]:
        raise InputError(
            f"{part.name} has no column {listed(absent)}.\n"
            f"Columns are matched by name, and it has {listed(survey.names, most=8)}."
        )
    numbers = tuple(str((survey.aliases or own)[name]) for name in request.numbers)
    return replace(request, numbers=numbers, texts=tuple(str(own[name]) for name in request.texts))
