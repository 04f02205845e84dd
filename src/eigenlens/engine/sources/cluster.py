"""Rows that stay on a Dask cluster, summarised there and merged in a tree."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial, reduce
from typing import Any

import numpy as np

from eigenlens.engine.sources.base import Source, T
from eigenlens.engine.sources.matrix import as_matrix, as_weights
from eigenlens.engine.sources.stream import StreamSource
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, Matrix, is_dask, result_precision
from eigenlens.engine.threads import single_threaded_blas
from eigenlens.errors import InputError

# Summaries merged by one task: few enough to hold, and enough to keep the tree shallow.
_FAN_IN = 8
# Seconds to wait for a scheduler to answer, and then for it to have a worker.
_CONNECT_TIMEOUT = 5

Reader = Callable[[], Iterable[Block]]


class PartsSource(Source):
    """Parts that workers read. Each is a picklable function that yields blocks, or its task."""

    fetch_cost = StreamSource.fetch_cost

    def __init__(self, readers: Sequence[Any], n_columns: int, client: Any = None) -> None:
        self.readers, self.n_columns, self.client = readers, n_columns, client
        self._changes: tuple[Callable[[Block], Block], ...] = ()

    def reduce(
        self, summarise: Callable[[Block], T], merge: Callable[[T, T], T], footprint: int = 0
    ) -> T:
        from dask.delayed import delayed

        # As a task of its own, the job and the vectors in it reach each worker only once.
        job = delayed(_Job(self.n_columns, self._changes, summarise, merge), traverse=False)
        level = [delayed(_Job.summarise_part)(job, reader) for reader in self.readers]
        while len(level) > 1:
            groups = (level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN))
            level = [delayed(_merge_all)(merge, *group) for group in groups]
        # Dask's threaded scheduler runs the tasks in this process.
        with single_threaded_blas():
            result: T = level[0].compute(scheduler=self.client)
        return result

    def through(self, function: Callable[[Block], Block]) -> Source:
        changed = copy(self)
        changed.n_rows, changed._changes = None, (*self._changes, function)
        return changed


class DaskSource(PartsSource):
    """A Dask array whose chunks hold whole rows."""

    # A chunk is usually in a worker's memory, and each pass costs only its scheduling.
    fetch_cost = 200.0

    def __init__(self, array: Any, weights: Any = None) -> None:
        from dask.delayed import delayed

        chunks = array.to_delayed().ravel()
        parts = [None] * len(chunks) if weights is None else _split_weights(weights, array)
        readers = [delayed(_chunk_reader)(*part) for part in zip(chunks, parts, strict=True)]
        super().__init__(readers, array.shape[1])
        self.dtype = result_precision(array)
        self.n_rows = None if np.isnan(array.shape[0]) else array.shape[0]


class _Job:
    def __init__(
        self,
        n_columns: int,
        changes: Sequence[Callable[[Block], Block]],
        summarise: Callable[[Block], Any],
        merge: Callable[[Any, Any], Any],
    ) -> None:
        self.n_columns, self.changes = n_columns, changes
        self.summarise, self.merge = summarise, merge

    def summarise_part(self, read: Reader) -> Any:
        part: Source = StreamSource(read, self.n_columns)
        for change in self.changes:
            part = part.through(change)
        # A worker already runs one task on each of its threads.
        with single_threaded_blas():
            return part.reduce(self.summarise, self.merge)


def _merge_all(merge: Callable[[T, T], T], *summaries: T) -> T:
    return reduce(merge, summaries)


def _chunk_reader(chunk: Any, weights: Any) -> Reader:
    values = as_matrix(chunk)
    return partial(iter, [Block(values, as_weights(weights, values.shape[0]))])


def map_chunks(array: Any, function: Callable[[Matrix], Array], width: int) -> Any:
    """Return, lazily, the rows that `function` makes of each chunk, `width` columns wide."""
    return array.map_blocks(
        partial(_map_chunk, function),
        chunks=(array.chunks[0], (width,)),
        meta=np.empty((0, 0), result_precision(array)),
    )


def _map_chunk(function: Callable[[Matrix], Array], chunk: Any) -> Array:
    with single_threaded_blas():
        return function(as_matrix(chunk))


def _split_weights(weights: Any, array: Any) -> list[Any]:
    import dask.array as da

    weights = weights.to_dask_array() if hasattr(weights, "to_dask_array") else weights
    # Chunks of unknown size are taken to match, as those of one data frame do.
    unknown = is_dask(weights) and not (_sized(weights) or _sized(array))
    if not (unknown and weights.numblocks == array.numblocks[:1]):
        heights = array.chunks[0] if _sized(array) else array[:, 0].compute_chunk_sizes().chunks[0]
        if not is_dask(weights):
            weights = da.from_array(as_weights(weights, sum(heights)), chunks=(heights,))
        weights = weights if _sized(weights) else weights.copy().compute_chunk_sizes()
        if weights.shape != (sum(heights),):
            raise InputError(f"Expected one weight for each of {sum(heights):,} rows.")
        weights = weights.rechunk((heights,))
    return list(weights.to_delayed())


def _sized(array: Any) -> bool:
    return not np.isnan(array.shape[0])


def connect(address: str) -> Any:
    """Return a client of the Dask scheduler at `address`, for use in a `with` statement."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'Running on a cluster needs Dask.\nInstall eigenlens with its "dask" extra.'
        ) from None
    try:
        client: Any = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}.\n"
            "Check the address, or start one with `dask scheduler`."
        ) from error
    try:
        client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT)
    except TimeoutError as error:
        client.close()
        raise InputError(
            f"The Dask scheduler at {address} has no workers.\n"
            f"Start one with `dask worker {address}`."
        ) from error
    return client
