import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from eigenlens import InputError
from eigenlens.files import Outputs, atomic


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def write_all(folder, error=None):
    with Outputs() as outputs:
        (outputs.folder(folder / "new/plots") / "a.png").write_text("picture")
        outputs.file(folder / "old.csv").write_text("new")
        assert (folder / "old.csv").read_text() == "old"
        if error:
            raise error


def test_outputs_appear_together_and_keep_their_permissions(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    (tmp_path / "old.csv").chmod(0o600)
    write_all(tmp_path)
    expected = {"old.csv": "new", "new": False, "new/plots": False, "new/plots/a.png": "picture"}
    assert contents(tmp_path) == expected
    assert stat.S_IMODE((tmp_path / "old.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_everything_as_it_was(error, seen, tmp_path):
    (tmp_path / "old.csv").write_text("old")
    with pytest.raises(seen):
        write_all(tmp_path, error)
    assert contents(tmp_path) == {"old.csv": "old"}


@pytest.mark.parametrize("name", ["data.csv", "sub/../data.csv", "soft.csv", "hard.csv"])
def test_no_name_for_an_input_may_be_written(name, tmp_path):
    (source := tmp_path / "data.csv").write_text("data")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with pytest.raises(InputError, match="overwrite the input"), Outputs([source]) as outputs:
        outputs.file(tmp_path / name)
    with pytest.raises(InputError, match="overwrite the input"), Outputs([source]) as outputs:
        (outputs.folder(tmp_path) / os.path.normpath(name)).write_text("picture")
    assert source.read_text() == "data"


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "is a folder"), ("no/x", "folder does not exist"), ("x", "two outputs")],
)
def test_a_bad_target_is_refused_at_once(name, message, tmp_path):
    with Outputs() as outputs:
        outputs.file(tmp_path / "x")
        with pytest.raises(InputError, match=message):
            outputs.file(tmp_path / name)


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        piped = pool.submit((tmp_path / "pipe").read_text)
        for name in ("pipe", "link"):
            with atomic(tmp_path / name) as draft:
                draft.write_text("text")
    assert piped.result() == (tmp_path / "real").read_text() == "text"
    assert (tmp_path / "link").is_symlink()
