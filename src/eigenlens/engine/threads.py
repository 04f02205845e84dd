"""Threads over rows, each with a single-threaded BLAS."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

# LAPACK wakes threads from the first size on, and gains little before the second. They then spin
# against our own, and on a busy machine they made such a problem 50 times slower.
_NEEDLESSLY_THREADED = range(26, 900)


@cache
def _blas() -> tuple[Any, Any]:
    """Return controllers of the BLAS libraries whose limit is process-wide, and of the rest.

    Finding the libraries takes milliseconds, so it is done once.
    """
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController().select(user_api="blas")
    paths: dict[bool, list[str]] = {False: [], True: []}
    for library in loaded.info():
        per_thread = library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"
        paths[per_thread].append(library["filepath"])
    return loaded.select(filepath=paths[False]), loaded.select(filepath=paths[True])


@dataclass
class _Limit:
    """The process-wide limit that we hold, and what BLAS was allowed before."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    allowed: int | None = None


_LIMIT = _Limit()
_NO_LIMIT = nullcontext()


def thread_count() -> int:
    """Return the number of threads that the caller allows BLAS, which is also our allowance."""
    with _LIMIT.lock:
        return _LIMIT.allowed or _current_count()


def _current_count() -> int:
    counts = (library.num_threads for group in _blas() for library in group.lib_controllers)
    return min(counts, default=0) or os.cpu_count() or 1


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, for work that has threads of its own.

    Of overlapping users, only the first touches a process-wide limit: a later one would "restore"
    it to 1, and threadpoolctl ignores a restore from any thread but the one that set it.
    """
    shared, per_thread = _blas()
    with ExitStack() as restore:
        with _LIMIT.lock:
            # A count of 1 may be another library's passing limit, which is not ours to restore.
            if _LIMIT.allowed is None and (count := _current_count()) > 1:
                _LIMIT.allowed = count
                restore.callback(_release, shared.limit(limits=1).__enter__())
        if per_thread.lib_controllers:
            restore.enter_context(per_thread.limit(limits=1))
        yield


def threads_for_matrix(size: int) -> AbstractContextManager[None]:
    """Keep BLAS from waking its threads for a size × size problem that is too small for them."""
    return single_threaded_blas() if size in _NEEDLESSLY_THREADED else _NO_LIMIT


def _release(limiter: Any) -> None:
    with _LIMIT.lock:
        limiter.__exit__(None, None, None)
        _LIMIT.allowed = None


@cache
def _pool() -> ThreadPoolExecutor:
    """Threads start only when none is idle, so the high ceiling costs nothing and no job waits."""
    return ThreadPoolExecutor(max_workers=4096, thread_name_prefix="eigenlens")


def _after_fork() -> None:
    """A child has none of its parent's threads, so nobody else would lift their limit."""
    _pool.cache_clear()
    if _LIMIT.allowed is not None:
        _blas()[0].limit(limits=_LIMIT.allowed)
    _LIMIT.lock, _LIMIT.allowed = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def in_threads(function: Callable[[S], T], jobs: Sequence[S]) -> list[T]:
    """Run each job on its own thread, and return the results in order."""
    if len(jobs) == 1:
        return [function(jobs[0])]
    with single_threaded_blas():
        try:
            others = [_pool().submit(single_threaded_blas()(function), job) for job in jobs[1:]]
        except RuntimeError:
            # Python takes no new jobs once the main thread has ended.
            return [function(job) for job in jobs]
        except BaseException:
            # Ctrl-C may leave a thread that the pool has not listed, and Python would wait for it.
            _pool().shutdown(wait=False)
            _pool.cache_clear()
            raise
        try:
            return [function(jobs[0]), *(other.result() for other in others)]
        finally:
            wait(others)
