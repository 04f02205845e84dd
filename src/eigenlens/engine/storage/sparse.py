"""What sparse rows need that dense ones do not."""

import numpy as np

from eigenlens.engine.storage.kinds import Array, Matrix

#: One multiply-add in SciPy's sparse-sparse product takes as long as this many in BLAS (measured).
SPARSE_PAIR_COST = 400
# A float32 sum of more equal terms than this, as in one-hot data, drifts out of the contract.
_LONGEST_FLOAT32_SUM = 1024


class BothWays:
    """A sparse matrix A, kept both as A and as Aᵀ, for the many products of a Krylov search.

    SciPy adds into scattered rows twice as fast as it gathers from them, and each layout makes one
    of the two products the fast kind.
    """

    def __init__(self, values: Matrix) -> None:
        self._by_columns, self.T = values.tocsc(), values.T
        longest = max(np.diff(part.indptr).max(initial=0) for part in (self._by_columns, self.T))
        if longest > _LONGEST_FLOAT32_SUM:
            self._by_columns = self._by_columns.astype(float, copy=False)
            self.T = self.T.astype(float, copy=False)

    def __matmul__(self, columns: Array) -> Matrix:
        return self._by_columns @ columns


def shift_sparse(values: Matrix, origin: Array | None) -> Matrix:
    """Return `values - origin`, filling in only the columns whose origin is not 0."""
    if origin is None or not origin.any():
        return values
    from scipy.sparse import csr_array

    ones = csr_array(np.ones((values.shape[0], 1), values.dtype))
    return values - ones @ csr_array(origin[None].astype(values.dtype))


def is_quicker_dense(values: Matrix) -> bool:
    """Return whether AᵀA takes less time from dense tiles than from SciPy's sparse product."""
    n_rows, width = values.shape
    pairs = np.square(np.diff(values.indptr), dtype=float).sum()
    return bool(pairs * SPARSE_PAIR_COST > n_rows * width**2)
