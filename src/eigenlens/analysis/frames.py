"""The findings as Polars tables."""

import numpy as np
import polars as pl

from eigenlens.analysis.findings import Findings
from eigenlens.engine import Array
from eigenlens.errors import InputError
from eigenlens.model import Model
from eigenlens.model.scoring import named_columns

_NO_BOOTSTRAP = "there are no intervals without resamples.\nAnalyse again with bootstrap=1000."


def by_variable(model: Model, matrix: Array) -> pl.DataFrame:
    """Name the rows and columns of a matrix that is shaped as the loadings."""
    names = pl.Series("variable", model.names)
    return pl.DataFrame([names, *named_columns(matrix, model.component_names)])


def eigenvalues(found: Findings, count: int) -> pl.DataFrame:
    return _variances(found, "eigenvalue", found.fit.spectrum[:count])


def rotated_variances(found: Findings) -> pl.DataFrame:
    if found.model.rotation is None:
        raise InputError('the components were not rotated.\nAnalyse again with rotate="varimax".')
    return _variances(found, "variance", found.variances)


def _variances(found: Findings, name: str, values: Array) -> pl.DataFrame:
    shares = values / found.fit.total_variance
    components = pl.Series([f"PC{index + 1}" for index in range(len(values))], dtype=pl.String)
    return pl.DataFrame(
        {"component": components, name: values, "share": shares, "cumulative": np.cumsum(shares)}
    )


def share_intervals(found: Findings) -> pl.DataFrame:
    if found.intervals is None:
        raise InputError(_NO_BOOTSTRAP)
    low, high = found.intervals.shares
    names, shares = found.model.component_names, found.fit.shares
    return pl.DataFrame({"component": names, "share": shares, "low": low, "high": high})


def loading_intervals(found: Findings) -> pl.DataFrame:
    if (ends := found.loading_intervals) is None:
        raise InputError(_NO_BOOTSTRAP)
    model = found.model
    matrices = {"loading": model.loadings, "low": ends[0], "high": ends[1]}
    columns = {
        "variable": model.names * model.n_components,
        "component": [name for name in model.component_names for _ in model.names],
    }
    return pl.DataFrame(columns | {name: matrix.T.ravel() for name, matrix in matrices.items()})


def supplementary(found: Findings) -> pl.DataFrame:
    survey, names = found.survey, found.model.component_names
    rows = [(name, "eta2", *groups.eta2) for name, groups in survey.categories.items()]
    rows += [(name, "correlation", *r) for name, r in survey.correlations.items()]
    schema = {"variable": pl.String, "statistic": pl.String} | dict.fromkeys(names, pl.Float64)
    return pl.DataFrame(rows, schema=schema, orient="row")


def groups(found: Findings) -> pl.DataFrame:
    rows = [
        (name, group["name"], group["weight"], component, *figures)
        for name, categories in found.survey.categories.items()
        for group in categories.groups(found.model)
        for component, *figures in zip(
            found.model.component_names, group["mean"], group["v_test"], group["cos2"], strict=True
        )
    ]
    schema = {"variable": str, "group": str, "weight": float, "component": str}
    schema |= dict.fromkeys(["mean", "v_test", "cos2"], float)
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)
