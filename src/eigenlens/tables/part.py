"""What every kind of input provides: a survey of its columns, and its rows in blocks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.errors import InputError

if TYPE_CHECKING:
    from eigenlens.tables.cells.notation import Notation

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Kind = Literal[
    "numbers", "text", "dates", "true or false", "empty", "nested values", "special type"
]
T = TypeVar("T")
U = TypeVar("U")

# Above the 935,000 probes of the largest methylation array.
MAX_COLUMNS = 1_000_000
# The fewest rows that a survey looks at, however wide they are.
SURVEY_ROWS = 12


@dataclass
class Survey:
    """The columns of a table, as its first rows show them."""

    names: list[str]
    kinds: list[Kind]
    values: Floats  # NaN where a cell is not a number
    texts: dict[str, pl.Series]  # the filled cells of the columns that are not numbers
    complete: bool  # these are all of the rows
    unnamed: set[str] = field(default_factory=set)  # columns whose names we made up
    repeated: dict[str, str] = field(default_factory=dict)  # names we changed, and what they were
    beside: set[str] = field(default_factory=set)  # the columns of a second table on the right
    zero_padded: set[str] = field(default_factory=set)
    index: str | None = None  # the column that names the rows, where the input says which
    keys: set[str] = field(default_factory=set)  # the columns that pandas stored as its index
    aliases: dict[str, str] = field(default_factory=dict)  # a model's names for unnamed columns
    notation: "Notation | None" = None  # of each column, where the cells were written as text
    # Where nothing shows the decimal mark: the largest number of a column, and its other reading.
    doubts: dict[str, tuple[float, float]] = field(default_factory=dict)
    bare: bool = False  # an array, whose columns are all measurements


@dataclass(frozen=True)
class Request:
    """The columns to read."""

    numbers: tuple[str, ...]
    texts: tuple[str, ...] = ()
    n_required: int = 0  # so many of the numbers, from the first, may have no gaps
    fixed: bool = False  # a model needs these numbers, so the user can leave none out
    text_rows: list[list[str]] | None = None  # if given, collects the rows that hold only words


class Rows(NamedTuple):
    """A block of the requested columns, and the share of the part that has now been read."""

    values: Floats
    texts: pl.DataFrame
    done: float

    def filter(self, keep: Flags) -> "Rows":
        return Rows(self.values[keep], self.texts.filter(pl.Series(keep)), self.done)


class Part(Protocol):
    """One file, frame or array. It can be read many times, and pickled."""

    name: str
    notes: list[str]

    def read(self, request: Request) -> Iterator[Rows]: ...


class NoRowsError(InputError):
    """A file has no data, which is no fault in one of several."""


def check_width(name: str, n_columns: int) -> None:
    """Refuse a table past the limit on columns."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.\n"
            "Keep fewer columns, or give the numbers to eigenlens.PCA as an array."
        )


def distinct_names(names: Iterable[str]) -> list[str]:
    """Call nameless columns V1, V2, ... by position, and repeats name_2, name_3, ..."""
    given = list(names)
    taken, counts, result = set(given), dict[str, int](), []
    for position, name in enumerate(given, start=1):
        unique = stem = name or f"V{position}"
        if name in counts or (not name and stem in taken):
            while unique in taken:
                counts[stem] = counts.get(stem, 1) + 1
                unique = f"{stem}_{counts[stem]}"
        if name:
            counts.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def read_ahead(read: Callable[[T], U], pieces: Iterable[T], depth: int) -> Iterator[U]:
    """Yield `read(piece)` in order, working on `depth` more while the caller uses this one."""
    with ThreadPoolExecutor(depth) as pool:
        pending: deque[Future[U]] = deque()
        for piece in pieces:
            pending.append(pool.submit(read, piece))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def frame_of(columns: dict[str, pl.Series], height: int) -> pl.DataFrame:
    """Return a frame that has its height even without columns."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def where(flags: Flags | np.bool_) -> list[int]:
    """Return the positions that are flagged."""
    return list(np.flatnonzero(flags).tolist())
