"""Principal component analysis that is right by default, fast and complete."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigenlens.errors import ConvergenceWarning, InputError

if TYPE_CHECKING:
    from eigenlens import plot
    from eigenlens.analysis import Analysis, analyze
    from eigenlens.estimators.classifier import ThresholdClassifier
    from eigenlens.estimators.pca import PCA
    from eigenlens.model import Model, load
    from eigenlens.stats.ellipse import Ellipse

__version__ = "0.1.0"
__all__ = [
    "PCA",
    "Analysis",
    "ConvergenceWarning",
    "Ellipse",
    "InputError",
    "Model",
    "ThresholdClassifier",
    "analyze",
    "load",
    "plot",
]

# Names load on first use: scikit-learn alone takes longer to import than a small analysis to run.
_HOMES = {
    "Analysis": "analysis",
    "Ellipse": "stats.ellipse",
    "Model": "model",
    "PCA": "estimators.pca",
    "ThresholdClassifier": "estimators.classifier",
    "analyze": "analysis",
    "load": "model",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("eigenlens.plot")
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"eigenlens.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'eigenlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
