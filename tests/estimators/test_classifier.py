import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, decomposition
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from eigenlens import InputError, ThresholdClassifier


@parametrize_with_checks([ThresholdClassifier()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("standardize", [False, True])
def test_it_finds_the_best_cut_of_the_first_component(standardize):
    X, y = load_breast_cancer(return_X_y=True)
    scaled = X / X.std(axis=0, ddof=1) if standardize else X
    scores = decomposition.PCA(1, svd_solver="full").fit_transform(scaled)[:, 0]
    right = ((scores[:, None] > scores) == y[:, None]).mean(axis=0)
    classifier = ThresholdClassifier(standardize=standardize).fit(X, y)
    assert classifier.score(X, y) == pytest.approx(max(right.max(), 1 - right.min()))
    assert_allclose(X @ classifier.coef_ + classifier.intercept_, scores, atol=1e-8)
    assert_allclose(classifier.project(X), scores, atol=1e-8)


def test_classes_are_ordered_along_the_component():
    iris = load_iris(as_frame=True)
    names = np.array(["small", "medium", "large"])[iris.target]
    with config_context(transform_output="pandas"):
        classifier = ThresholdClassifier().fit(iris.data, names)
        assert cross_val_score(classifier, iris.data, names).mean() > 0.9
    assert_array_equal(classifier.classes_, ["large", "medium", "small"])
    assert_array_equal(classifier.ordered_classes_, ["small", "medium", "large"])


def test_one_class_is_refused():
    with pytest.raises(InputError, match="one class"):
        ThresholdClassifier().fit(np.eye(3), [1, 1, 1])
