from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from eigenlens.tables import ReadOptions, RoleOptions, Roles, open_table
from eigenlens.tables.text import bulk, delimited


class Result(NamedTuple):
    values: np.ndarray
    extras: pl.DataFrame
    roles: Roles
    notes: str
    names: list


def _read(data, allow_missing=True, **options):
    how = {key: options.pop(key) for key in list(options) if hasattr(ReadOptions, key)}
    table = open_table(data, ReadOptions(**how), RoleOptions(**options), allow_missing)
    batches = list(table.batches())
    return Result(
        np.vstack([batch.values for batch in batches]),
        pl.concat([batch.extras for batch in batches]),
        table.roles,
        "\n".join(table.notes),
        list(table.roles.measurements),
    )


@pytest.fixture
def read():
    """Read all of some data, with reading and role options as keywords."""
    return _read


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as data.csv, and read it."""

    def read_text(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return _read(path, **options)

    return read_text


@pytest.fixture
def streamed(monkeypatch):
    """Make a file of a few KB take the route of a large one."""
    monkeypatch.setattr(delimited, "HEAD_BYTES", 400)
    monkeypatch.setattr(delimited, "TAIL_BYTES", 50)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 700)


@pytest.fixture(params=["whole", "streamed", "streamed as wide"])
def any_route(request, monkeypatch):
    if request.param != "whole":
        request.getfixturevalue("streamed")
    if request.param == "streamed as wide":
        monkeypatch.setattr(bulk, "WIDE", 1)
