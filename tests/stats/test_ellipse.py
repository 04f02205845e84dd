import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import eigenlens
from eigenlens import Ellipse, InputError


def test_the_major_axis_belongs_to_the_smaller_eigenvalue():
    ellipse = Ellipse.from_quadratic_form(2, -4, 3)
    eigenvalues = np.array([0.43844719, 4.56155281])
    assert_allclose(ellipse.matrix, [[2, -2], [-2, 3]])
    assert_allclose(np.linalg.eigvalsh(ellipse.matrix), eigenvalues, atol=1e-8)
    assert_allclose(ellipse.semi_axes, eigenvalues**-0.5, atol=1e-8)
    assert_allclose(ellipse.axes, [[0.78820544, 0.61541221], [-0.61541221, 0.78820544]], atol=1e-8)
    assert ellipse.angle == pytest.approx(37.98187827)
    assert_allclose(ellipse.center, 0)


def test_points_drawn_uniformly_inside_have_the_major_axis_as_their_first_component():
    points = np.random.default_rng(0).uniform(-2, 2, (400_000, 2))
    x, y = points.T
    inside = 2 * x**2 - 4 * x * y + 3 * y**2 <= 1
    ellipse = Ellipse.from_quadratic_form(2, -4, 3)
    assert np.array_equal(ellipse.contains(points), inside)
    pca = eigenlens.PCA().fit(points[inside])
    assert_allclose(pca.components_[0], ellipse.axes[0], atol=5e-3)
    # A uniform ellipse has variance a²/4 along a semi-axis a.
    assert_allclose(pca.explained_variance_, ellipse.semi_axes**2 / 4, rtol=0.02)


@given(st.floats(0.01, 100), st.floats(-0.99, 0.99), st.floats(0.01, 100))
def test_the_outline_solves_the_equation(a, tilt, c):
    b = 2 * tilt * np.sqrt(a * c)
    ellipse = Ellipse.from_quadratic_form(a, b, c)
    x, y = ellipse.outline().T
    assert_allclose(a * x**2 + b * x * y + c * y**2, 1)
    assert ellipse.semi_axes[0] >= ellipse.semi_axes[1]
    assert -90 < ellipse.angle <= 90
    assert ellipse.contains(0.999 * ellipse.outline()).all()
    assert not ellipse.contains(1.001 * ellipse.outline()).any()


@pytest.mark.parametrize(("form", "angle"), [((1, 0, 4), 0), ((4, 0, 1), 90), ((2, 2, 2), -45)])
def test_angle(form, angle):
    assert Ellipse.from_quadratic_form(*form).angle == pytest.approx(angle)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_coverage(level):
    covariance, center = [[4, -1.5], [-1.5, 1]], [1e6, -3]
    points = np.random.default_rng(1).multivariate_normal(center, covariance, 50_000)
    known = Ellipse.from_covariance(covariance, center, level)
    for ellipse in known, Ellipse.from_points(points, level):
        assert ellipse.contains(points).mean() == pytest.approx(level, abs=0.007)
        assert ellipse.contains(center)


def test_whole_weights_are_repeated_points():
    rng = np.random.default_rng(2)
    points, weights = rng.normal(size=(12, 2)), rng.integers(0, 4, 12)
    weighted = Ellipse.from_points(points, weights=weights)
    repeated = Ellipse.from_points(np.repeat(points, weights, axis=0))
    assert_allclose(weighted.outline(), repeated.outline())


def test_very_different_units_still_make_an_ellipse():
    ellipse = Ellipse.from_covariance([[1e16, 0.6], [0.6, 1e-16]], level=1 - np.exp(-0.5))
    assert_allclose(ellipse.semi_axes, [1e8, 0.8e-8])


@pytest.mark.parametrize(
    "form", [(1, 0, -1), (1, 2, 1), (1, 3, 1), (-1, 0, -1), (0, 0, 0), (0.1, 0.6, 0.9)]
)
def test_other_conics_are_refused(form):
    with pytest.raises(InputError, match="not an ellipse"):
        Ellipse.from_quadratic_form(*form)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Ellipse.from_quadratic_form(np.nan, 0, 1), "finite"),
        (lambda: Ellipse.from_covariance(np.eye(3)), "2×2"),
        (lambda: Ellipse.from_covariance([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Ellipse.from_covariance(np.eye(2), level=95), "between 0 and 1"),
        (lambda: Ellipse.from_points([[0, 0], [1, 2]]), "3 points"),
        (lambda: Ellipse.from_points([[0, 0], [0.1, 0.3], [0.7, 2.1]]), "one line"),
        (lambda: Ellipse.from_points([[0.1, 0], [0.1, 3], [0.1, 2]]), "one line"),
        (lambda: Ellipse.from_points(np.eye(3)), "shape"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
