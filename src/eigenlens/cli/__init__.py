"""The `eigenlens` command."""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

# Shells report a command that a signal ended as this plus the signal's number.
_SIGNALLED = 128


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default the process's own, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
            if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
                signal.signal(signal.Signals[name], _leave)
    try:
        # Imports are most of a small job's time, so this is where Ctrl-C tends to land.
        from eigenlens.cli.commands import dispatch

        return dispatch(arguments)
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT


def _leave(number: int, frame: object) -> NoReturn:
    """Unwind, so that drafts of output files are removed."""
    raise SystemExit(_SIGNALLED + number)
