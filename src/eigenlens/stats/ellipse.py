"""The ellipse of a quadratic form, a covariance matrix or a cloud of points."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigenlens.engine import Array
from eigenlens.errors import InputError

# Rounding moves a correlation of exactly ±1, and a point exactly on the outline, by less than this.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Ellipse:
    """The points x with ``(x - center) @ matrix @ (x - center) == 1``.

    Attributes
    ----------
    center : ndarray of shape (2,)
    semi_axes : ndarray of shape (2,)
        Half the lengths of the axes, major first. Each is 1/√eigenvalue of `matrix`.
    axes : ndarray of shape (2, 2)
        The directions of the axes as unit rows, major first. They are the eigenvectors of
        `matrix`, each with its entry of largest magnitude positive.

    Examples
    --------
    >>> ellipse = Ellipse.from_quadratic_form(2, -4, 3)
    >>> ellipse.axes[0].round(4)
    array([0.7882, 0.6154])
    """

    center: Array
    semi_axes: Array
    axes: Array

    @classmethod
    def from_quadratic_form(cls, a: float, b: float, c: float) -> Self:
        """Return the ellipse ax² + bxy + cy² = 1. Any other conic is refused."""
        matrix = _array([[a, b / 2], [b / 2, c]], "the coefficients")
        values, vectors = _eigen(
            matrix,
            f"{a:g}x² {b:+g}xy {c:+g}y² = 1 is not an ellipse.\nIt needs a > 0 and b² < 4ac.",
        )
        return cls(np.zeros(2), values**-0.5, vectors)

    @classmethod
    def from_covariance(
        cls, covariance: ArrayLike, center: ArrayLike = (0.0, 0.0), level: float = 0.95
    ) -> Self:
        """Return the ellipse that covers the share `level` of a normal distribution.

        Parameters
        ----------
        covariance : array-like of shape (2, 2)
        center : array-like of shape (2,), default=(0, 0)
        level : float, default=0.95
        """
        matrix, center = _array(covariance, "the covariance"), _array(center, "the center")
        if matrix.shape != (2, 2) or center.shape != (2,):
            raise InputError("an ellipse needs a 2×2 covariance matrix and a center of 2 numbers.")
        # The tolerance admits a matrix that was computed in float32.
        if abs(matrix[0, 1] - matrix[1, 0]) > 1e-6 * np.sqrt(np.abs(np.diag(matrix))).prod():
            raise InputError("the covariance matrix is not symmetric.")
        if not 0 < level < 1:
            raise InputError(f"level is {level:g}. Give a share between 0 and 1, such as 0.95.")
        values, vectors = _eigen(
            matrix,
            "there is no ellipse: the covariance is not positive definite, "
            "as when all the points lie on one line.",
        )
        # The quantile of χ² with two degrees of freedom.
        squared_radius = -2 * np.log1p(-level)
        return cls(center, np.sqrt(squared_radius * values[::-1]), vectors[::-1])

    @classmethod
    def from_points(
        cls, points: ArrayLike, level: float = 0.95, weights: ArrayLike | None = None
    ) -> Self:
        """Return the ellipse that covers `level` of a normal distribution fitted to `points`.

        Parameters
        ----------
        points : array-like of shape (n, 2)
        level : float, default=0.95
        weights : array-like of shape (n,), optional
            Whole weights count as repeated points. Others are relative.
        """
        points = _points(points)
        weights = np.ones(len(points)) if weights is None else _array(weights, "the weights")
        if weights.shape != points.shape[:1] or (weights < 0).any():
            raise InputError("give one weight for each point, and none that is negative.")
        if points.ndim != 2 or np.count_nonzero(weights) < 3:
            raise InputError("an ellipse needs at least 3 points.")
        # Measuring from one of the points makes a constant coordinate exactly zero.
        offsets = (points - points[weights.argmax()]).T
        kind: dict[str, Any] = {"aweights" if (weights % 1).any() else "fweights": weights}
        covariance = np.cov(offsets, **kind)
        return cls.from_covariance(covariance, np.average(points, axis=0, weights=weights), level)

    @property
    def matrix(self) -> Array:
        """The symmetric matrix of the quadratic form."""
        matrix: Array = self.axes.T / self.semi_axes**2 @ self.axes
        return matrix

    @property
    def angle(self) -> float:
        """Degrees anticlockwise from the x axis to the major axis, in (−90, 90]."""
        x, y = self.axes[0]
        return 90 - (90 - float(np.degrees(np.arctan2(y, x)))) % 180

    def outline(self, n_points: int = 200) -> Array:
        """Return `n_points` points around the ellipse, one a row, ending where they start."""
        turn = np.linspace(0, 2 * np.pi, n_points)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        points: Array = self.center + circle * self.semi_axes @ self.axes
        return points

    def rotate(self, points: ArrayLike) -> Array:
        """Return the coordinates of `points` along the two axes, measured from the center."""
        turned: Array = (_points(points) - self.center) @ self.axes.T
        return turned

    def contains(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Return whether a point, or each row of points, is inside the ellipse or on it."""
        squared_radii = ((self.rotate(points) / self.semi_axes) ** 2).sum(axis=-1)
        inside: NDArray[np.bool_] = squared_radii <= 1 + _ROUNDING
        return inside


def _eigen(matrix: Array, refusal: str) -> tuple[Array, Array]:
    """Return a positive definite matrix's eigenvalues, ascending, and eigenvectors as rows."""
    diagonal = np.diag(matrix)
    if diagonal.min() <= 0 or abs(matrix[0, 1]) >= (1 - _ROUNDING) * np.sqrt(diagonal).prod():
        raise InputError(refusal)
    values, columns = np.linalg.eigh(matrix)
    rows = columns.T
    leading = (np.abs(rows[:, 1]) > np.abs(rows[:, 0]) + _ROUNDING).astype(int)
    return values, rows * np.sign(rows[[0, 1], leading])[:, None]


def _array(values: Any, name: str) -> Array:
    array = np.array(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, with no NaN or infinity.")
    return array


def _points(points: ArrayLike) -> Array:
    array = _array(points, "the points")
    if array.shape[-1:] != (2,):
        raise InputError(f"the points have shape {array.shape}. Give one row of x, y for each.")
    return array
