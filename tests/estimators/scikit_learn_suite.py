"""`sklearn.decomposition.tests.test_pca`, with eigenlens's PCA in place of scikit-learn's.

Importing this patches scikit-learn, so it runs only in a process of its own.
"""

from importlib import import_module

import numpy as np
import pytest
import sklearn.decomposition

import eigenlens

sklearn.decomposition.PCA = eigenlens.PCA
suite = import_module("sklearn.decomposition.tests.test_pca")
assert suite.PCA is eigenlens.PCA

NEVER_BUILD_A_PCA = {
    "test_assess_dimension_bad_rank",
    "test_assess_dimension_rank_one",
    "test_small_eigenvalues_mle",
}
EXPECTED_FAILURES = {
    "test_array_api_error_and_warnings_on_unsupported_params": "every solver takes such arrays",
    "test_n_components_mle_error": "every solver takes 'mle'",
    "test_n_components_none[data0-arpack-3]": "Krylov can find every component; ARPACK cannot",
    "test_n_components_none[data1-arpack-3]": "Krylov can find every component; ARPACK cannot",
    "test_pca_score": "it asserts that whitening changes the likelihood",
    "test_pca_svd_solver_auto": "it pins scikit-learn's choice of solver",
    "test_pca_validation": "it pins scikit-learn's messages, and its solvers' limits on k",
    "test_sparse_pca_solver_error": "every solver takes sparse input",
}

globals().update(
    (name, test)
    for name, test in vars(suite).items()
    if name.startswith("test_") and name not in NEVER_BUILD_A_PCA
)


@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def expect_failures(request):
    for prefix, reason in EXPECTED_FAILURES.items():
        if request.node.name == prefix or request.node.name.startswith(f"{prefix}["):
            request.applymarker(pytest.mark.xfail(reason=reason))
