"""Solve x = step(x) in few steps, by Anderson acceleration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.engine import Array

# Past steps that are mixed. More gained nothing on real patterns of gaps.
_MEMORY = 8


class Solution(NamedTuple):
    """The last result of the step, and whether it had stopped moving."""

    point: Array
    n_steps: int
    converged: bool


def solve(
    step: Callable[[Array], Array],
    is_valid: Callable[[Array], bool],
    start: Array,
    tolerance: float,
    max_steps: int,
) -> Solution:
    """Iterate until no entry moves by more than `tolerance`.

    Each point is the mix of recent results that should move least. A mix is as drawn to a
    saddle as to a peak, so one that goes against the plain step, which always climbs in EM, is
    not taken. Nor is one that is not valid.
    """
    point = start
    results: list[Array] = []
    moves: list[Array] = []
    for n_steps in range(1, max_steps + 1):
        result = step(point)
        move = result - point
        if np.abs(move).max() <= tolerance:
            return Solution(result, n_steps, True)
        if moves and move @ move > 4 * moves[-1] @ moves[-1]:
            results, moves = [], []
        results, moves = [*results[-_MEMORY:], result], [*moves[-_MEMORY:], move]
        point = result
        if len(moves) > 1:
            changes = np.diff(moves, axis=0)
            mix = np.linalg.lstsq(changes @ changes.T, changes @ move, rcond=1e-12)[0]
            leap = -mix @ np.diff(results, axis=0)
            if (move + leap) @ move > 0:
                point = next(filter(is_valid, (result + leap / part for part in (1, 2, 4))), result)
    return Solution(results[-1], max_steps, False)
