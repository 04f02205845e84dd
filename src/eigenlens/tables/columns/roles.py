"""What each column is for: as the user said, or else as its name and its values suggest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.cells.kinds import has_few_values
from eigenlens.tables.columns.identifiers import find_identifiers, is_id_name
from eigenlens.tables.columns.selection import Columns
from eigenlens.tables.options import RoleOptions
from eigenlens.tables.part import Kind, Survey, where
from eigenlens.tables.wording import listed, quoted, shell_word

_MOST_CODES = 10
_LABEL_NAME = re.compile(
    r"(?i)(.*[ _.])?(class|label|group|species|target|category|diagnosis|treatment|condition"
    r"|variety|cultivar|cluster|outcome|type)"
)


@dataclass(frozen=True)
class Roles:
    """The part that each column takes."""

    measurements: tuple[str, ...]
    id: str | None = None
    label: str | None = None
    weights: str | None = None
    classify: str | None = None
    supplementary: tuple[str, ...] = ()
    set_aside: dict[str, str] = field(default_factory=dict)  # the other columns, with reasons


def assign_roles(survey: Survey, options: RoleOptions, table: str, notes: list[str]) -> Roles:
    """Give every column its role. What the user said overrides every guess."""
    columns, kinds = (
        Columns(survey.names, table),
        dict(zip(survey.names, survey.kinds, strict=True)),
    )
    id_, label, weights, classify = (
        None if name is None else columns.one(name, f"--{option}")
        for option in ("id", "label", "weights", "classify")
        for name in [getattr(options, option)]
    )
    supplementary = columns.several(options.supplementary, "--supplementary")
    excluded = columns.several(options.exclude, "--exclude")
    chosen = columns.several(options.columns, "--columns")
    taken = {id_, label, weights, classify, *supplementary}
    identifiers = {} if survey.bare else find_identifiers(survey)
    if survey.index:
        identifiers[survey.index] = "row names"

    measurements, set_aside = [], {}
    for name in chosen | dict.fromkeys(survey.names):
        kind = kinds[name]
        if name in taken:
            continue
        if name in excluded:
            set_aside[name] = "excluded"
        elif name in survey.beside and name not in chosen:
            set_aside[name] = "in a second table"
        elif kind == "empty" or (kind != "numbers" and not chosen.get(name)):
            set_aside[name] = kind
        elif name not in chosen and (chosen or name in identifiers):
            set_aside[name] = identifiers.get(name, "not chosen")
        else:
            measurements.append(name)
    if not measurements:
        raise _nothing_to_measure(table, set_aside)

    free = [name for name in set_aside if name not in excluded and name not in survey.beside]
    id_ = id_ or guess_id(survey, free, identifiers)
    label = label or classify or _guess_label(survey, [name for name in free if name != id_], kinds)
    set_aside = {name: reason for name, reason in set_aside.items() if name not in (id_, label)}
    if not chosen and not survey.bare:
        notes += _hints(survey, measurements)
    return Roles(
        tuple(measurements), id_, label, weights, classify, tuple(supplementary), set_aside
    )


def guess_id(survey: Survey, free: Iterable[str], identifiers: dict[str, str]) -> str | None:
    """Return the column among `free` that best names the rows."""
    ranks = {"row names": 0, "unnamed first column": 1, "identifier": 2, "row counter": 4}
    ranks["code with leading zeros"] = 5
    found = {}
    for name in free:
        if name in identifiers and identifiers[name] in ranks:
            found[name] = ranks[identifiers[name]]
        elif (cells := survey.texts.get(name)) is not None and not has_few_values(cells):
            if is_id_name(name) or (name in survey.unnamed and name == survey.names[0]):
                found[name] = 1
            elif 2 * cells.n_unique() > len(survey.values):
                found[name] = 3
    return min(found, key=found.__getitem__, default=None)


def _guess_label(survey: Survey, free: list[str], kinds: dict[str, Kind]) -> str | None:
    # The first rows of a long, sorted table may all be of one group.
    fewest = 2 if survey.complete else 1
    found = {
        name: (not _LABEL_NAME.fullmatch(name), kinds[name] != "text", cells.n_unique() == 1)
        for name in free
        if kinds[name] in ("text", "true or false")
        for cells in [survey.texts[name]]
        if has_few_values(cells) and cells.n_unique() >= fewest
        if 2 * len(cells) >= len(survey.values)
    }
    return min(found, key=found.__getitem__, default=None)


def _hints(survey: Survey, measurements: list[str]) -> list[str]:
    """Point at measurements that may be class codes or ids. Only the user can know."""
    with np.errstate(invalid="ignore"):
        whole = ~(survey.values % 1 > 0).any(axis=0)
    kept = set(measurements)
    whole_columns = [j for j in where(whole) if survey.names[j] in kept]
    # In a questionnaire or a table of counts, being whole says nothing.
    unusual = 2 * len(whole_columns) <= len(kept) and len(whole_columns) <= 20
    codes, hints = [], []
    for j in whole_columns:
        name = survey.names[j]
        if unusual or (len(kept) < 2000 and _LABEL_NAME.fullmatch(name)):
            column = survey.values[np.isfinite(survey.values[:, j]), j]
            n_values = len(np.unique(column))
            distinct = n_values > 0.9 * len(column) > 10
            if 1 < n_values <= min(_MOST_CODES, len(column) / 3) and np.abs(column).max() <= 20:
                codes.append(name)
            elif j == 0 and distinct and (name in survey.unnamed or (np.diff(column) > 0).all()):
                remedy = f"use --id {shell_word(name)}"
                hints.append(f"{quoted(name)} was measured, but may be an id: {remedy}.")
    lowest = np.fmin.reduce(survey.values, initial=0)
    flagged = (survey.names[j] for j in where(np.isin(lowest, [-999, -999.9, -9999, -99999])))
    if marked := [name for name in flagged if name in kept]:
        hints.append(
            f"{listed(marked)}: a value like -999 was measured. If it marks gaps, write NA."
        )
    if codes:
        hints.append(
            f"{listed(codes)} may be class codes, yet {'were' if codes[1:] else 'was'} measured: "
            f"use --label {shell_word(codes[-1])} or --exclude if so."
        )
    return hints


def _nothing_to_measure(table: str, set_aside: dict[str, str]) -> InputError:
    reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(set_aside.items())[:4])
    return InputError(
        f"{table} has no numeric column to measure{f' ({reasons})' if reasons else ''}.\n"
        "Name the measurements with --columns, or check --delimiter and --header."
    )
