"""A data set with a role for each column, read in batches."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from eigenlens.tables.batches import Batch, PartReader, in_own_spelling
from eigenlens.tables.cells.notation import as_numbers
from eigenlens.tables.columns.roles import Roles
from eigenlens.tables.part import Request
from eigenlens.tables.sources import Source

# Files whose numbers take no more than this are parsed once and kept.
CACHE_BYTES = 128 * 2**20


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
    """

    def __init__(
        self,
        source: Source,
        roles: Roles,
        notes: list[str],
        allow_missing: bool,
        watched: list[str],
        fixed: bool = False,
    ) -> None:
        self.name, self.paths, self.roles = source.name, source.paths, roles
        self._source, self._notes = source, notes
        first = source.surveys[0]
        kinds = dict(zip(first.names, first.kinds, strict=True))
        numeric = [name for name in roles.supplementary if kinds[name] == "numbers"]
        numbers = (*roles.measurements, *numeric, *filter(None, [roles.weights]))
        extras = [roles.id, roles.label, roles.classify]
        extras += [name for name in roles.supplementary if name not in numeric]
        texts = tuple(dict.fromkeys(name for name in [*extras, *watched] if name is not None))
        request = Request(numbers, texts, 0 if allow_missing else len(roles.measurements), fixed)
        self.parts = [
            PartReader(
                part,
                in_own_spelling(request, part, survey),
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

    def as_numbers(self, cells: pl.Series) -> pl.Series:
        """Return the numbers in a column that was kept as typed, read as this table writes them."""
        survey = self._source.surveys[0]
        return as_numbers(
            cells, survey.notation and survey.notation[[survey.names.index(cells.name)]]
        )

    def to_native(self, frame: pl.DataFrame, index: str | None = None) -> Any:
        """Return a result in the caller's frame library, with `index` as its row labels if any."""
        library = self._source.library
        return library.convert(frame, index) if library else frame

    def rows_to_native(self, frame: pl.DataFrame) -> Any:
        """Return a result with one row for each data row, under the caller's own index if any."""
        library, named_by = self._source.library, self._source.surveys[0].index
        index = named_by if named_by in frame.columns else None
        if library is None or library.row_labels is None:
            return self.to_native(frame, index)
        result = self.to_native(frame[:, [name for name in frame.columns if name != index]])
        return result.set_axis(library.row_labels)
