"""Name the cell that made a product non-finite."""

import numpy as np

from eigenlens.engine.storage.block import Block
from eigenlens.engine.storage.kinds import Array, Matrix, host, is_sparse
from eigenlens.errors import InputError

# The search holds about this many cells at once.
_SEARCH_CELLS = 2**20


class NonFiniteError(InputError):
    """A value is not a finite number. `column` counts from 0."""

    _message = "Input contains infinity in column {}. Replace it with a number, or drop the row."

    def __init__(self, column: int) -> None:
        super().__init__(column)
        self.column = column

    def __str__(self) -> str:
        return self._message.format(f"{self.column} (counting from 0)")


class MissingValueError(NonFiniteError):
    """A value is missing. `column` counts from 0."""

    _message = 'Input contains NaN in column {}. Drop the row, or pass missing="impute".'


def require_finite(values: Matrix, allow_nan: bool = False) -> None:
    """Raise an error for the first NaN or infinity in `values`, if there is one."""

    def is_bad(cells: Array) -> Array:
        return np.isinf(cells) if allow_nan else ~np.isfinite(cells)

    if is_sparse(values):
        bad = np.flatnonzero(is_bad(values.data))
        if len(bad):
            raise _error(values.data[bad[0]], values.indices[bad[0]])
        return
    for part in Block(values).split(max(1, _SEARCH_CELLS // values.shape[1])):
        cells = host(part.values)
        if (bad := is_bad(cells)).any():
            row, column = np.unravel_index(bad.argmax(), bad.shape)
            raise _error(cells[row, column], column)


def _error(value: float, column: int | np.integer) -> NonFiniteError:
    return (MissingValueError if np.isnan(value) else NonFiniteError)(int(column))
