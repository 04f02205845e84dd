"""Choose a form of EM, and decompose the covariance that the complete data is expected to have."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eigenlens.engine import (
    Array,
    Block,
    Decomposition,
    MissingValueError,
    Settings,
    Source,
    Spectrum,
    as_source,
    decompose,
    decompose_moments,
    gather_moments,
)
from eigenlens.engine.scaling import scaling_of
from eigenlens.errors import ConvergenceWarning
from eigenlens.stats.imputation.full import estimate_full
from eigenlens.stats.imputation.imputer import MIN_ROWS_PER_COLUMN, Imputer, without_empty_rows
from eigenlens.stats.imputation.low_rank import estimate_low_rank
from eigenlens.stats.imputation.survey import HELD_CELLS, Survey, survey_of

# The full form inverts a matrix of each row's gaps. At this size a row takes about 40 µs.
_MAX_TYPICAL_GAPS = 40
# Larger gaps are still affordable while an iteration stays near 30 ms.
_SMALL_JOB = 5e7
# So few columns leave the low-rank form too little to tell its factors from noise by.
_FEW_COLUMNS = 12
# Past this, forming and decomposing the expected covariance takes many seconds.
_MAX_COVARIANCE_COLUMNS = 3000


def decompose_with_gaps(source: Source, settings: Settings) -> tuple[Decomposition, Imputer]:
    """Return the principal components of rows that may hold NaN, and what fills such rows.

    Complete data takes the engine's ordinary route. If EM does not converge, this warns with
    `ConvergenceWarning`, and the imputer's `converged` is False.
    """
    try:
        decomposition = decompose(source, settings)
    except MissingValueError:
        pass
    else:
        return decomposition, Imputer.from_decomposition(decomposition)
    return decompose_incomplete(source, settings)


def decompose_incomplete(source: Source, settings: Settings) -> tuple[Decomposition, Imputer]:
    """The same, for rows in which the engine has already met a NaN."""
    survey = survey_of(source)
    if not survey.missing_cells.any():
        decomposition = decompose(source.through(_usable_rows), settings)
        imputer = replace(
            Imputer.from_decomposition(decomposition), n_empty_rows=survey.n_empty_rows
        )
    elif _suits_full_form(survey):
        moments, imputer = estimate_full(source, survey)
        settings = _showing(settings, lambda spectrum: _discounted(spectrum, imputer))
        decomposition = decompose_moments(moments, settings)
    else:
        source = _in_memory_if_small(source.through(_usable_rows), survey)
        n_kept = settings.keep if isinstance(settings.keep, int) else 0
        lacking, imputer = estimate_low_rank(source, survey, n_kept)
        filled = _in_memory_if_small(imputer.filled(source), survey)
        decomposition = _decompose_filled(filled, lacking, imputer, settings)
    if not imputer.converged:
        warnings.warn(
            f"The estimates for missing values were still changing after {imputer.n_iterations} "
            "iterations. Leave out the columns with the most gaps.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return decomposition, imputer


def spectrum_of(decomposition: Decomposition, imputer: Imputer | None = None) -> Spectrum:
    """Return what a retention rule saw when the decomposition was made."""
    spectrum = Spectrum(
        decomposition.spectrum,
        decomposition.column_variances,
        decomposition.n_samples,
        min(decomposition.n_rows, len(decomposition.mean)),
        standardized=decomposition.scale is not None,
        centered=decomposition.centered,
        unevenness=decomposition.unevenness,
    )
    return spectrum if imputer is None else _discounted(spectrum, imputer)


def _discounted(spectrum: Spectrum, imputer: Imputer) -> Spectrum:
    """Count the rows for what they are worth, or the extra noise from gaps passes for structure."""
    least = min(spectrum.n_samples, len(spectrum.column_variances) + 1)
    return replace(spectrum, n_samples=max(spectrum.n_samples * imputer.information, least))


def _showing(settings: Settings, change: Callable[[Spectrum], Spectrum]) -> Settings:
    """Return settings whose rule, if they have one, sees a changed spectrum."""
    rule = settings.keep
    return replace(settings, keep=lambda seen: rule(change(seen))) if callable(rule) else settings


def _suits_full_form(survey: Survey) -> bool:
    budget = max(_MAX_TYPICAL_GAPS**3 * survey.totals.n_rows, _SMALL_JOB)
    p = survey.n_varying
    enough_rows = survey.totals.size >= (p if p <= _FEW_COLUMNS else MIN_ROWS_PER_COLUMN * p)
    return survey.complete is not None and bool(enough_rows) and survey.cubed_gaps <= budget


def _usable_rows(block: Block) -> Block:
    """Drop empty rows, and those of weight 0, whose gaps would otherwise reach the engine."""
    values, weights = without_empty_rows(block)
    if weights is None or weights.all():
        return Block(values, weights)
    return Block(values[weights > 0], weights[weights > 0])


def _in_memory_if_small(source: Source, survey: Survey) -> Source:
    """Spare the passes over a file that is small, or so wide that the engine would hold it."""
    most = max(source.n_columns, HELD_CELLS // source.n_columns)
    whole = source.in_memory(most) if survey.totals.n_rows <= most else None
    return source if whole is None else as_source(*whole)


def _decompose_filled(
    filled: Source, lacking: Array, imputer: Imputer, settings: Settings
) -> Decomposition:
    """Decompose filled rows, giving back the scatter that each column's filled cells lack."""
    moments = gather_moments(filled, full=False)
    if filled.n_columns <= min(moments.n_rows, _MAX_COVARIANCE_COLUMNS):
        moments = gather_moments(filled)
        return decompose_moments(
            moments._replace(scatter=moments.scatter + np.diag(lacking)), settings
        )

    scaling = scaling_of(moments._replace(scatter=moments.scatter + lacking), settings)
    # What is lacking has no direction among the rows, so every eigenvalue lacks as much. But a
    # factor is fitted to the observed cells' noise, which the filled cells then repeat, and that
    # more than makes up for it. The other eigenvalues get what the factors give back.
    assert imputer.factors is not None
    n_factors = imputer.factors.shape[1]
    even = float(lacking @ scaling.factor**2) / scaling.divisor / scaling.rank
    excess = even / (1 - imputer.missing_cells.mean() / moments.n_rows)
    lift = (even * scaling.rank + excess * n_factors) / max(scaling.rank - n_factors, 1)

    def lifted(variances: Array) -> Array:
        moved = variances + np.where(np.arange(len(variances)) < n_factors, -excess, lift)
        descending: Array = np.minimum.accumulate(np.maximum(moved, lift)) * (variances > 0)
        return descending

    def complete(spectrum: Spectrum) -> Spectrum:
        return replace(
            spectrum,
            variances=lifted(spectrum.variances),
            column_variances=scaling.variances,
            standardized=settings.standardize,
        )

    def scaled(block: Block) -> Block:
        return Block((block.values - scaling.mean) * scaling.factor, block.weights)

    found = decompose(
        filled.through(scaled), replace(_showing(settings, complete), standardize=False)
    )
    return replace(
        found,
        mean=scaling.mean,
        scale=scaling.scale,
        variances=lifted(found.variances),
        spectrum=lifted(found.spectrum),
        column_variances=scaling.variances,
        covariance=None,
    )
