"""Varimax and promax: turn the kept components so that each loads on few variables."""

import warnings
from dataclasses import dataclass

import numpy as np

from eigenlens.engine import Array, Decomposition
from eigenlens.errors import ConvergenceWarning, InputError

METHODS = ("varimax", "promax")
# The power of Hendrickson and White's target, as in R.
_PROMAX_POWER = 4
# In radians: loadings settle to about this share of their length.
_TOLERANCE = 1e-9
# R's own stopping rule, which is close enough to have chosen a peak.
_CLIMB_TOLERANCE = 1e-5
# A change in the criterion, for each variable, that is only rounding error.
_FLAT = 1e-13
# A map worse than this leaves the components' correlations with fewer than four digits.
_MAX_CONDITION = 1e6
_MAX_ITERATIONS = 5000


@dataclass(frozen=True)
class Rotation:
    """A change of basis among the kept components, largest variance first.

    Attributes
    ----------
    method : str
        ``"varimax"`` or ``"promax"``.
    matrix : ndarray of shape (k, k)
        The rotated loadings are ``loadings @ matrix``.
    """

    method: str
    matrix: Array

    @property
    def correlations(self) -> Array:
        """The correlations between the rotated components: the identity for varimax."""
        return np.linalg.inv(self.matrix.T @ self.matrix).astype(np.float64)

    def loadings(self, decomposition: Decomposition) -> Array:
        """Return the rotated loadings (for promax the pattern), one row for each variable."""
        return decomposition.loadings @ self.matrix

    def variances(self, decomposition: Decomposition) -> Array:
        """Return the variance due to each rotated component. The sum is that of the kept ones."""
        shares = self.matrix * np.linalg.inv(self.matrix).T
        return decomposition.variances @ shares

    def scores(self, decomposition: Decomposition, scores: Array) -> Array:
        """Turn unwhitened scores into rotated ones, which have variance 1."""
        spreads = np.sqrt(decomposition.variances)
        whiten = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        return scores @ (np.linalg.inv(self.matrix) * whiten).T


def rotate(decomposition: Decomposition, method: str) -> Rotation:
    """Return the varimax or promax rotation of the kept components. Null ones stay as they are."""
    if method not in METHODS:
        raise InputError(f"{method!r} is not a rotation.\nUse one of: {', '.join(METHODS)}.")
    rank = int(np.count_nonzero(decomposition.variances))
    matrix = np.eye(len(decomposition.variances))
    if rank > 1:
        loadings = decomposition.loadings[:, :rank] / np.sqrt(decomposition.variances[0])
        turn = _varimax(loadings)
        matrix[:rank, :rank] = turn @ _promax(loadings @ turn) if method == "promax" else turn
    rotation = Rotation(method, matrix)
    order = np.argsort(-rotation.variances(decomposition)[:rank], kind="stable")
    rotated = rotation.loadings(decomposition)[:, order]
    largest = np.argmax(np.abs(rotated) >= np.abs(rotated).max(axis=0) * (1 - 1e-7), axis=0)
    matrix[:, :rank] = matrix[:, order] * np.sign(rotated[largest, np.arange(rank)])
    return Rotation(method, matrix)


def _varimax(loadings: Array) -> Array:
    """Return the turn that maximises the variance of the squared, Kaiser-normalised loadings."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    # A variable outside the kept components has no direction, only rounding error.
    present = lengths[:, 0] > 1e-12 * lengths.max()
    unit = loadings[present] / lengths[present]
    return _polish(unit, _climb(unit))


def _climb(unit: Array) -> Array:
    """Take R's steps from R's start, so that of several peaks the same one is reached."""
    turn, height = np.eye(unit.shape[1]), 0.0
    for _ in range(_MAX_ITERATIONS):
        turned = unit @ turn
        squares = turned * turned
        left, values, right = np.linalg.svd(unit.T @ (turned * (squares - squares.mean(axis=0))))
        if values.sum() <= max(height * (1 + _CLIMB_TOLERANCE), _FLAT * len(unit)):
            break
        turn, height = left @ right, values.sum()
    return turn


def _polish(unit: Array, turn: Array) -> Array:
    """Turn each pair of components by its best angle until none moves.

    R's steps stall on symmetric loadings, such as those of any two standardised variables.
    """
    step, (height, angles) = 1.0, _best_angles(unit @ turn)
    move, run = np.zeros_like(angles), 0
    for _ in range(_MAX_ITERATIONS):
        if np.abs(angles).max() < _TOLERANCE:
            return turn
        # Momentum builds along a run of steps, and crosses a flat criterion in far fewer of them.
        move = np.tan(step * angles) + move * run / (run + 3)
        left, _, right = np.linalg.svd(turn + turn @ move)
        new_height, new_angles = _best_angles(unit @ (left @ right))
        # The pairs turn together, so they can overshoot; near the top only the angles show it.
        if new_height < height - _FLAT or np.vdot(angles, new_angles) < -0.9 * np.sum(angles**2):
            step, run = step if run else step / 2, 0
        else:
            turn, height, angles = left @ right, new_height, new_angles
            step, run = min(step * 1.1, 1.0), run + 1 if np.vdot(move, angles) > 0 else 0
    message = "The rotation had not settled when it stopped. Keep fewer components."
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return turn


def _best_angles(turned: Array) -> tuple[float, Array]:
    """Return the criterion, and Kaiser's angle for every pair as an antisymmetric matrix."""
    squares = turned * turned
    second, fourth, mixed = (
        a.T @ b / len(turned)
        for a, b in [(turned, turned), (squares, squares), (turned * squares, turned)]
    )
    contrast = second.diagonal()[:, None] - second.diagonal()
    sine = 4 * (mixed - mixed.T - contrast * second)
    cosine = (
        fourth.diagonal()[:, None] + fourth.diagonal() - 6 * fourth - contrast**2 + 4 * second**2
    )
    angles = np.triu(np.where(np.hypot(sine, cosine) > _FLAT, np.arctan2(sine, cosine) / 4, 0), 1)
    return float(np.sum(fourth.diagonal() - second.diagonal() ** 2)), angles.T - angles


def _promax(loadings: Array) -> Array:
    """Return the oblique map that brings varimax loadings closest to their own signed power."""
    target = loadings * np.abs(loadings) ** (_PROMAX_POWER - 1)
    mapping = np.linalg.lstsq(loadings, target / np.linalg.norm(target, axis=0))[0]
    if np.linalg.cond(mapping / np.linalg.norm(mapping, axis=0)) > _MAX_CONDITION:
        raise InputError(
            "Promax would merge some of these components, whose sizes are too different.\n"
            "Keep fewer components, standardise the columns, or use varimax."
        )
    scaled: Array = mapping * np.linalg.norm(np.linalg.inv(mapping), axis=1)
    return scaled
