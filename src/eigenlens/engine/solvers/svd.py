"""The SVD of the standardised rows, reached through QR factors that merge like moments."""

import numpy as np

from eigenlens.engine.scaling import Scaling
from eigenlens.engine.solvers.problem import Eigenpairs
from eigenlens.engine.sources.base import Source
from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, dense
from eigenlens.engine.storage.tiles import tiles

# Tiles are tall enough for the triangle carried from one to the next to cost little.
_TILE_ROWS = 4096


def solve_svd(source: Source, scaling: Scaling) -> Eigenpairs:
    """Return every eigenpair. The data is never squared, so none needs refining."""
    width = source.n_columns

    def factorise(block: Block) -> Array:
        triangle = np.empty((0, width))
        height = max(_TILE_ROWS, 4 * width)
        for rows, tile in tiles(block.values, scaling.mean, np.float64, height, densify=True):
            scaled = (dense(tile) - scaling.remainder) * (scaling.factor * scaling.divisor**-0.5)
            if block.weights is not None:
                scaled *= np.sqrt(block.weights[rows, None])
            triangle = _stack(triangle, scaled)
        return triangle

    triangle = source.reduce(factorise, _stack, footprint=8 * width * max(_TILE_ROWS, 4 * width))
    # LAPACK is several times faster on a tall matrix than on its transpose.
    right, singular_values, _ = np.linalg.svd(triangle.T, full_matrices=False)
    miss = triangle.T @ (triangle @ right[:, 0]) / singular_values[0] ** 2 - right[:, 0]
    return Eigenpairs(singular_values**2, right.T, float(np.linalg.norm(miss)))


def _stack(upper: Array, lower: Array) -> Array:
    """Return at most p rows with the same cross-products as `upper` and `lower` together."""
    rows = np.concatenate([upper, lower])
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > rows.shape[1] else rows
