"""Columns of a long table whose first rows do not show what they hold."""

import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.cells.kinds import column_kinds, column_units
from eigenlens.tables.columns.roles import Roles
from eigenlens.tables.options import RoleOptions
from eigenlens.tables.part import Request, Survey
from eigenlens.tables.sources import Source
from eigenlens.tables.wording import quoted, shell_word


def look_into_empty_columns(source: Source) -> None:
    """Read on until each column that is empty in the first rows has shown what it holds."""
    survey = source.surveys[0]
    empty = {name: j for j, name in enumerate(survey.names) if survey.kinds[j] == "empty"}
    for part, own in zip(source.parts, source.surveys, strict=True):
        names = tuple(name for name in own.names if name in empty)
        for rows in part.read(Request((), names)) if names else ():
            for column in rows.texts:
                if column.name not in empty or column.null_count() == len(column):
                    continue
                cells = column.drop_nans().drop_nulls().cast(pl.String)
                grid = Grid.of(cells.filter(cells != column.name), 1)
                if (kind := column_kinds(grid, column_units(grid))[0]) != "empty":
                    survey.kinds[empty.pop(column.name)] = kind
                if kind not in ("empty", "numbers"):
                    survey.texts[column.name] = grid.text.filter(grid.form[:, 0] >= Form.WORD)
            if empty.keys().isdisjoint(names):
                break


def check_still_text(name: str, cells: pl.Series, table: str) -> None:
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.drop_nulls().n_unique() > 10:
        raise InputError(
            f"column {quoted(name)} of {table} starts with words and goes on with numbers.\n"
            f"Mark its gaps with NA, or leave the column out with --exclude {shell_word(name)}."
        )


def columns_to_watch(survey: Survey, options: RoleOptions, roles: Roles) -> list[str]:
    """Return text columns that may be the "n.d." of a sensor which gives numbers later."""
    if survey.complete or options.columns:
        return []
    named = {options.id, options.label, options.classify, *roles.supplementary}
    return [
        name
        for name, cells in survey.texts.items()
        if name not in named and roles.set_aside.get(name) != "excluded" and cells.n_unique() <= 2
    ]
