"""Output files that appear whole and together, or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from eigenlens.errors import InputError

StrPath = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Outputs:
    """The outputs of one command: drafts until the `with` block ends without an error.

    Parameters
    ----------
    inputs : iterable of paths
        Files that no output may replace, under any name.
    """

    def __init__(self, inputs: Iterable[StrPath] = ()) -> None:
        self._inputs = [Path(path) for path in inputs]
        self._files: dict[Path, Path] = {}  # target: draft
        self._folders: dict[Path, Path] = {}
        self._cleanup = ExitStack()

    def file(self, path: StrPath) -> Path:
        """Return where to write the draft of the file `path`. The draft has the same name."""
        path = Path(path).expanduser()
        target = self._claim(path)
        self._files[target] = self._scratch(path, None if _is_device(target) else target.parent)
        self._files[target] /= path.name
        return self._files[target]

    def folder(self, path: StrPath) -> Path:
        """Return a folder whose files will be added to the folder `path`."""
        target = Path(path).expanduser()
        with _writing(target):
            for folder in [*reversed(target.parents), target]:
                if not folder.is_dir():
                    folder.mkdir()
                    self._cleanup.callback(_remove_if_empty, folder)
        self._folders[target] = self._scratch(target, target)
        return self._folders[target]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._cleanup:
            if error is None:
                self._publish()
            elif isinstance(error, OSError) and error.errno in _NO_ROOM:
                names = ", ".join(str(target) for target in [*self._files, *self._folders])
                raise InputError(
                    f"cannot write {names}: {error.strerror}.\nFree some space, or write elsewhere."
                ) from error

    def _claim(self, path: Path) -> Path:
        """Return the file that `path` stands for, unless it must not be written."""
        with _writing(path):
            if _is_device(path):
                return path
            target = path.resolve()
            if target.is_dir():
                raise InputError(f"cannot write {path}: it is a folder.\nGive a file name.")
            if target in self._files:
                raise InputError(f"two outputs are both called {path}.\nGive each its own name.")
            if target.exists():
                if any(source.exists() and target.samefile(source) for source in self._inputs):
                    raise InputError(
                        f"writing {path} would overwrite the input.\nChoose another name."
                    )
                # A rename would replace a read-only file without complaint.
                if not os.access(target, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return target

    def _scratch(self, path: Path, beside: Path | None) -> Path:
        """Return a new folder for drafts. Only a rename within one file system is atomic."""
        with _writing(path):
            scratch = tempfile.TemporaryDirectory(prefix=".eigenlens-", dir=beside)
        return Path(self._cleanup.enter_context(scratch))

    def _publish(self) -> None:
        for folder, scratch in self._folders.items():
            for draft in sorted(scratch.iterdir()):
                self._files[self._claim(folder / draft.name)] = draft
        for target in filter(_is_device, self._files):
            with _writing(target), self._files[target].open("rb") as data, target.open("wb") as out:
                shutil.copyfileobj(data, out)
        try:
            self._rename()
        except KeyboardInterrupt:
            # Some outputs may be in place already, so the rest must follow.
            self._rename()
            raise

    def _rename(self) -> None:
        for target, draft in self._files.items():
            if draft.exists() and not _is_device(target):
                with _writing(target):
                    if target.exists():
                        shutil.copymode(target, draft)
                    draft.replace(target)


@contextmanager
def atomic(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Yield where to write the draft of the single file `path`."""
    with Outputs(inputs) as outputs:
        yield outputs.file(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        causes = {
            errno.ENOENT: "its folder does not exist",
            errno.EEXIST: "a file stands where a folder is needed",
        }
        cause = causes.get(error.errno or 0, error.strerror)
        raise InputError(f"cannot write {path}: {cause}.\nChoose another place.") from error


def _is_device(path: Path) -> bool:
    """Return whether `path` is a pipe, a terminal or the like, which a rename would destroy."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
