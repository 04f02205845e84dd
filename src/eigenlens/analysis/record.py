"""The findings as plain data, which `eigenlens fit --json` prints."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from eigenlens.analysis.findings import Findings
from eigenlens.analysis.related import Categories
from eigenlens.analysis.unusual import Unusual
from eigenlens.stats.adequacy import Undefined
from eigenlens.stats.interpretation import too_close

_ROLES = ("id", "label", "weights", "supplementary", "set_aside")
# KMO inverts the correlation matrix, which takes a tenth of a second at this width.
_QUICK_ADEQUACY = 1000


def to_record(found: Findings) -> dict[str, Any]:
    """Return the findings in JSON's types. A matrix has one list for each component."""
    fit, roles, counts = found.fit, found.roles, found.counts
    record = {
        "n_rows": found.census.n_rows,
        "n_rows_used": fit.n_rows,
        "n_samples": fit.n_samples,
        "columns": roles.measurements,
        "n_components": found.model.n_components,
        "eigenvalues": fit.variances,
        "explained_variance_ratio": fit.shares,
        "components": fit.components,
        "loadings": fit.loadings.T,
        "communalities": found.communalities,
        "total_variance": fit.total_variance,
        "mean": fit.mean,
        "scale": fit.scale,
        "ddof": fit.ddof,
        "roles": {name: getattr(roles, name) for name in _ROLES},
        "constant_columns": found.constant_columns,
        "missing": {
            "method": found.options.missing,
            "cells": found.missing_cells,
            "n_incomplete_rows": found.census.n_incomplete,
            "n_empty_rows": found.census.n_empty,
            "converged": found.model.imputer is None or found.model.imputer.converged,
        },
        "retention": {
            "parallel": counts.parallel,
            "kaiser": counts.kaiser,
            **{f"{share:.0%}": count for share, count in counts.for_share.items()},
            "noise": counts.noise,
            "too_close": [[index + 1, index + 2] for index in too_close(fit)],
        },
        **dict(_further(found)),
        "notes": found.notes,
    }
    plain: dict[str, Any] = _plain(record)
    return plain


def _further(found: Findings) -> Iterator[tuple[str, Any]]:
    model, survey, details = found.model, found.survey, found.options.details
    if model.rotation:
        rotation = {
            "method": model.rotation.method,
            "variances": found.variances,
            "loadings": model.loadings.T,
            "correlations": model.rotation.correlations,
        }
        yield "rotation", rotation
    if found.options.outliers and survey.unusual and model.limits:
        yield "limits", asdict(model.limits)
        yield "outliers", _outliers(survey.unusual)
    if found.intervals and (ends := found.loading_intervals) is not None:
        intervals = {
            "level": found.intervals.level,
            "n_resamples": found.intervals.n_resamples,
            "shares": dict(zip(("low", "high"), found.intervals.shares, strict=True)),
            "loadings": {"low": ends[0].T, "high": ends[1].T},
        }
        yield "bootstrap", intervals
    if survey.categories or survey.correlations:
        related = {name: _categories(found, c) for name, c in survey.categories.items()}
        numeric = {name: {"correlations": r} for name, r in survey.correlations.items()}
        yield "supplementary", related | numeric
    if result := survey.classification:
        classification = {
            "column": result.column,
            **asdict(result.thresholds),
            "coefficients": result.coefficients,
            "intercept": result.intercept,
            "accuracy": asdict(result.accuracy),
        }
        yield "classification", classification
    if details or len(model.names) <= _QUICK_ADEQUACY:
        adequacy = found.adequacy
        if isinstance(adequacy, Undefined):
            yield "adequacy", {"undefined": adequacy.reason}
        else:
            # The p-value costs an import of SciPy, which is a third of a small job's time.
            yield "adequacy", asdict(adequacy) | ({"p_value": adequacy.p_value} if details else {})
    if details:
        yield "spectrum", found.fit.spectrum
        yield "correlations", found.correlations.T
        yield "cos2", found.correlations.T**2
        yield "contributions", found.contributions.T


def _outliers(unusual: Unusual) -> dict[str, Any]:
    worst = [asdict(row) for row in unusual.worst]
    worst = [{"row": row.pop("number") + 1, "id": row.pop("name"), **row} for row in worst]
    return {"count": unusual.count, "worst": worst}


def _categories(found: Findings, categories: Categories) -> dict[str, Any]:
    return {"eta2": categories.eta2, "groups": categories.groups(found.model)}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray) and np.isnan(value).any():
        return np.where(np.isnan(value), None, value).tolist()  # type: ignore[call-overload]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
