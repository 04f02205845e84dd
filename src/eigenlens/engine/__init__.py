"""Source -> moments -> solver -> decomposition. No names, files, plots or scikit-learn."""

from eigenlens.engine.batches import add_batch, decompose_moments
from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.fit import decompose, decompose_with_moments
from eigenlens.engine.moments import Moments, block_moments, gather_moments, merge
from eigenlens.engine.projection import Axes, map_rows, project, reconstruct
from eigenlens.engine.settings import Rule, Settings, SolverName, Spectrum, share_rule
from eigenlens.engine.sources import as_source
from eigenlens.engine.sources.base import Source
from eigenlens.engine.sources.cluster import PartsSource, connect
from eigenlens.engine.sources.matrix import as_matrix
from eigenlens.engine.sources.stream import StreamSource
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.finite import MissingValueError, NonFiniteError
from eigenlens.engine.storage.kinds import Array, LazyRows, dense, host, is_dask
from eigenlens.engine.storage.results import converter

__all__ = [
    "Array",
    "Axes",
    "Block",
    "Decomposition",
    "LazyRows",
    "MissingValueError",
    "Moments",
    "NonFiniteError",
    "PartsSource",
    "Rule",
    "Settings",
    "SolverName",
    "Source",
    "Spectrum",
    "StreamSource",
    "add_batch",
    "as_matrix",
    "as_source",
    "block_moments",
    "connect",
    "converter",
    "decompose",
    "decompose_moments",
    "decompose_with_moments",
    "dense",
    "gather_moments",
    "host",
    "is_dask",
    "map_rows",
    "merge",
    "project",
    "reconstruct",
    "share_rule",
]
