"""PCA of data with missing values, by EM under a normal model."""

from eigenlens.stats.imputation.fit import decompose_incomplete, decompose_with_gaps, spectrum_of
from eigenlens.stats.imputation.imputer import Imputer
from eigenlens.stats.imputation.survey import EmptyColumnError

__all__ = [
    "EmptyColumnError",
    "Imputer",
    "decompose_incomplete",
    "decompose_with_gaps",
    "spectrum_of",
]
