"""Open data to fit a model to."""

from dataclasses import replace
from typing import Any

from eigenlens.tables.columns.late import columns_to_watch, look_into_empty_columns
from eigenlens.tables.columns.roles import assign_roles
from eigenlens.tables.options import ReadOptions, RoleOptions
from eigenlens.tables.sources import Source, open_source
from eigenlens.tables.table import Table
from eigenlens.tables.transpose import transpose
from eigenlens.tables.wording import listed


def open_table(
    data: Any,
    read: ReadOptions | None = None,
    roles: RoleOptions | None = None,
    allow_missing: bool = True,
) -> Table:
    """Open a path, "-", several paths, a Parquet folder, a data frame or an array."""
    source, roles = open_upright(data, read or ReadOptions(), roles or RoleOptions())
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


def open_upright(data: Any, read: ReadOptions, roles: RoleOptions) -> tuple[Source, RoleOptions]:
    """Open the data with its samples in rows, and return the roles as they then apply."""
    source = open_source(data, read)
    if read.transpose:
        turned = [
            transpose(*opened, roles) for opened in zip(source.parts, source.surveys, strict=True)
        ]
        source.parts, source.surveys = [t[0] for t in turned], [t[1] for t in turned]
        source.library = source.library and replace(source.library, row_labels=None)
        roles = turned[0][2]
    return source, roles
