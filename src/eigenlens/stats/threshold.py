"""Classify by cutting one score, with the fewest errors on the training rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array
from eigenlens.errors import InputError

Codes = NDArray[np.intp]

# The sweep costs rows × classes, and one score cannot tell anything like this many apart.
MAX_CLASSES = 200
# scikit-learn's default, so that the figure compares with `cross_val_score`.
FOLDS = 5


@dataclass(frozen=True)
class Thresholds:
    """Classes in order along a score, and the cuts between them.

    A score equal to a cut belongs to the class below it. Two equal cuts leave no room for the
    class between them.
    """

    classes: tuple[str, ...]
    cuts: Array

    def predict(self, scores: Array) -> list[str | None]:
        """Return the class of each score, and None for a missing one."""
        places = np.where(np.isnan(scores), len(self.classes), np.searchsorted(self.cuts, scores))
        return list(np.array([*self.classes, None], dtype=object)[places])


@dataclass(frozen=True)
class Accuracy:
    """The shares of rows classed rightly: in training, held out, and by the commonest class."""

    training: float
    cross_validated: float
    majority: float
    folds: int


def sweep(scores: Array, codes: Codes, weights: Array | None = None) -> tuple[Codes, Array]:
    """Return the class codes in order along `scores`, and the best cuts between them.

    Two classes are tried both ways round. More are ordered by their median score.
    """
    order = np.argsort(scores)
    weights = np.ones(len(scores)) if weights is None else weights
    return _sweep_sorted(scores[order], codes[order], weights[order])


def accuracy(scores: Array, codes: Codes, weights: Array | None = None) -> Accuracy:
    """Cross-validate the cuts over stratified, seeded folds.

    The score is the same in every fold: it was found without the classes.
    """
    order = np.argsort(scores, kind="stable")
    weights = np.ones(len(scores)) if weights is None else weights
    order = order[weights[order] > 0]
    scores, codes, weights = scores[order], codes[order], weights[order]

    def rightly_classed(train: NDArray[np.bool_], test: NDArray[np.bool_]) -> float:
        classes, cuts = _sweep_sorted(scores[train], codes[train], weights[train])
        return float(weights[test] @ (classes[np.searchsorted(cuts, scores[test])] == codes[test]))

    # Dealing each class's shuffled rows in turn gives every fold its share of every class.
    n, total = len(scores), float(weights.sum())
    shuffled = np.random.default_rng(0).permutation(n)
    folds, fold = min(FOLDS, n), np.empty(n, dtype=np.intp)
    fold[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(n) % folds
    every = np.ones(n, dtype=bool)
    return Accuracy(
        training=rightly_classed(every, every) / total,
        cross_validated=sum(rightly_classed(fold != i, fold == i) for i in range(folds)) / total,
        majority=float(np.bincount(codes, weights).max()) / total,
        folds=folds,
    )


def formula(component: Array, mean: Array, scale: Array | None) -> tuple[Array, float]:
    """Return the coefficients and intercept that give a score from a row in its original units."""
    coefficients = component if scale is None else component / scale
    return coefficients, -float(coefficients @ mean)


def _sweep_sorted(scores: Array, codes: Codes, weights: Array) -> tuple[Codes, Array]:
    counted = weights > 0
    scores, codes, weights = scores[counted], codes[counted], weights[counted]
    classes = np.flatnonzero(np.bincount(codes))
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"there are {len(classes):,} classes, and cuts can be found for {MAX_CLASSES} at most."
            "\nClassify a column of categories, not one of measurements or identifiers."
        )
    medians = [_median(scores[codes == c], weights[codes == c]) for c in classes]
    classes = classes[np.argsort(medians, kind="stable")]
    orders = [classes, classes[::-1]] if len(classes) == 2 else [classes]
    results = [(order, *_best_cuts(scores, codes, weights, order)) for order in orders]
    order, cuts, _ = max(results, key=lambda result: result[2])
    return order, cuts


def _best_cuts(scores: Array, codes: Codes, weights: Array, order: Codes) -> tuple[Array, float]:
    """Return the best cuts for classes in this order, and the weight that they class rightly."""
    # A cut can only stand between distinct scores, or at either end.
    gaps = np.r_[0, np.flatnonzero(np.diff(scores)) + 1, len(scores)]

    def below(code: int) -> Array:
        running: Array = np.append(0.0, np.cumsum(weights * (codes == code)))
        return running[gaps]

    # best[g] is the most weight that the classes so far can get right below gap g.
    best, improvements = below(order[0]), []
    for code in order[1:]:
        own = below(code)
        gain = np.maximum.accumulate(best - own)
        improvements.append(np.r_[True, gain[1:] > gain[:-1]])
        best = gain + own

    gap, chosen = len(gaps) - 1, []
    for improved in reversed(improvements):
        gap = int(np.flatnonzero(improved[: gap + 1])[-1])
        chosen.append(gap)
    rows = gaps[chosen[::-1]]
    # A class that is never worth predicting at one end is given the space just past the data.
    step = (scores[-1] - scores[0]) / (len(gaps) - 1) or 1.0
    bounded = np.r_[scores[0] - step, scores, scores[-1] + step]
    lower, upper = bounded[rows], bounded[rows + 1]
    middle = lower + (upper - lower) / 2
    # Between neighbouring floats the middle can round up to the score that it should exclude.
    return np.where(middle < upper, middle, lower), float(best[-1])


def _median(ordered: Array, weights: Array) -> float:
    running = np.cumsum(weights)
    half = running[-1] / 2
    low, high = np.searchsorted(running, half), np.searchsorted(running, half, side="right")
    return float(ordered[low] + ordered[high]) / 2
