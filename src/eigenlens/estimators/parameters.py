"""Check an estimator's parameters, and turn them into the engine's settings."""

from typing import Any, Literal

import numpy as np

from eigenlens.engine import Settings, SolverName
from eigenlens.errors import InputError
from eigenlens.stats.retention import rule_for

_SOLVERS: dict[str, SolverName | Literal["auto"]] = {
    "auto": "auto",
    "full": "svd",
    "covariance_eigh": "covariance",
    "gram": "gram",
    "arpack": "krylov",
    "randomized": "krylov",
}
_FLAGS = (bool, np.bool_)


def settings_of(pca: Any) -> Settings:
    """Return the settings that a `PCA`'s parameters stand for."""
    for name in ("whiten", "standardize", "center"):
        if not isinstance(getattr(pca, name), _FLAGS):
            raise _invalid(pca, name, "True or False")
    if not (isinstance(pca.svd_solver, str) and pca.svd_solver in _SOLVERS):
        raise _invalid(pca, "svd_solver", f"one of {', '.join(map(repr, _SOLVERS))}")
    if pca.missing not in ("error", "impute"):
        raise _invalid(pca, "missing", "'error' or 'impute'")
    if not (isinstance(pca.ddof, (int, np.integer)) and pca.ddof >= 0):
        raise _invalid(pca, "ddof", "a whole number, 0 or more")
    return Settings(
        keep=rule_for(pca.n_components),
        standardize=bool(pca.standardize),
        center=bool(pca.center),
        ddof=int(pca.ddof),
        solver=_SOLVERS[pca.svd_solver],
        full_spectrum=pca.n_components == "mle",
    )


def _invalid(pca: Any, name: str, allowed: str) -> InputError:
    return InputError(
        f"The {name!r} parameter of {type(pca).__name__} must be {allowed}. "
        f"Got {getattr(pca, name)!r} instead."
    )
