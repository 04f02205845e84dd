"""A block Krylov subspace: its orthonormal basis, and the operator as seen from inside it."""

from collections.abc import Callable

import numpy as np

from eigenlens.engine.accuracy import EPSILON
from eigenlens.engine.solvers.basis import cholesky_step, orthonormalise
from eigenlens.engine.storage.kinds import Array, Precision


class Subspace:
    """Grows by blocks of `width` rows, clear of the `locked` ones, up to `capacity` rows."""

    def __init__(self, locked: Array, width: int, capacity: int, precision: Precision) -> None:
        self._fixed, size = locked.shape
        self.room, self.width, self.used = size - self._fixed, width, 0
        self._rows: Array = np.empty((self._fixed + capacity, size), precision)
        self._rows[: self._fixed] = locked
        self._projected = np.zeros((capacity, capacity))
        self._newest = self._coupled = self._steps = 0

        random = np.random.default_rng([size, self._fixed])
        noise = random.standard_normal((min(width, self.room), size), dtype=precision)
        self._block = self._image = orthonormalise(noise, self._rows[: self._fixed])
        # Each step takes another window of this, which is as good as drawing afresh.
        self._noise = np.tile(noise * (EPSILON[precision] * size**-0.5), 2)

    @property
    def is_full(self) -> bool:
        """Whether the next block needs more capacity, or a restart."""
        return self.used + min(self.width, self.room - self.used) > len(self._projected)

    @property
    def _basis(self) -> Array:
        return self._rows[self._fixed : self._fixed + self.used]

    def extend(self, multiply: Callable[[Array], Array]) -> None:
        """Add the next block, and keep the part of its image that lies outside the subspace."""
        self._newest, self.used = self.used, self.used + len(self._block)
        self._basis[self._newest :] = self._block
        image: Array = multiply(self._block).astype(self._rows.dtype, copy=False)
        if self._fixed:
            locked = self._rows[: self._fixed]
            image -= (image @ locked.T) @ locked
        # The image lies along this block, the one before it, and the next: a three-term recurrence.
        recent = self._basis[self._coupled :]
        coupling = image @ recent.T
        self._projected[self._newest : self.used, self._coupled : self.used] = coupling
        self._image, self._coupled = image - coupling @ recent, self._newest

    def estimates(self) -> tuple[Array, Array]:
        """Return the Ritz values, largest first, and the mixes of the basis that go with them."""
        values, mixes = np.linalg.eigh(self._projected[: self.used, : self.used])
        return values[::-1], mixes.T[::-1]

    def residuals(self, mixes: Array) -> Array:
        """Only the newest block's image reaches outside the subspace, so it holds them all."""
        last = mixes[:, self._newest :]
        squares: Array = np.vecdot(last @ (self._image @ self._image.T), last)
        return np.sqrt(np.abs(squares))

    def vectors(self, mixes: Array) -> Array:
        mixed: Array = mixes.astype(self._rows.dtype) @ self._basis
        return mixed

    def advance(self) -> None:
        """Make the next block out of the newest image."""
        size, self._steps = self._rows.shape[1], self._steps + 1
        unit = float(np.abs(self._projected[self._newest : self.used]).max()) or 1.0
        image = self._image[: self.room - self.used] / unit
        # Where the image has no new direction, as with low rank, rounding-sized noise supplies one.
        image += self._noise[: len(image), self._steps % size :][:, :size]
        self._block = orthonormalise(cholesky_step(image)[0], self._rows[: self._fixed + self.used])

    def grow(self, capacity: int) -> None:
        extra = capacity - len(self._projected)
        self._rows = np.pad(self._rows, [(0, extra), (0, 0)])
        self._projected = np.pad(self._projected, (0, extra))

    def restart(self, values: Array, mixes: Array) -> None:
        """Shrink to these Ritz pairs. All their residuals lie along the next block."""
        kept = len(values)
        self._basis[:kept] = self.vectors(mixes)
        self._projected[:] = 0
        self._projected[:kept, :kept] = np.diag(values)
        self.used, self._coupled = kept, 0
