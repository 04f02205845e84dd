import base64

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens.charts.to_plotly import Pool


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-60), (0, 1e60)])
def test_pooled_numbers_are_stored_once_and_keep_their_spread(offset, unit):
    values, pool = offset + unit * np.random.default_rng(0).normal(size=50), Pool()
    assert pool.numbers(values) == pool.numbers(values.copy())
    (item,) = pool.items
    stored = np.frombuffer(base64.b64decode(item["bdata"]), f"<{item['dtype']}")
    assert_allclose(stored, values, rtol=0, atol=1e-5 * unit)
