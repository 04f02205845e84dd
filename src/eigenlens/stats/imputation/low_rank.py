"""EM for probabilistic PCA, where the columns are too many for a whole covariance matrix.

A standardised row is offset + factors @ z + noise, with z standard normal.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.engine import Block, Settings, Source, Spectrum, decompose, dense
from eigenlens.stats.imputation.conditional import infer_factors
from eigenlens.stats.imputation.imputer import MIN_NOISE, Imputer
from eigenlens.stats.imputation.survey import Survey
from eigenlens.stats.interpretation import ratio
from eigenlens.stats.sampling import chunks

Matrix = NDArray[np.float64]

# A row costs the cube of the rank, so more factors are fitted only if more components are kept.
_USUAL_RANK = 20
# Covers the chance spread of the largest eigenvalue of noise, down to ten rows.
_ABOVE_NOISE = 1.1
# The change in a factor's variance, as a share of the first one's, at which iteration stops.
_TOLERANCE = 1e-4
MAX_ITERATIONS = 300


class _Model(NamedTuple):
    offset: NDArray[np.float64]
    factors: Matrix
    noise: float


class _Sums(NamedTuple):
    """Weighted sums over rows. y is z followed by a 1, and a gap's residual is 0."""

    residuals_by_y: Matrix
    squared_residuals: NDArray[np.float64]
    y_by_y: Matrix
    uncertainty: Matrix  # The covariance of z.
    uncertainty_in_gaps: Matrix  # The same, times the share of the row that is missing.


def estimate_low_rank(
    source: Source, survey: Survey, n_kept: int
) -> tuple[NDArray[np.float64], Imputer]:
    """Return the scatter that filled values lack in each column, and the imputer.

    `source` has no empty rows, and `n_kept` components will be taken from the filled data.
    """
    scale, total = survey.scale, survey.totals.weight
    observed = survey.weight / total
    model = _first_guess(source, survey, max(n_kept, _USUAL_RANK))
    n_iterations, converged = 0, False
    while not converged and n_iterations < MAX_ITERATIONS:
        sums = source.reduce(partial(_block_sums, survey, model), _add)
        model, before = _maximise(model, sums, survey), model
        n_iterations, converged = n_iterations + 1, _settled(before, model)

    unknown_z = sums.uncertainty_in_gaps / (total * np.mean(1 - observed) or 1)
    unexplained = sums.squared_residuals / survey.weight
    unexplained += np.sum(model.factors @ unknown_z * model.factors, axis=1)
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
    return unexplained * scale**2 * np.maximum(total - survey.weight, 0), imputer


def _first_guess(source: Source, survey: Survey, max_rank: int) -> _Model:
    """Start from the components of the mean-filled data that stand out from its noise."""

    def mean_filled(block: Block) -> Block:
        values = dense(block.values)
        return Block(np.where(np.isnan(values), survey.mean, values), block.weights)

    settings = Settings(partial(_signal_count, max_rank), standardize=True, ddof=0)
    start = decompose(source.through(mean_filled), settings)
    noise = max(1 - start.shares.sum(), MIN_NOISE)
    # Filling with means weakens a correlation by the root of the share that was observed.
    factors = start.loadings * np.sqrt(survey.totals.weight / survey.weight)[:, None]
    factors /= np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1)
    return _Model(np.zeros(len(factors)), factors, noise)


def _signal_count(max_rank: int, spectrum: Spectrum) -> int:
    """Count the eigenvalues that exceed the largest that the remaining variance gives as noise."""
    rows, columns = spectrum.n_samples - 1, np.count_nonzero(spectrum.column_variances)
    variances = spectrum.variances[: min(max_rank, int(min(rows, columns)) // 2)]
    before = np.arange(len(variances))
    rows_left, columns_left = rows - before, columns - before
    remaining = spectrum.total - np.cumsum(variances) + variances
    edges = remaining * (rows_left**-0.5 + columns_left**-0.5) ** 2
    stands_out = (variances > _ABOVE_NOISE * edges) & (variances > MIN_NOISE)
    return int(np.cumprod(stands_out).sum())


def _block_sums(survey: Survey, model: _Model, block: Block) -> _Sums:
    return reduce(_add, (_expect(survey, model, *rows) for rows in chunks(block)))


def _expect(survey: Survey, model: _Model, values: Matrix, weights: NDArray[np.float64]) -> _Sums:
    missing = np.isnan(values)
    rows = values - (survey.mean + model.offset * survey.scale)
    rows *= ratio(np.ones(1), survey.scale)
    np.putmask(rows, missing, 0)
    z, covariances = infer_factors(rows, missing, model.factors, model.noise)
    rows -= z @ model.factors.T
    rows *= ~missing
    y = np.column_stack([z, np.ones(len(z))])
    weighted = y * weights[:, None]
    return _Sums(
        rows.T @ weighted,
        weights @ np.square(rows, out=rows),
        y.T @ weighted,
        np.tensordot(weights, covariances, 1),
        np.tensordot(weights * missing.mean(axis=1), covariances, 1),
    )


def _add(a: _Sums, b: _Sums) -> _Sums:
    return _Sums(*map(np.add, a, b))


def _maximise(model: _Model, sums: _Sums, survey: Survey) -> _Model:
    """Regress the completed columns on y, all with one matrix, and then standardise z.

    Without that second part, EM takes about signal / noise steps to find the factors' scale.
    """
    total, rank = survey.totals.weight, model.factors.shape[1]
    products = sums.y_by_y + np.pad(sums.uncertainty, (0, 1))
    uncertain = model.factors @ (sums.uncertainty - sums.uncertainty_in_gaps)
    uncertain *= (survey.weight / survey.weight.mean())[:, None]
    change = (sums.residuals_by_y - np.pad(uncertain, ((0, 0), (0, 1)))) @ np.linalg.inv(products)
    factors, offset = model.factors + change[:, :-1], model.offset + change[:, -1]
    explained = model.noise * (rank * total - np.trace(sums.uncertainty))
    noise = (sums.squared_residuals.sum() + explained) / (survey.weight @ (survey.scale > 0))
    mean = products[-1, :-1] / total
    root = np.linalg.cholesky(products[:-1, :-1] / total - np.outer(mean, mean))
    return _Model(offset + factors @ mean, factors @ root, max(float(noise), MIN_NOISE))


def _settled(before: _Model, after: _Model) -> bool:
    old, new = (np.linalg.eigvalsh(model.factors.T @ model.factors) for model in (before, after))
    steady = np.abs(new - old).max(initial=0) <= _TOLERANCE * new.max(initial=0)
    return bool(steady and abs(after.noise - before.noise) <= _TOLERANCE)
