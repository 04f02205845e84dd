"""A classifier that cuts the first principal component."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenlens.errors import InputError
from eigenlens.estimators.pca import PCA
from eigenlens.stats.threshold import formula, sweep

_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class ThresholdClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Project on the first principal component, and cut it with the fewest training errors.

    The cuts come from an exact sweep. More than two classes are put in order of their median
    score, with a cut between each and the next.

    Parameters
    ----------
    standardize : bool, default=False
        Scale each feature to variance 1 before finding the component.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    ordered_classes_ : ndarray of shape (n_classes,)
        The classes from the lowest scores to the highest.
    cuts_ : ndarray of shape (n_classes - 1,)
        Ascending. A score equal to a cut belongs to the class below it.
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        The score is ``X @ coef_ + intercept_``, with `X` in its original units.
    pca_ : PCA
        The fitted projection.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when `X` has column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ThresholdClassifier().fit(X, y).predict(X[[0, 75, 149]]).shape
    (3,)
    """

    def __init__(self, standardize: bool = False) -> None:
        self.standardize = standardize

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the first component of `X`, then the cuts that best tell `y` from it."""
        X, y = validate_data(self, X, y, ensure_min_samples=2, **_INPUT)
        check_classification_targets(y)
        # Its output stays an array whatever `set_config(transform_output=...)` says.
        pca = PCA(1, standardize=self.standardize).set_output(transform="default")
        scores = pca.fit(X, sample_weight=sample_weight).transform(X)[:, 0]
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        order, cuts = sweep(scores, codes, weights)
        if len(order) < 2:
            raise InputError("y has only one class, and a cut needs two.")
        self.pca_, self.classes_, self.ordered_classes_ = pca, classes, classes[order]
        self.cuts_ = cuts
        self.coef_, self.intercept_ = formula(pca.components_[0], pca.mean_, pca.scale_)
        return self

    def project(self, X: Any) -> NDArray[np.float64]:
        """Return each row's score on the first component: the feature that is cut."""
        check_is_fitted(self)
        return np.asarray(self.pca_.transform(validate_data(self, X, reset=False, **_INPUT)))[:, 0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class between whose cuts each row's score falls."""
        scores = self.project(X)
        return np.asarray(self.ordered_classes_[np.searchsorted(self.cuts_, scores)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # One direction cannot part classes that lie around a plane, as the standard checks' do.
        tags.classifier_tags.poor_score = True
        return tags
