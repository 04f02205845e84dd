"""Open whatever was given as data: paths, standard input, a data frame or an array."""

import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.tables.formats.arrays import open_array
from eigenlens.tables.formats.columnar import pandas_index, reading, scan
from eigenlens.tables.formats.typed import open_typed
from eigenlens.tables.options import ReadOptions
from eigenlens.tables.part import NoRowsError, Part, Survey
from eigenlens.tables.text.delimited import open_delimited
from eigenlens.tables.wording import listed

if TYPE_CHECKING:
    from eigenlens.tables.formats.frames import Library

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"


@dataclass
class Source:
    """The parts of one data set, and the survey of each."""

    name: str
    parts: list[Part] = field(default_factory=list)
    surveys: list[Survey] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    library: "Library | None" = None
    # Copies of pipes, which could not be read twice. They go when the source does.
    spools: list[tempfile.TemporaryDirectory[str]] = field(default_factory=list)


def open_source(data: Any, options: ReadOptions) -> Source:
    """Open each part of `data`. A file's first bytes tell its format, whatever it is called."""
    given = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(given, list | tuple) and all(isinstance(x, str | os.PathLike) for x in given):
        return _open_paths([Path(path) for path in given], options)
    if not isinstance(data, np.ndarray):
        from eigenlens.tables.formats.frames import open_frame

        if opened := open_frame(data):
            part, survey, library = opened
            return Source(part.name, [part], [survey], library=library)
    part, survey = open_array(data, "the array")
    return Source(part.name, [part], [survey])


def _open_paths(paths: list[Path], options: ReadOptions) -> Source:
    if not paths:
        raise InputError("no file was given.\nGive the path of a table.")
    names = ["standard input" if str(path) == "-" else path.name or str(path) for path in paths]
    source = Source(names[0] + (f" and {len(names) - 1:,} more" if names[1:] else ""))
    empty: dict[str, NoRowsError] = {}
    for given, name in zip(paths, names, strict=True):
        try:
            given = given.expanduser()
            if str(given) != "-" and given.is_dir():
                files = {file: str(file.relative_to(given)) for file in _parquet_files(given)}
            else:
                files = {given: str(given) if names.count(name) > 1 else name}
            for file, file_name in files.items():
                path = _as_regular_file(file, source).absolute()
                root = given.absolute() if file != given else None
                try:
                    part, survey = _open_file(path, file_name, root, options)
                except NoRowsError as error:
                    empty[file_name] = error
                    continue
                if source.parts:
                    survey.values, survey.texts = survey.values[:0].copy(), {}
                source.parts.append(part)
                source.surveys.append(survey)
        except FileNotFoundError:
            raise InputError(f"{given} does not exist.\nCheck the name and the folder.") from None
        except OSError as error:
            raise InputError(f"cannot read {given}: {error.strerror}.") from error
    if not source.parts:
        raise next(iter(empty.values()))
    if empty:
        source.parts[0].notes.append(f"Skipped {listed(empty)}, with no rows.")
    return source


def _parquet_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in (".parquet", ".parq", ".pq") and file.is_file()
        if not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(
            f"{folder} is a folder with no Parquet files.\nName the files in it, as in DIR/*.csv."
        )
    # part.10 comes after part.9.
    return sorted(files, key=lambda file: [(len(name), name) for name in file.parts])


def _as_regular_file(path: Path, source: Source) -> Path:
    if str(path) != "-" and path.is_file():
        source.paths.append(path)
        return path
    if str(path) == "-":
        # Standard input may have been redirected from a file, which must not be overwritten.
        source.paths.append(Path("/dev/stdin"))
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
        source.spools.append(tempfile.TemporaryDirectory(prefix="eigenlens-"))
        copy = Path(source.spools[-1].name, "input")
        try:
            with copy.open("wb") as spool:
                shutil.copyfileobj(stream, spool)
        except OSError as error:
            raise InputError(
                f"cannot keep a copy of the input in {tempfile.gettempdir()}: {error.strerror}.\n"
                "Give a file in place of the pipe, or set TMPDIR to a folder with room."
            ) from error
    return copy


def _open_file(
    path: Path, name: str, root: Path | None, options: ReadOptions
) -> tuple[Part, Survey]:
    with path.open("rb") as file:
        magic = file.read(8)
    if magic.startswith(_WORKBOOKS):
        from eigenlens.tables.formats.excel import open_workbook

        return open_workbook(path, name, options)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook.\nLeave out --sheet.")
    if magic.startswith(b"\x93NUMPY"):
        return open_array(path, name)
    # A text file may well begin with a column called PAR1.
    parquet = magic.startswith(b"PAR1") and magic[4:5] not in b"\t\r\n ,;|_.0123456789"
    if magic.startswith(_ARROW_STREAM):
        with reading(name), path.open("rb") as file:
            part, survey = open_typed(pl.read_ipc_stream(file), name)
    elif parquet or magic.startswith(b"ARROW1\0"):
        part, survey = open_typed(scan(path, parquet, root), name)
    else:
        return open_delimited(path, name, options)
    survey.keys = pandas_index(path, parquet)
    return part, survey
