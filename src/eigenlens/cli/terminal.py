"""Standard output for results, and standard error for notes and progress."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Self

from eigenlens.analysis.document import printable
from eigenlens.errors import InputError

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner than this needs no bar, and is spared the import of Rich.
_PATIENCE_SECONDS = 0.6


def show(text: str) -> None:
    """Print a result. Characters that the terminal's encoding lacks are spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    with standard_output():
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def tell(text: str) -> None:
    """Print a note."""
    with suppress(OSError):
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def standard_output() -> Iterator[None]:
    """Flush what is written, and explain it if that fails. A closed pipe needs no explaining."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Python would otherwise try again on leaving, and print the error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(
            f"cannot write to standard output: {error.strerror}.\nSend it elsewhere."
        ) from error


class ProgressBar:
    """A context manager that shows the current task, on a terminal, once the work proves long."""

    def __init__(self, wanted: bool = True) -> None:
        self._wanted = wanted and sys.stderr.isatty()
        self._timer = threading.Timer(_PATIENCE_SECONDS, self._appear)
        self._lock = threading.Lock()
        self._bar: Progress | None = None
        self._state: tuple[str, float | None] = ("", None)

    def __call__(self, task: str, fraction: float | None) -> None:
        with self._lock:
            (old_task, old), self._state = self._state, (task, fraction)
            self._draw(afresh=task != old_task or (old is None) != (fraction is None))

    def __enter__(self) -> Self:
        if self._wanted:
            self._timer.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._wanted:
            self._timer.cancel()
            self._timer.join()
        if self._bar:
            self._bar.stop()

    def _appear(self) -> None:
        from rich import console, progress

        with self._lock:
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._draw(afresh=True)
            self._bar.start()

    def _draw(self, afresh: bool) -> None:
        if self._bar is None:
            return
        task, fraction = self._state
        if afresh:
            for old in self._bar.task_ids:
                self._bar.remove_task(old)
            self._bar.add_task(printable(task), total=None if fraction is None else 1)
        self._bar.update(self._bar.task_ids[0], completed=fraction or 0)
