"""Where rows come from: arrays, streams and clusters."""

from typing import Any

from eigenlens.engine.sources.array import ArraySource
from eigenlens.engine.sources.base import Source
from eigenlens.engine.sources.cluster import DaskSource
from eigenlens.engine.sources.matrix import as_matrix, as_weights
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import is_dask
from eigenlens.errors import InputError


def as_source(data: Any, weights: Any = None) -> Source:
    """Return the source for a NumPy, SciPy, Dask or array API matrix."""
    values = as_matrix(data)
    if not values.shape[1]:
        raise InputError(
            f"The data has no columns: 0 feature(s) (shape={tuple(values.shape)}) while a minimum "
            "of 1 is required."
        )
    if is_dask(values):
        return DaskSource(values, weights)
    return ArraySource(Block(values, as_weights(weights, values.shape[0])))
