"""The `eigenlens` command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

# Shells report a command that a signal ended as this plus the signal's number.
_SIGNALLED = 128
# Just under the 32 MB up to which glibc adapts. The pages are never touched.
_LARGE_BLOCK = 31 * 2**20


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default the process's own, and return its exit status."""
    try:
        if arguments is None:
            _prepare_process()
        from eigenlens.cli.commands import dispatch

        return dispatch(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT


def _prepare_process() -> None:
    """Make the settings that only a program, and no library, may make."""
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], _leave)
    # An idle BLAS thread spins for 2²⁸ cycles by default, on a core that the parser needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Polars would refuse a whole file for timestamps with an offset such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    # Having freed one large block, glibc reuses smaller ones, and stops faulting each in anew.
    bytes(_LARGE_BLOCK)
    _load_modules()


def _load_modules() -> None:
    # Modules live as long as the process, and searching them for garbage, as they load and again
    # on leaving, would take a fifth of a small job's time.
    gc.disable()
    # Deep within our own imports, these two make Python grow and shrink its stack 2,000 times.
    for module in ("numpy", "polars", "eigenlens.cli.commands"):
        import_module(module)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def _leave(number: int, frame: object) -> NoReturn:
    """Unwind, so that drafts of output files are removed."""
    raise SystemExit(_SIGNALLED + number)
