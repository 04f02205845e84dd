"""Open data to score with a model, and find the model's columns in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eigenlens.errors import InputError
from eigenlens.tables.columns.identifiers import find_identifiers
from eigenlens.tables.columns.roles import Roles, guess_id
from eigenlens.tables.columns.selection import Columns
from eigenlens.tables.opening import open_upright
from eigenlens.tables.options import ReadOptions, RoleOptions
from eigenlens.tables.part import Survey
from eigenlens.tables.table import Table
from eigenlens.tables.wording import listed, quoted


def open_new_data(
    data: Any,
    measurements: Sequence[str],
    read: ReadOptions | None = None,
    id: str | None = None,
    label: str | None = None,
    allow_missing: bool = True,
    exact_width: bool = False,
    sizes: Sequence[float] = (),
) -> Table:
    """Open data to score with a model of `measurements`. An id and a label come along if there.

    With `exact_width`, a table without names may hold no other numeric column. `sizes` says how
    large each measurement usually is.
    """
    read = replace(read or ReadOptions(), names=measurements)
    source, notes = open_upright(data, read, RoleOptions())[0], list[str]()
    for part, survey in zip(source.parts, source.surveys, strict=True):
        notes += _match_by_position(survey, measurements, exact_width, source.name)
        _check_marks(survey, dict(zip(measurements, sizes, strict=False)), part.name)
    survey = source.surveys[0]
    columns = Columns(survey.names, source.name)
    used = {survey.aliases.get(name) or columns.find(name) for name in measurements}
    if used == {None} and any(measurements[0] in cells for cells in survey.texts.values()):
        raise InputError(
            f"{source.name} has the model's columns, such as {quoted(measurements[0])}, as rows.\n"
            "Read it with --transpose."
        )
    id, label = (
        name if name and columns.find(name) not in {None, *used} else None for name in (id, label)
    )
    if id is None:
        identifiers = {} if survey.bare else find_identifiers(survey)
        identifiers |= {survey.index: "row names"} if survey.index else {}
        free = [name for name in survey.names if name not in used and name != label]
        id = guess_id(survey, free, identifiers)
    return Table(
        source, Roles(tuple(measurements), id, label), notes, allow_missing, [], fixed=True
    )


def _match_by_position(
    survey: Survey, measurements: Sequence[str], exact_width: bool, table: str
) -> list[str]:
    """Give the model's names to columns that have none, and return a note if that is news."""
    if exact_width and survey.names == [str(j) for j in range(len(survey.names))]:
        survey.unnamed = set(survey.names)  # as pandas numbers the columns of an array
    named_by_model = bool(set(measurements) - survey.unnamed)
    if not (survey.unnamed >= set(survey.names) and (exact_width or named_by_model)):
        return []
    numeric = [n for n, kind in zip(survey.names, survey.kinds, strict=True) if kind == "numbers"]
    if len(numeric) != len(measurements):
        raise InputError(
            f"{table} has {len(numeric):,} numeric columns without names, and the model has "
            f"{len(measurements):,}.\nGive {listed(measurements)}, in that order."
        )
    survey.aliases = dict(zip(measurements, numeric, strict=True))
    news = f"The columns have no names, so they were taken as {listed(measurements)}."
    return [news] if named_by_model else []


def _check_marks(survey: Survey, sizes: dict[str, float], table: str) -> None:
    """A few new rows may not show whether 3.450 is a decimal, but the fitted rows do."""
    columns = Columns(survey.names, table)
    for name, size in sizes.items() if survey.doubts else ():
        readings = survey.doubts.get(survey.aliases.get(name) or columns.find(name) or "")
        if readings and size / 10 < abs(readings[1]) < size * 10:
            raise InputError(
                f"column {quoted(name)} of {table} has a number that may be {readings[0]:g} or "
                f"{readings[1]:g}.\nName the decimal mark with --decimal . or --decimal ,"
            )
