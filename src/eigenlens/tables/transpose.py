"""Turn a table with samples in columns into one with samples in rows."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.memory import require_memory
from eigenlens.tables.columns.annotations import naming_column, paired_axes, samples_among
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
from eigenlens.tables.wording import listed

# HTSeq and STAR put these among the genes, and they dwarf them.
_COUNTER = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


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
    namer = chosen_id or naming_column(survey)
    pairs = paired_axes(survey, namer, part.name)
    no_samples = {namer, *left_out, *pairs.values(), *survey.beside}
    kinds = zip(survey.names, survey.kinds, strict=True)
    numeric = [name for name, kind in kinds if kind == "numbers" and name not in no_samples]
    samples = samples_among(numeric, survey, namer)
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
    became = (
        f"{len(samples):,} columns became the rows" if samples[1:] else "one column became a row"
    )
    notes = [*part.notes, f"Transposed: {became}."]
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
