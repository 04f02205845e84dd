"""Turn a table with samples in columns into one with samples in rows."""

import re
from dataclasses import replace
from string import digits

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.memory import require_memory
from eigenlens.tables.columns.identifiers import find_identifiers, is_id_name
from eigenlens.tables.columns.selection import Columns, as_list
from eigenlens.tables.formats.arrays import ArrayPart
from eigenlens.tables.options import RoleOptions
from eigenlens.tables.part import (
    SURVEY_ROWS,
    Floats,
    Kind,
    Part,
    Request,
    Survey,
    check_width,
    distinct_names,
    where,
)
from eigenlens.tables.sheets.captions import is_summary
from eigenlens.tables.wording import listed

_GENOMIC = re.compile(r"(?i)gene|transcript|target|feature|peak|chr|strand|locus")
_PLACE = re.compile(
    r"(?i)start|end|stop|pos(ition)?|chr(om(osome)?)?|(\w+[ _.])?length|width|entrez"
)
_AXIS = re.compile(r"(?i)(row )?(m/?z|rt|retention time|wave(length|number))([ _]*[(\[].*)?(_\d+)?")
# HTSeq and STAR put these among the genes, and they dwarf them.
_COUNTER = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
# Fewer values fall in order by chance.
_FEWEST_STEPS = 8


def transpose(part: Part, survey: Survey, options: RoleOptions) -> tuple[Part, Survey, RoleOptions]:
    """Read the table whole and turn it. --exclude and --id may also name its columns as saved."""
    columns, left_out, exclude = Columns(survey.names, part.name), set[str](), []
    for item in as_list(options.exclude):
        for name in [item] if columns.find(item) else item.split(","):
            try:
                left_out |= set(columns.several(name, "--exclude"))
            except InputError:
                exclude.append(name)
    chosen_id = columns.find(options.id) if options.id else None
    namer = chosen_id or _naming_column(survey)
    kinds = zip(survey.names, survey.kinds, strict=True)
    samples = [name for name, kind in kinds if kind == "numbers" and name not in {namer, *left_out}]
    pairs = _paired_axes(survey, namer, part.name)
    annotations = {*pairs.values(), *_annotations(survey, namer, samples)}
    samples = [name for name in samples if name not in annotations]
    while samples and is_summary(samples[-1]):
        samples.pop()
    if not samples:
        raise InputError(
            f"{part.name} has no numeric column to take for a sample.\nDrop --transpose."
        )

    text_rows: list[list[str]] = []
    given: list[str] = []
    blocks, size = [], 0
    for rows in part.read(Request(tuple(samples), (namer,) if namer else (), text_rows=text_rows)):
        blocks.append(rows.values)
        given += rows.texts[namer].cast(pl.String).to_list() if namer else [""] * len(rows.values)
        size += rows.values.nbytes
        check_width(f"{part.name}, transposed,", len(given))
        require_memory(size, f"Transposing {part.name}", "Save it with one row for each sample.")
    values: Floats = np.concatenate(blocks).T

    position = {name: j for j, name in enumerate(survey.names)}
    given = [name or "" for name in given]
    labels = [row[position[namer]] if namer else "" for row in text_rows]
    names = distinct_names([*given, *labels, "sample"])
    cells = [pl.Series([row[position[name]] or None for name in samples]) for row in text_rows]
    # The name of a pair may stand above its first column alone.
    ids = [pairs.get(name, name) if name in survey.unnamed else name for name in samples]
    texts = dict(zip(names[len(given) :], [*cells, pl.Series(ids)], strict=True))
    notes = [*part.notes, f"Transposed: {len(samples):,} columns became the rows."]
    if pairs:
        notes.append("The columns come in pairs, each of the same axis and one sample.")
    used = {namer, *samples, *pairs.values()}
    if ignored := [name for name in survey.names if name not in used]:
        notes.append(f"{listed(ignored)} did not become a row.")

    if counters := [name for name in names if _COUNTER.fullmatch(name)]:
        notes.append(f"Left out {listed(counters)}, taken for reads that fell in no gene.")

    empty = set(where(np.isnan(values).all(axis=0)))
    turned: list[Kind] = ["empty" if j in empty else "numbers" for j in range(len(given))]
    turned += ["text"] * len(texts)
    head = values[: max(SURVEY_ROWS, 200_000 // len(names))]
    turned_survey = Survey(
        names,
        turned,
        np.pad(head, [(0, 0), (0, len(texts))], constant_values=np.nan),
        {name: column.drop_nulls() for name, column in texts.items()},
        complete=True,
        unnamed=set() if namer else set(names),
        index=names[-1],
        # Among thousands of genes, some are called "Id" or "Day", and some count up by chance.
        bare=survey.bare or len(names) > 1000,
    )
    turned_part = ArrayPart(part.name, values, names[: len(given)], pl.DataFrame(texts), notes)
    return (
        turned_part,
        turned_survey,
        replace(options, exclude=exclude + counters, id=None if chosen_id else options.id),
    )


def _annotations(survey: Survey, namer: str | None, numeric: list[str]) -> set[str]:
    """Return the numeric columns that describe the variables, and so are no samples."""
    of_genes = any(map(_GENOMIC.match, [*survey.texts, namer or ""]))
    found = {
        name for name in numeric if _AXIS.fullmatch(name) or (of_genes and _PLACE.fullmatch(name))
    }
    # Where most columns are named like ids, that is what the samples are called.
    ids = {name for name in numeric if is_id_name(name) and not name.isalpha()}
    found |= ids if 2 * len(ids) < len(numeric) else set()
    return found if len(numeric) - len(found) >= 2 else set()


def _paired_axes(survey: Survey, namer: str | None, table: str) -> dict[str, str]:
    """Return the axis left of each sample, if each has its own, as spectrometers write them."""
    numeric = [j for j, kind in enumerate(survey.kinds) if kind == "numbers"]
    names = [survey.names[j] for j in numeric]
    if len(names) < 4 or len(names) % 2 or names[0] != namer:
        return {}
    axes = survey.values[:, numeric[::2]].T
    if not all(_is_even(_steps(axis)) for axis in axes):
        return {}
    # Each scan records the wavelengths that it reached, which differ a little.
    if not (np.abs(axes - axes[0]) >= np.abs(_steps(axes[0])).min() / 2).any():
        return dict(zip(names[1::2], names[::2], strict=True))
    if survey.unnamed == set(names[1::2]) or names[2] == f"{names[0]}_2":
        raise InputError(
            f"each sample of {table} has an axis of its own, and they differ.\n"
            "Resample them to one axis, or leave out those that differ."
        )
    return {}


def _steps(column: Floats) -> Floats:
    return np.diff(column[~np.isnan(column)])


def _is_ordered(steps: Floats) -> bool:
    return len(steps) >= _FEWEST_STEPS and bool((steps > 0).all() or (steps < 0).all())


def _is_even(steps: Floats) -> bool:
    return _is_ordered(steps) and bool(np.abs(steps).max() < 3 * np.abs(steps).min())


def _naming_column(survey: Survey) -> str | None:
    """Return the column that names the variables: the first, if it is no sample."""
    if survey.bare or survey.index:
        return survey.index
    first, steps = survey.names[0], _steps(survey.values[:, 0])
    # Wavelengths and times are in order. So is the sample that a table was sorted by, but it
    # goes in uneven steps, and is named like the next.
    alike = len({name.rstrip(digits) for name in survey.names[:2]}) == 1
    ordered = _is_even(steps) if alike else _is_ordered(steps)
    if survey.kinds[0] != "numbers" or ordered or first in find_identifiers(survey):
        return first
    return next(
        (name for name, cells in survey.texts.items() if not cells.is_duplicated().any()), None
    )
