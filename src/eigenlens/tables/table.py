"""A data set with a role for each column, read in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.cells import MISSING, Form, Grid
from eigenlens.tables.identifiers import find_identifiers
from eigenlens.tables.kinds import column_kinds, column_units
from eigenlens.tables.notation import shell_word
from eigenlens.tables.options import ReadOptions, RoleOptions
from eigenlens.tables.part import Floats, Part, Request, Survey, frame_of, listed, quoted
from eigenlens.tables.roles import Roles, assign_roles, guess_id
from eigenlens.tables.selection import Columns
from eigenlens.tables.sources import Source, open_source
from eigenlens.tables.transpose import transpose

# Files whose numbers take no more than this are parsed once and kept.
CACHE_BYTES = 128 * 2**20


class Batch(NamedTuple):
    """Some rows: their measurements with NaN for gaps, their weights, and their other columns."""

    values: Floats
    weights: Floats | None
    extras: pl.DataFrame


def open_table(
    data: Any,
    read: ReadOptions | None = None,
    roles: RoleOptions | None = None,
    allow_missing: bool = True,
) -> "Table":
    """Open a path, "-", several paths, a Parquet folder, a data frame or an array."""
    source, roles = _open(data, read or ReadOptions(), roles or RoleOptions())
    survey, notes = source.surveys[0], list[str]()
    survey.complete &= len(source.parts) == 1
    if not survey.complete:
        _look_into_empty_columns(source)
    assigned = assign_roles(survey, roles, source.name, notes)
    first = set(survey.names)
    for part, other in zip(source.parts[1:], source.surveys[1:], strict=True):
        if extra := [name for name in other.names if name not in first]:
            notes.append(
                f"Ignored {listed(extra)} of {part.name}: the first file has no such column."
            )
    # Text with one or two values may be the "n.d." of a sensor that starts to give numbers later.
    named = {roles.id, roles.label, roles.classify, *assigned.supplementary}
    watched = [
        name
        for name, cells in survey.texts.items()
        if not survey.complete and roles.columns is None and cells.n_unique() <= 2
        if name not in named and assigned.set_aside.get(name) != "excluded"
    ]
    return Table(source, assigned, notes, allow_missing, watched)


def open_new_data(
    data: Any,
    measurements: Sequence[str],
    read: ReadOptions | None = None,
    id: str | None = None,
    label: str | None = None,
    allow_missing: bool = True,
) -> "Table":
    """Open data to score with a model of `measurements`. An id and a label come along if there."""
    source, _ = _open(data, read or ReadOptions(), RoleOptions())
    for survey in source.surveys:
        # Columns without names can only be matched by position.
        if survey.unnamed >= set(survey.names) and not survey.unnamed >= set(measurements):
            numeric = [n for n, k in zip(survey.names, survey.kinds, strict=True) if k == "numbers"]
            if len(numeric) != len(measurements):
                raise InputError(
                    f"{source.name} has {len(numeric):,} numeric columns without names, and the "
                    f"model has {len(measurements):,}.\nGive {listed(measurements)}, in that order."
                )
            survey.aliases = dict(zip(measurements, numeric, strict=True))
    survey = source.surveys[0]
    columns = Columns(survey.names, source.name)
    used = {survey.aliases.get(name) or columns.find(name) for name in measurements}
    id, label = (
        name if name and columns.find(name) not in {None, *used} else None for name in (id, label)
    )
    if id is None:
        identifiers = {} if survey.bare else find_identifiers(survey)
        identifiers |= {survey.index: "row names"} if survey.index else {}
        free = [name for name in survey.names if name not in used and name != label]
        id = guess_id(survey, free, identifiers)
    return Table(source, Roles(tuple(measurements), id, label), [], allow_missing, [])


class Table:
    """A data set that can be read any number of times.

    Attributes
    ----------
    name : str
    paths : list of Path
        The files read.
    roles : Roles
    parts : list of callables
        One picklable source of batches for each file.
    id_is_index : bool
        Whether the id is the index of the caller's frame.
    """

    def __init__(
        self,
        source: Source,
        roles: Roles,
        notes: list[str],
        allow_missing: bool,
        watched: list[str],
    ) -> None:
        self.name, self.paths, self.roles = source.name, source.paths, roles
        self._source, self._notes = source, notes
        first = source.surveys[0]
        self.id_is_index = roles.id is not None and roles.id == first.index
        kinds = dict(zip(first.names, first.kinds, strict=True))
        numeric = [name for name in roles.supplementary if kinds[name] == "numbers"]
        numbers = (*roles.measurements, *numeric, *filter(None, [roles.weights]))
        extras = [roles.id, roles.label, roles.classify]
        extras += [name for name in roles.supplementary if name not in numeric]
        texts = tuple(dict.fromkeys(name for name in [*extras, *watched] if name is not None))
        request = Request(numbers, texts, 0 if allow_missing else len(roles.measurements))
        self.parts = [
            _PartReader(
                part,
                _matched(request, part, survey),
                request,
                roles,
                watched,
                len(source.parts) > 1,
            )
            for part, survey in zip(source.parts, source.surveys, strict=True)
        ]
        self._cache: list[Batch] | None = None

    @property
    def notes(self) -> list[str]:
        """The decisions taken. Some, such as a closing total, are known only after a pass."""
        notes = [text for part in self._source.parts for text in part.notes]
        return list(dict.fromkeys([*notes, *self._notes]))

    @property
    def in_memory(self) -> bool:
        """Whether another pass reads no file."""
        return self._cache is not None or not self.paths

    def batches(self, progress: Callable[[float], object] | None = None) -> Iterator[Batch]:
        """Yield all rows in order, telling `progress` the share that has been read."""
        if self._cache is not None:
            yield from self._cache
            return
        kept: list[Batch] | None = [] if self.paths else None
        size = 0
        for i, reader in enumerate(self.parts):
            for batch, done in reader.read():
                done = (i + done) / len(self.parts)
                size += batch.values.nbytes + int(batch.extras.estimated_size())
                if kept is not None and size <= CACHE_BYTES * done:
                    kept.append(batch)
                else:
                    kept = None
                yield batch
                if progress:
                    progress(done)
        self._cache = kept

    def to_native(self, frame: pl.DataFrame, index: str | None = None) -> Any:
        """Return a result in the caller's frame library, with `index` as its row labels if any."""
        library = self._source.library
        return library.convert(frame, index) if library else frame


@dataclass
class _PartReader:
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
            _check_still_text(name, cells, self.part.name)
        if name == self.roles.id and not self.as_text:
            return cells
        if self.as_text or cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if cells.dtype != pl.String or name == self.roles.id:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        if name == self.roles.classify:
            gaps = cells.str.to_lowercase().is_in([word for word in MISSING if word != "none"])
            cells = cells.set(gaps.fill_null(False), None)
        # One accent has two encodings, which must not make two groups.
        accents = (cells.str.len_bytes() != cells.str.len_chars()).any()
        return cells.str.normalize("NFC") if accents else cells


def _open(data: Any, read: ReadOptions, roles: RoleOptions) -> tuple[Source, RoleOptions]:
    source = open_source(data, read)
    if read.transpose:
        turned = [
            transpose(*opened, roles) for opened in zip(source.parts, source.surveys, strict=True)
        ]
        source.parts, source.surveys = [t[0] for t in turned], [t[1] for t in turned]
        roles = turned[0][2]
    return source, roles


def _matched(request: Request, part: Part, survey: Survey) -> Request:
    """Return the request in the spelling of one part, which must have every column."""
    columns = Columns(survey.names, part.name)
    names = request.numbers + request.texts
    own = {name: survey.aliases.get(name) or columns.find(name) for name in names}
    # "a" must not stand in for a missing "A" where it is wanted itself.
    if absent := [
        name
        for name, found in own.items()
        if found is None or (found != name and found in own and not survey.aliases)
    ]:
        raise InputError(
            f"{part.name} has no column {listed(absent)}.\n"
            f"Columns are matched by name, and it has {listed(survey.names, most=8)}."
        )
    numbers, texts = (
        tuple(str(own[n]) for n in group) for group in (request.numbers, request.texts)
    )
    return replace(request, numbers=numbers, texts=texts)


def _look_into_empty_columns(source: Source) -> None:
    """Read on until each column that is empty in the first rows has shown what it holds."""
    survey = source.surveys[0]
    empty = {name: j for j, name in enumerate(survey.names) if survey.kinds[j] == "empty"}
    for part, own in zip(source.parts, source.surveys, strict=True):
        names = tuple(name for name in own.names if name in empty)
        for rows in part.read(Request((), names)) if names else ():
            for column in rows.texts:
                if column.name not in empty or column.null_count() == len(column):
                    continue
                cells = column.drop_nulls().cast(pl.String)
                grid = Grid.of(cells.filter(cells != column.name), 1)
                if (kind := column_kinds(grid, column_units(grid))[0]) != "empty":
                    survey.kinds[empty.pop(column.name)] = kind
                if kind not in ("empty", "numbers"):
                    survey.texts[column.name] = grid.text.filter(grid.form[:, 0] >= Form.WORD)
            if empty.keys().isdisjoint(names):
                break


def _check_still_text(name: str, cells: pl.Series, table: str) -> None:
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.drop_nulls().n_unique() > 10:
        raise InputError(
            f"column {quoted(name)} of {table} starts with words and goes on with numbers.\n"
            f"Mark its gaps with NA, or leave the column out with --exclude {shell_word(name)}."
        )
