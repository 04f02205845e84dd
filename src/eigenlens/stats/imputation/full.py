"""EM for the mean and the whole covariance matrix (Dempster, Laird and Rubin, 1977).

The estimate is one matrix: the mean of y yᵀ, where y is a row in observed standard deviations
from the observed means, followed by a 1. Its last column is therefore the mean.
"""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Array, Block, Moments, Source
from eigenlens.stats.imputation.conditional import (
    Group,
    fill_by_precision,
    group_rows,
    precision_of,
)
from eigenlens.stats.imputation.fixed_point import Solution, solve
from eigenlens.stats.imputation.imputer import MIN_RIDGE, Imputer
from eigenlens.stats.imputation.survey import Survey
from eigenlens.stats.interpretation import ratio
from eigenlens.stats.sampling import chunks

# Iteration stops when no correlation changes by this share of its standard error, 1 / √n.
_TOLERANCE = 2e-5
# The same where a prior, which moves the estimate by far more, is in use.
_PRIOR_TOLERANCE = 2e-3
# The same where the rows with gaps are too many to hold.
_PASS_TOLERANCE = 0.03
MAX_ITERATIONS = 1000
_MAX_PASSES = 100
# EM that settles in this many steps has too little left to do for a sample to get it wrong.
_SHORT_WAY = 2
# Complete rows for each column, below which the prior filled held-out cells better than without.
_ENOUGH_COMPLETE = 5
# One normal value in two million lies more standard deviations than this from the mean.
_ORDINARY = 5
# Of 1 and 3, this came closer to the complete data on log-normal, Cauchy and mistyped cells.
_DISTRUST = 3


class _Rows(NamedTuple):
    """Rows with gaps, prepared for many steps."""

    values: Array  # Standardised, with 0 in the gaps.
    observed: NDArray[np.bool_]
    weights: Array
    groups: list[Group]


class _Model(NamedTuple):
    mean: Array
    precision: Array
    ridge: Array


#: An E step: the expected sum of y yᵀ over all the rows.
_Products = Callable[[_Model], Array]


def estimate_full(source: Source, survey: Survey) -> tuple[Moments, Imputer]:
    """Return the moments that the complete data is expected to have, and the imputer."""
    scale, total = survey.scale, survey.totals.weight
    known = _complete_products(survey)
    held = [_prepare(survey, *rows) for rows in chunks(Block(*survey.gappy.joined()))]
    # Where only a sample of the rows with gaps is held, it stands for them all.
    stands_for = (total - known[-1, -1]) / (sum(rows.weights.sum() for rows in held) or 1)

    def from_memory(model: _Model) -> Array:
        products: Array = stands_for * sum(_expected_products(model, rows) for rows in held) + known
        return products

    def from_source(model: _Model) -> Array:
        products: Array = source.reduce(partial(_block_products, survey, model), add) + known
        return products

    start = np.diag([*(scale > 0), 1.0]).ravel()
    if survey.gappy.stride > 1:
        solution = _from_sample(survey, from_memory, from_source, start)
    else:
        tolerance = _PRIOR_TOLERANCE if _needs_prior(survey) else _TOLERANCE
        solution = _iterate(survey, from_memory, start, tolerance, MAX_ITERATIONS)

    offset, covariance = _unpack(solution.point)
    covariance *= np.outer(scale > 0, scale > 0)
    mean = survey.mean + offset * scale
    scatter = covariance * scale * scale[:, None] * total
    moments = survey.totals._replace(mean=mean, remainder=np.zeros_like(mean), scatter=scatter)
    imputer = Imputer(
        mean,
        scale,
        _ridge(survey, covariance),
        covariance,
        None,
        survey.missing_cells,
        survey.n_empty_rows,
        _information(survey),
        solution.n_steps,
        solution.converged,
    )
    return moments, imputer


def _from_sample(survey: Survey, sample: _Products, source: _Products, start: Array) -> Solution:
    """Converge on the sample, and correct that with as few passes over the source as will do."""
    point = _iterate(survey, sample, start, _PASS_TOLERANCE, MAX_ITERATIONS).point
    model = _model_at(survey, point)
    exact = source(model)
    # The sample's error hardly changes over a short way, so once known it can stand in for passes.
    error, point = exact - sample(model), exact.ravel() / survey.totals.weight
    near = _iterate(survey, lambda at: sample(at) + error, point, _PASS_TOLERANCE, _SHORT_WAY)
    return near if near.converged else _iterate(survey, source, point, _PASS_TOLERANCE, _MAX_PASSES)


def _iterate(
    survey: Survey, products: _Products, start: Array, tolerance: float, max_steps: int
) -> Solution:
    def step(point: Array) -> Array:
        return products(_model_at(survey, point)).ravel() / survey.totals.weight

    tolerance /= np.sqrt(survey.totals.n_rows)
    return solve(step, partial(_is_positive, survey), start, tolerance, max_steps)


def _model_at(survey: Survey, point: Array) -> _Model:
    mean, covariance = _unpack(point)
    ridge = _ridge(survey, covariance)
    return _Model(mean, precision_of(covariance, ridge), ridge)


def _needs_prior(survey: Survey) -> bool:
    """Return whether complete rows are too few for the likelihood to have a useful maximum.

    Without them it climbs towards a singular matrix, which fits the noise.
    """
    assert survey.complete is not None
    n_complete = survey.totals.size * survey.complete.weight / survey.totals.weight
    return survey.n_varying > 1 and n_complete < _ENOUGH_COMPLETE * survey.n_varying


def _ridge(survey: Survey, covariance: Array) -> Array:
    """Return the noise that is added to each column where it predicts another."""
    p, n, ridge = survey.n_varying, survey.totals.size, MIN_RIDGE
    if _needs_prior(survey):
        # A prior of p rows, at the level of the small eigenvalues.
        small = np.linalg.eigvalsh(covariance)[-p:][: 3 * p // 4]
        ridge += max(small.mean(), 0) * p / n
    ridges = np.where(survey.scale > 0, ridge, 1.0)
    # A slope that ordinary rows have set says little of a cell far beyond them. Carried out there,
    # it fills the row's gaps with extremes, and that one row makes a component. So such a column
    # is trusted only as far as the other columns bear it out.
    dominance = np.maximum(survey.farthest**2 - _ORDINARY**2, 0) / n
    if dominance.any():
        unexplained = 1 / precision_of(covariance, ridges).diagonal()
        ridges += _DISTRUST * dominance * np.minimum(unexplained, survey.unexplained)
    return ridges


def _information(survey: Survey) -> float:
    """Return the noise in complete data's correlations over that in these, on average.

    A correlation is as noisy as the rows that observe both of its columns are few, until a
    column has fewer rows than there are columns, and is all noise.
    """
    p, totals = survey.n_varying, survey.totals
    if p < 2:
        return 1.0
    scarcity = np.minimum(totals.weight / survey.weight, max(totals.size / p, 1))[survey.scale > 0]
    return float(p * (p - 1) / (scarcity.sum() ** 2 - scarcity @ scarcity))


def _complete_products(survey: Survey) -> Array:
    moments, scale = survey.complete, survey.scale
    assert moments is not None
    mean = np.append(ratio(moments.mean - survey.mean + moments.remainder, scale), 1)
    scatter = ratio(ratio(moments.scatter, scale), scale[:, None])
    products: Array = np.pad(scatter, (0, 1)) + np.outer(mean * moments.weight, mean)
    return products


def _prepare(survey: Survey, values: Array, weights: Array) -> _Rows:
    missing = np.isnan(values)
    standard = np.where(missing, 0, ratio(values - survey.mean, survey.scale))
    return _Rows(standard, ~missing, weights, list(group_rows(missing)))


def _block_products(survey: Survey, model: _Model, block: Block) -> Array:
    products = np.zeros((len(survey.mean) + 1,) * 2)
    for values, weights in chunks(block):
        gaps = np.count_nonzero(np.isnan(values), axis=1)
        gappy = (gaps > 0) & (gaps < values.shape[1])
        products += _expected_products(model, _prepare(survey, values[gappy], weights[gappy]))
    return products


def _expected_products(model: _Model, rows: _Rows) -> Array:
    """Return the weighted sum of the expected y yᵀ: the E step."""
    p = len(model.mean)
    centred = rows.values - model.mean
    centred *= rows.observed
    covariances = fill_by_precision(centred, rows.groups, model.precision)
    # Filled values alone would shrink the variances: what stays uncertain about them is added.
    uncertain = np.zeros(p * p)
    for (members, patterns, pattern_of_row), covariance in zip(
        rows.groups, covariances, strict=True
    ):
        covariance *= np.bincount(pattern_of_row, rows.weights[members])[:, None, None]
        cells = patterns[:, :, None] * p + patterns[:, None, :]
        np.add.at(uncertain, cells.ravel(), covariance.ravel())
    weight, sums = rows.weights.sum(), rows.weights @ centred
    # The ridge steadies the regressions, but is no part of a missing cell's variance.
    uncertain[:: p + 1] -= model.ridge * (weight - rows.weights @ rows.observed)
    centred *= np.sqrt(rows.weights)[:, None]
    products = np.empty((p + 1, p + 1))
    products[:p, :p] = centred.T @ centred + uncertain.reshape(p, p)
    products[:p, :p] += np.outer(model.mean, sums + weight * model.mean / 2) * 2
    products[p] = products[:, p] = np.append(sums + weight * model.mean, weight)
    symmetric: Array = (products + products.T) / 2
    return symmetric


def _unpack(point: Array) -> tuple[Array, Array]:
    products = point.reshape(round(len(point) ** 0.5), -1)
    mean = products[-1, :-1]
    return mean, products[:-1, :-1] - np.outer(mean, mean)


def _is_positive(survey: Survey, point: Array) -> bool:
    try:
        np.linalg.cholesky(_unpack(point)[1] + np.diag(np.where(survey.scale > 0, MIN_RIDGE, 1)))
    except np.linalg.LinAlgError:
        return False
    return True
