import json
from typing import NamedTuple

import pytest

from eigenlens.cli import main
from eigenlens.datasets import IRIS


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in a folder that holds only iris.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "iris.csv").write_bytes(IRIS.read_bytes())

    def run(*arguments):
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli, tmp_path):
    """Run a command that must fail cleanly, and return its message."""

    def run(*arguments):
        before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        status, out, err = cli(*arguments)
        assert (status, out) == (2, "")
        assert err.startswith("error: ")
        assert len(err.splitlines()) <= 2
        assert {
            path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")
        } == before
        return err

    return run
