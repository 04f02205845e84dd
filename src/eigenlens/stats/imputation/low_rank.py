"""EM for probabilistic PCA, where the columns are too many for a whole covariance matrix.

A standardised row is offset + factors @ z + noise, with z standard normal.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from eigenlens.engine import Array, Block, Settings, Source, Spectrum, decompose, dense
from eigenlens.stats.imputation.conditional import infer_factors
from eigenlens.stats.imputation.imputer import MIN_NOISE, Imputer
from eigenlens.stats.imputation.survey import Survey
from eigenlens.stats.interpretation import ratio
from eigenlens.stats.sampling import chunks

# A row costs the cube of the rank, so more factors are fitted only if more components are kept.
_USUAL_RANK = 20
# Gaps leave some rows this much noisier than the average, and each would pass for a factor.
_UNEVEN_ROWS = 1.5
# Iteration stops when the variances change by this share of their sampling error, 1 / √n.
_TOLERANCE = 0.01
# A factor this much weaker than the strongest of its round waits for the next.
_ROUND_RANGE = 20
# In a tiny table nothing can pass the bound on noise, yet a factor with this share is worth a try.
_CLEAR_SHARE = 0.6
MAX_ITERATIONS = 300
# Further factors that take longer than this to settle are drifting, and are left out.
_MAX_FURTHER_ITERATIONS = 30


class _Model(NamedTuple):
    offset: Array
    factors: Array
    noise: float
    unexplained: Array  # The variance of each column's missing cells about their expected values.

    @property
    def rank(self) -> int:
        return int(self.factors.shape[1])


class _Sums(NamedTuple):
    """Weighted sums over rows. y is z followed by a 1, and a gap's residual is 0."""

    residuals_by_y: Array
    squared_residuals: Array
    y_by_y: Array
    uncertainty: Array  # The covariance of z.
    uncertainty_in_gaps: Array  # The same, times the share of the row that is missing.


def estimate_low_rank(source: Source, survey: Survey, n_kept: int) -> tuple[Array, Imputer]:
    """Return the scatter that filled values lack in each column, and the imputer.

    `source` has no empty rows, and `n_kept` components will be taken from the filled data.
    """
    scale, total, p = survey.scale, survey.totals.weight, source.n_columns
    max_rank = min(max(n_kept, _USUAL_RANK), int(_rows_per_column(survey)) // 3, p // 2)
    model = _Model(np.zeros(p), np.zeros((p, 0)), 1.0, np.ones(p))
    n_iterations, converged = 0, True
    # Factors join in rounds. All at once, the pattern of the gaps would pass for some of them.
    while converged and model.rank < max_rank and model.noise > 2 * MIN_NOISE:
        found = _residual_factors(source, survey, model, max_rank - model.rank)
        if not found.size:
            break
        start = model._replace(
            factors=np.hstack([model.factors, found * np.sqrt(model.unexplained)[:, None]]),
            noise=max(model.noise * (1 - np.sum(found**2) / p), MIN_NOISE),
        )
        most = _MAX_FURTHER_ITERATIONS if model.rank else MAX_ITERATIONS
        larger, n_steps, settled = _iterate(source, survey, start, most)
        n_iterations += n_steps
        if larger.rank <= model.rank or (model.rank and not settled):
            break
        model, converged = larger, settled

    imputer = Imputer(
        mean=survey.mean + model.offset * scale,
        scale=scale,
        noise=np.full(len(scale), model.noise),
        correlation=None,
        factors=model.factors,
        missing_cells=survey.missing_cells,
        n_empty_rows=survey.n_empty_rows,
        n_iterations=n_iterations,
        converged=converged,
    )
    return model.unexplained * scale**2 * np.maximum(total - survey.weight, 0), imputer


def _iterate(source: Source, survey: Survey, model: _Model, most: int) -> tuple[_Model, int, bool]:
    """Return the model after EM, the number of iterations, and whether it had settled."""
    for count in range(1, most + 1):
        sums = source.reduce(partial(_block_sums, survey, model), _add)
        model, before = _maximise(model, sums, survey), model
        if _change(before, model) <= _TOLERANCE / np.sqrt(survey.totals.size):
            return model, count, True
    return model, most, False


def _residual_factors(source: Source, survey: Survey, model: _Model, most: int) -> Array:
    """Return the leading components of what the model leaves, as correlations with it."""

    def directions(block: Block) -> Block:
        rows = _residuals(survey, model, dense(block.values))[0]
        # At unit length, no one row and no one row's gaps can make a component.
        rows *= ratio(np.ones(1), np.sqrt(np.einsum("ij,ij->i", rows, rows)))[:, None]
        return Block(rows, block.weights)

    def rule(spectrum: Spectrum) -> int:
        n, p = spectrum.n_samples, int(np.count_nonzero(spectrum.column_variances))
        variances = spectrum.variances[:most]
        least = max(min(_noise_edge(n, p) / n, _CLEAR_SHARE * p), variances[0] / _ROUND_RANGE)
        return int(np.count_nonzero(variances > least))

    found = decompose(source.through(directions), Settings(rule, standardize=True, center=False))
    # Zeros in the gaps weaken a correlation by the root of the share that was observed.
    factors = found.loadings * np.sqrt(survey.totals.weight / survey.weight)[:, None]
    bounded: Array = factors / np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1)
    return bounded


def _residuals(survey: Survey, model: _Model, values: Array) -> tuple[Array, Array, Array]:
    """Return what the model leaves of each row, 0 in the gaps, and the mean and covariance of z."""
    missing = np.isnan(values)
    rows = values - (survey.mean + model.offset * survey.scale)
    rows *= ratio(np.ones(1), survey.scale)
    np.putmask(rows, missing, 0)
    z, covariances = infer_factors(rows, missing, model.factors, model.noise)
    if model.rank:
        rows -= z @ model.factors.T
        rows *= ~missing
    return rows, z, covariances


def _block_sums(survey: Survey, model: _Model, block: Block) -> _Sums:
    return reduce(_add, (_expect(survey, model, *rows) for rows in chunks(block)))


def _expect(survey: Survey, model: _Model, values: Array, weights: Array) -> _Sums:
    rows, z, covariances = _residuals(survey, model, values)
    gap_shares = np.count_nonzero(np.isnan(values), axis=1) / values.shape[1]
    y = np.column_stack([z, np.ones(len(z))])
    weighted = y * weights[:, None]
    return _Sums(
        rows.T @ weighted,
        weights @ np.square(rows, out=rows),
        y.T @ weighted,
        np.tensordot(weights, covariances, 1),
        np.tensordot(weights * gap_shares, covariances, 1),
    )


def _add(a: _Sums, b: _Sums) -> _Sums:
    return _Sums(*map(np.add, a, b))


def _unexplained(model: _Model, sums: _Sums, survey: Survey) -> Array:
    unknown_z = sums.uncertainty_in_gaps / (survey.totals.weight - survey.weight.mean() or 1)
    from_z: Array = np.sum(model.factors @ unknown_z * model.factors, axis=1)
    return sums.squared_residuals / survey.weight + from_z


def _maximise(model: _Model, sums: _Sums, survey: Survey) -> _Model:
    """Regress the completed columns on y, all with one matrix, and then standardise z.

    Without that second part, EM takes about signal / noise steps to find the factors' scale.
    """
    total, rank = survey.totals.weight, model.rank
    # A normal prior on the loadings bounds those of a factor whose few rows lack that column.
    prior = _prior_variances(model, survey)
    ridge = np.diag(model.noise * max(prior.sum(), 1) / prior) * total / survey.totals.size
    products = sums.y_by_y + np.pad(sums.uncertainty, (0, 1))
    uncertain = model.factors @ (sums.uncertainty - sums.uncertainty_in_gaps)
    uncertain *= (survey.weight / survey.weight.mean())[:, None]
    slopes = sums.residuals_by_y - np.pad(uncertain + model.factors @ ridge, ((0, 0), (0, 1)))
    change = slopes @ np.linalg.inv(products + np.pad(ridge, (0, 1)))
    factors, offset = model.factors + change[:, :-1], model.offset + change[:, -1]

    explained = model.noise * (rank * total - np.trace(sums.uncertainty))
    noise = (sums.squared_residuals.sum() + explained) / (survey.weight @ (survey.scale > 0))
    noise /= 1 - (rank + 1) / _rows_per_column(survey)
    mean = products[-1, :-1] / total
    root = np.linalg.cholesky(products[:-1, :-1] / total - np.outer(mean, mean))
    unexplained = _unexplained(model, sums, survey)
    moved = _Model(offset + factors @ mean, factors @ root, max(noise, MIN_NOISE), unexplained)
    return _pruned(moved, survey)


def _pruned(model: _Model, survey: Survey) -> _Model:
    """Turn the factors to their principal axes, and drop those that noise alone would give."""
    axes = np.linalg.eigh(model.factors.T @ model.factors)[1][:, ::-1]
    model = model._replace(factors=model.factors @ axes)
    p, n = survey.n_varying, _rows_per_column(survey)
    variances = p * (_prior_variances(model, survey) + model.noise / n) + model.noise
    edge = model.noise * _noise_edge(survey.totals.size, p) / n
    return model._replace(factors=model.factors[:, variances > edge])


def _noise_edge(n_rows: float, n_columns: float) -> float:
    """Return a bound on the largest squared singular value of unit noise."""
    return float(np.sqrt(n_rows) + np.sqrt(_UNEVEN_ROWS * n_columns)) ** 2


def _prior_variances(model: _Model, survey: Survey) -> Array:
    """Return the mean square of each factor's loadings, with their own uncertainty added."""
    squares = np.sum(model.factors**2, axis=0) / survey.n_varying
    error = model.noise / _rows_per_column(survey)
    variances: Array = (squares + np.sqrt(squares * (squares + 4 * error))) / 2
    return variances


def _rows_per_column(survey: Survey) -> float:
    return float(survey.totals.size * survey.weight.mean() / survey.totals.weight)


def _change(before: _Model, after: _Model) -> float:
    """Return the largest change in the noise, or in a factor's variance over the first one's."""
    old, new = (np.sum(model.factors**2, axis=0) for model in (before, after))
    if len(old) != len(new):
        return np.inf
    noise = abs(after.noise - before.noise) / np.sqrt(after.noise)
    return float(np.max(np.abs(new - old) / new[:1], initial=noise))
