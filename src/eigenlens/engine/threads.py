"""Threads over rows, each with a single-threaded BLAS."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")


@cache
def _blas() -> Any:
    """Return the controller of the loaded BLAS libraries, which takes milliseconds to create."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """BLAS's thread limit is process-wide, so the first user sets it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._restore = ExitStack()
        self._users = 0
        self._allowed = 1

    def allowed(self) -> int:
        with self._lock:
            return self._allowed if self._users else self._current()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._allowed = self._current()
                self._restore.enter_context(_blas().limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()

    @staticmethod
    def _current() -> int:
        limits = (library.num_threads for library in _blas().lib_controllers)
        return min(limits, default=os.cpu_count() or 1)


_LIMIT = _SharedLimit()


def thread_count() -> int:
    """Return the number of threads that the caller allows BLAS, which is also our allowance."""
    return _LIMIT.allowed()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, for work that has threads of its own."""
    with _LIMIT.hold():
        yield


def in_threads(function: Callable[[S], T], jobs: Sequence[S]) -> list[T]:
    """Run each job on its own thread, and return the results in order."""
    if len(jobs) == 1:
        return [function(jobs[0])]
    with single_threaded_blas(), ThreadPoolExecutor(len(jobs) - 1) as pool:
        others = [pool.submit(function, job) for job in jobs[1:]]
        return [function(jobs[0]), *(other.result() for other in others)]
