"""What must hold for any data."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from eigenlens.engine import (
    Block,
    Settings,
    StreamSource,
    as_source,
    decompose,
    project,
    reconstruct,
)
from tests.oracle import assert_contract, with_spectrum

seeds = st.integers(0, 2**32)
solvers = st.sampled_from(["auto", "covariance", "gram", "krylov", "svd"])


@st.composite
def awkward(draw):
    """Any shape and rank, with scales and offsets that differ between columns."""
    rng = np.random.default_rng(draw(seeds))
    n, p, rank = draw(st.integers(2, 60)), draw(st.integers(1, 40)), draw(st.integers(1, 40))
    X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    X += rng.standard_normal(p) * 10.0 ** draw(st.integers(0, 4))
    X *= 10.0 ** rng.uniform(-(spread := draw(st.integers(0, 8))), spread, p)
    return X.astype(draw(st.sampled_from([np.float64, np.float32])))


@st.composite
def separated(draw):
    """Data whose components are well defined, on a grid that an offset leaves exact."""
    X = with_spectrum(draw(st.integers(8, 50)), draw(st.integers(4, 30)), "falling", draw(seeds))
    return np.round(X * 2**16) / 2**16


def assert_same(a, b):
    assert_allclose(a.variances, b.variances, rtol=1e-11)
    assert_allclose(a.components, b.components, atol=1e-9)


@given(awkward(), solvers, st.booleans(), st.booleans())
def test_components_are_orthonormal_and_meet_the_contract(X, solver, standardize, center):
    before, options = X.copy(), {"standardize": standardize, "center": center}
    result = decompose(as_source(X), Settings(solver=solver, **options))
    assert_contract(X, result.variances, result.components, **options)
    assert np.array_equal(X, before)


@given(separated(), solvers, st.booleans(), st.booleans())
def test_scores_on_all_components_restore_the_rows(X, solver, standardize, whiten):
    result = decompose(as_source(X + 7), Settings(solver=solver, standardize=standardize))
    assert_allclose(reconstruct(result, project(result, X + 7, whiten), whiten), X + 7, rtol=1e-12)


@given(separated(), solvers, seeds, st.integers(1, 20), st.integers(0, 10))
def test_solver_row_order_block_size_and_offset_change_nothing(X, solver, seed, height, power):
    moved = np.random.default_rng(seed).permutation(X) + 10.0**power
    stream = StreamSource(lambda: Block(moved).split(height), X.shape[1])
    assert_same(decompose(as_source(X), Settings(3)), decompose(stream, Settings(3, solver=solver)))


@given(st.integers(2, 7), st.sampled_from([(70_001, 9), (150, 4001)]), solvers)
def test_the_thread_count_changes_nothing(threads, shape, solver):
    X = np.random.default_rng(0).standard_normal(shape) / np.arange(1, shape[1] + 1) + 100
    solver = "auto" if solver == ("gram" if shape[1] < 10 else "covariance") else solver
    results = []
    for limit in (1, threads):
        with threadpool_limits(limit):
            source = as_source(X)
        results.append(decompose(source, Settings(3, solver=solver)))
    assert len(source.shares) > 1
    assert_same(*results)
