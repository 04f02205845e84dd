"""The kinds of matrix that a block can hold, and moving small results between them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A NumPy array, `LazyRows`, a SciPy CSR array or an array API array.
Matrix: TypeAlias = Any
Precision: TypeAlias = type[np.float32] | type[np.float64]


@dataclass(frozen=True)
class LazyRows:
    """A dense matrix whose rows are assembled only when a tile of them is read."""

    read: Callable[[int, int], Array]
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    start: int = 0

    def __getitem__(self, rows: slice) -> "LazyRows":
        start, stop, _ = rows.indices(self.shape[0])
        return LazyRows(self.read, (stop - start, self.shape[1]), self.dtype, self.start + start)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.read(self.start, self.start + self.shape[0]), dtype=dtype)


def is_dense(values: Matrix) -> bool:
    return isinstance(values, (np.ndarray, LazyRows))


def in_row_order(values: Matrix) -> bool:
    """Return whether the cells of each dense row lie closer together than those of a column."""
    return isinstance(values, np.ndarray) and abs(values.strides[1]) <= abs(values.strides[0])


def is_sparse(values: Matrix) -> bool:
    sparse = None if type(values) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def is_dask(values: Matrix) -> bool:
    return hasattr(type(values), "__dask_graph__")


def is_on_device(values: Matrix) -> bool:
    """Return whether `values` belongs to an array library other than NumPy, SciPy and Dask."""
    if is_dense(values) or is_dask(values) or not hasattr(type(values), "__dlpack__"):
        return False
    from array_api_compat import is_array_api_obj

    return bool(is_array_api_obj(values))


def namespace(values: Matrix) -> Any:
    from array_api_compat import array_namespace

    return array_namespace(values)


def host(values: Matrix) -> Array:
    """Return `values` as a NumPy array of its own precision."""
    if type(values) is np.ndarray:
        return values
    if is_dense(values) or is_dask(values):
        return np.asarray(values)
    if is_sparse(values):
        return np.asarray(values.toarray())
    if result_precision(values) is np.float32:
        # NumPy has no bfloat16.
        xp = namespace(values)
        values = xp.astype(values, xp.float32, copy=False)
    return np.from_dlpack(values, device="cpu")


def dense(values: Matrix) -> Array:
    """Return `values` as a float64 NumPy array, which may share its memory."""
    return host(values).astype(np.float64, copy=False)


def beside(array: Array, values: Matrix) -> Matrix:
    """Return `array` in a form that can be multiplied with `values`: on the same device."""
    if type(values) is np.ndarray or not is_on_device(values):
        return array
    return namespace(values).asarray(np.array(array, order="C"), device=values.device)


def take_rows(values: Matrix, start: int, stop: int) -> Matrix:
    n_rows = values.shape[0]
    if start == 0 and stop >= n_rows:
        return values
    stop = min(stop, n_rows)
    if is_dense(values):
        return values[start:stop]
    if not is_sparse(values):
        return values[start:stop, :]
    # SciPy's own slicing copies, and so does its constructor if it can see a larger base array.
    first, last = values.indptr[start], values.indptr[stop]
    entries = (np.asarray(part[first:last].data) for part in (values.data, values.indices))
    starts = values.indptr[start : stop + 1] - first
    return type(values)((*entries, starts), shape=(stop - start, values.shape[1]))


def result_precision(values: Matrix) -> Precision:
    """Return float32 for floating-point input of at most 32 bits, and otherwise float64."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        narrow = dtype.kind == "f" and dtype.itemsize <= 4
    else:
        xp = namespace(values)
        narrow = xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits <= 32
    return np.float32 if narrow else np.float64
