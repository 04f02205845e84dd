"""From rows to scores and back, in tiles, with no centred copy of the data."""

from collections.abc import Callable
from functools import partial
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from eigenlens.engine.decomposition import Decomposition
from eigenlens.engine.sources.array import row_ranges
from eigenlens.engine.sources.cluster import map_chunks
from eigenlens.engine.sources.matrix import as_matrix
from eigenlens.engine.storage.finite import require_finite
from eigenlens.engine.storage.kinds import (
    Array,
    Matrix,
    Precision,
    host,
    is_dask,
    is_on_device,
    is_sparse,
    namespace,
    result_precision,
    take_rows,
)
from eigenlens.engine.storage.products import multiply
from eigenlens.engine.storage.results import converter
from eigenlens.engine.threads import in_threads

# Up to so many rows or cells, scaling the rows takes less time than preparing the components.
_FEW_ROWS, _FEW_CELLS = 32, 2**13
# A function of rows gets this many cells at a time, so that its copies stay small.
_MAPPED_CELLS = 2**17
# Centring is left until after the product while each mean is within this many spreads of 0.
_MILD_OFFSET: dict[Precision, float] = {np.float32: 2.0, np.float64: 32.0}


class Axes(NamedTuple):
    """The part of a decomposition that maps rows to scores."""

    mean: Array
    scale: Array | None
    components: Array
    variances: Array
    column_variances: Array


def project(
    axes: Decomposition | Axes,
    data: Any,
    whiten: bool = False,
    check: bool = False,
    fill: Callable[[Array], Array] | None = None,
) -> Matrix:
    """Return the scores of `data`, in its own array library and lazily for Dask.

    A row that holds NaN gets NaN scores or, with `check`, raises an error. Given `fill`, rows
    pass through it first, and only infinity is an error.
    """
    values = as_matrix(data)
    if fill is not None:
        return map_rows(values, lambda rows: project(axes, fill(rows), whiten), len(axes.variances))
    if is_dask(values):
        lazily = partial(project, axes, whiten=whiten, check=check)
        return map_chunks(values, lazily, len(axes.components))
    # A null component's whitened scores are 0.
    gain = np.where(axes.variances > 0, axes.variances, np.inf) ** -0.5 if whiten else None
    few = type(values) is np.ndarray and (len(values) <= _FEW_ROWS or values.size <= _FEW_CELLS)
    if few and values.dtype.kind == "f":
        return _project_few(axes, values, gain, check)

    matrix, precision = axes.components.T, result_precision(values)
    if axes.scale is not None:
        matrix = matrix / axes.scale[:, None]
    if gain is not None:
        matrix = matrix * gain
    spreads = np.sqrt(axes.column_variances) if axes.scale is None else axes.scale
    far = np.abs(axes.mean) > _MILD_OFFSET[precision] * spreads
    origin, leftover = None, axes.mean
    if far.any():
        origin = np.where(far | (not is_sparse(values)), axes.mean, 0).astype(precision)
        origin = origin.astype(float)
        leftover = axes.mean - origin
    # Not a BLAS product, whose threads would go on spinning while ours work.
    shift = np.einsum("j,jk->k", leftover, matrix) if leftover.any() else None
    return multiply_rows(values, origin, matrix.astype(precision, copy=False), shift, check)


def reconstruct(
    axes: Decomposition | Axes, scores: Any, whiten: bool = False, check: bool = False
) -> Matrix:
    """Return the rows, in their original units, that `scores` stand for."""
    values = as_matrix(scores)
    if is_dask(values):
        lazily = partial(reconstruct, axes, whiten=whiten, check=check)
        return map_chunks(values, lazily, len(axes.mean))
    matrix = axes.components
    if whiten:
        matrix = matrix * np.sqrt(axes.variances)[:, None]
    if axes.scale is not None:
        matrix = matrix * axes.scale
    matrix = matrix.astype(result_precision(values), copy=False)
    return multiply_rows(values, None, matrix, -axes.mean, check)


def map_rows(
    values: Matrix, function: Callable[[Array], Array], width: int, check: bool = False
) -> Matrix:
    """Return what `function` makes of the rows, a few at a time, in the library of `values`.

    Infinity is an error, and with `check` so is NaN.
    """
    if is_dask(values):
        lazily = partial(map_rows, function=function, width=width, check=check)
        return map_chunks(values, lazily, width)
    n_rows, n_columns = values.shape
    out, height = np.empty((n_rows, width)), max(1, _MAPPED_CELLS // n_columns)

    def fill(rows: tuple[int, int]) -> None:
        for start in range(*rows, height):
            part = host(take_rows(values, start, min(start + height, rows[1])))
            require_finite(part, allow_nan=not check)
            out[start : start + len(part)] = function(part).reshape(len(part), width)

    in_threads(fill, row_ranges(n_rows, 0 if is_on_device(values) else n_rows * n_columns))
    return converter(values)(out)


def multiply_rows(
    values: Matrix, origin: Array | None, matrix: Array, shift: Array | None, check: bool = False
) -> Matrix:
    """Return (values - origin) @ matrix - shift, with a thread for each range of rows."""
    (n_rows, width), dtype = values.shape, result_precision(values)
    shape = (n_rows, matrix.shape[1])
    shift = None if shift is None else shift.astype(matrix.dtype)
    if is_on_device(values):
        xp = namespace(values)
        out = xp.empty(shape, dtype=getattr(xp, dtype.__name__), device=values.device)
        ranges = [(0, n_rows)]
    else:
        out = np.empty(shape, dtype)
        cells = values.nnz if is_sparse(values) else n_rows * width
        ranges = row_ranges(n_rows, cells + out.size)

    @np.errstate(invalid="ignore", over="ignore")
    def fill(rows: tuple[int, int]) -> None:
        part, result = take_rows(values, *rows), take_rows(out, *rows)
        multiply(part, origin, matrix, shift, result, _inspect if check else None)

    in_threads(fill, ranges)
    return out


def _inspect(tile: Matrix, result: Matrix) -> None:
    """A NaN or infinity spreads along its row, so the first column of the result shows it."""
    if not (result.shape[1] and isfinite(host(result[:, 0]).sum())):
        require_finite(tile)


@np.errstate(invalid="ignore", over="ignore")
def _project_few(
    axes: Decomposition | Axes, values: Array, gain: Array | None, check: bool
) -> Array:
    rows, precision = values - axes.mean, result_precision(values)
    if axes.scale is not None:
        rows /= axes.scale
    scores: Array = rows.astype(precision, copy=False).dot(axes.components.T)
    if check and not (scores.size and isfinite(scores[0, 0] if len(scores) == 1 else scores.sum())):
        require_finite(values)
    if gain is not None:
        scores *= gain
    return scores.astype(precision, copy=False)
