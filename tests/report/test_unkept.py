import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze
from eigenlens.report.unkept import with_further_components


@pytest.mark.parametrize("shape", [(60, 6), (9, 900), (8_000, 5)])
@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_further_components_are_those_of_a_larger_fit(shape, unit):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(7, 1, shape).cumsum(axis=1), rng.uniform(1, 2, shape[0])])
    values[:, :-1] *= unit
    options = {"weights": f"V{shape[1] + 1}", "standardize": unit == 1}
    two, four = (analyze(values, components=k, **options) for k in (2, 4))
    further = with_further_components(two.plot.subject, two.model)
    assert_allclose(further.loadings, four.model.loadings, atol=1e-7 * unit)
    expected = four.scores.select("^PC.*$").to_numpy()[further.rows.numbers]
    assert_allclose(further.rows.scores, expected, atol=1e-6 * unit)
