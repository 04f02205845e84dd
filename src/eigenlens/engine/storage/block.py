"""Some rows of the data, with their weights."""

from collections.abc import Iterator
from typing import NamedTuple

from eigenlens.engine.storage.kinds import Array, Matrix, take_rows


class Block(NamedTuple):
    """Rows of the data. Without `weights`, each counts once."""

    values: Matrix
    weights: Array | None = None

    def rows(self, start: int, stop: int) -> "Block":
        weights = None if self.weights is None else self.weights[start:stop]
        return Block(take_rows(self.values, start, stop), weights)

    def split(self, n_rows: int) -> Iterator["Block"]:
        """Yield consecutive blocks of at most `n_rows` rows."""
        for start in range(0, self.values.shape[0], n_rows):
            yield self.rows(start, start + n_rows)
