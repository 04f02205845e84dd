"""Open data to fit a model to, or to score with one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eigenlens.errors import InputError
from eigenlens.tables.columns.identifiers import find_identifiers
from eigenlens.tables.columns.late import columns_to_watch, look_into_empty_columns
from eigenlens.tables.columns.roles import Roles, assign_roles, guess_id
from eigenlens.tables.columns.selection import Columns
from eigenlens.tables.options import ReadOptions, RoleOptions
from eigenlens.tables.sources import Source, open_source
from eigenlens.tables.table import Table
from eigenlens.tables.transpose import transpose
from eigenlens.tables.wording import listed, quoted


def open_table(
    data: Any,
    read: ReadOptions | None = None,
    roles: RoleOptions | None = None,
    allow_missing: bool = True,
) -> Table:
    """Open a path, "-", several paths, a Parquet folder, a data frame or an array."""
    source, roles = _open(data, read or ReadOptions(), roles or RoleOptions())
    survey, notes = source.surveys[0], list[str]()
    survey.complete &= len(source.parts) == 1
    if not survey.complete:
        look_into_empty_columns(source)
    assigned = assign_roles(survey, roles, source.name, notes)
    first = set(survey.names)
    for part, other in zip(source.parts[1:], source.surveys[1:], strict=True):
        if extra := [name for name in other.names if name not in first]:
            notes.append(
                f"Ignored {listed(extra)} of {part.name}: the first file has no such column."
            )
    return Table(source, assigned, notes, allow_missing, columns_to_watch(survey, roles, assigned))


def open_new_data(
    data: Any,
    measurements: Sequence[str],
    read: ReadOptions | None = None,
    id: str | None = None,
    label: str | None = None,
    allow_missing: bool = True,
    exact_width: bool = False,
) -> Table:
    """Open data to score with a model of `measurements`. An id and a label come along if there.

    With `exact_width`, a table without names may hold no other numeric column.
    """
    source, _ = _open(data, read or ReadOptions(), RoleOptions())
    notes = []
    for survey in source.surveys:
        named_by_model = bool(set(measurements) - survey.unnamed)
        if survey.unnamed >= set(survey.names) and (exact_width or named_by_model):
            numeric = [n for n, k in zip(survey.names, survey.kinds, strict=True) if k == "numbers"]
            if len(numeric) != len(measurements):
                raise InputError(
                    f"{source.name} has {len(numeric):,} numeric columns without names, and the "
                    f"model has {len(measurements):,}.\nGive {listed(measurements)}, in that order."
                )
            survey.aliases = dict(zip(measurements, numeric, strict=True))
            if named_by_model:
                notes = [
                    f"The columns have no names, so they were taken as {listed(measurements)}."
                ]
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


def _open(data: Any, read: ReadOptions, roles: RoleOptions) -> tuple[Source, RoleOptions]:
    source = open_source(data, read)
    if read.transpose:
        turned = [
            transpose(*opened, roles) for opened in zip(source.parts, source.surveys, strict=True)
        ]
        source.parts, source.surveys = [t[0] for t in turned], [t[1] for t in turned]
        source.library = source.library and replace(source.library, row_labels=None)
        roles = turned[0][2]
    return source, roles
