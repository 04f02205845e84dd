"""Source -> moments -> solver -> decomposition. No names, files, plots or scikit-learn."""

from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.fit import decompose, decompose_moments, decompose_with_moments
from eigenlens.engine.moments import Moments, block_moments, gather_moments, merge
from eigenlens.engine.projection import Axes, project, reconstruct
from eigenlens.engine.settings import Rule, Settings, Spectrum, share_rule
from eigenlens.engine.sources import as_source
from eigenlens.engine.sources.base import Source
from eigenlens.engine.sources.cluster import PartsSource, connect
from eigenlens.engine.sources.stream import StreamSource
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.finite import MissingValueError, NonFiniteError
from eigenlens.engine.storage.kinds import Array, dense

__all__ = [
    "Array",
    "Axes",
    "Block",
    "Decomposition",
    "MissingValueError",
    "Moments",
    "NonFiniteError",
    "PartsSource",
    "Rule",
    "Settings",
    "Source",
    "Spectrum",
    "StreamSource",
    "as_source",
    "block_moments",
    "connect",
    "decompose",
    "decompose_moments",
    "decompose_with_moments",
    "dense",
    "gather_moments",
    "merge",
    "project",
    "reconstruct",
    "share_rule",
]
