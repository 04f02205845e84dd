import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from sklearn.datasets import load_iris

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def iris():
    data = load_iris()
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    return pl.DataFrame(data.data, names).with_columns(species=data.target_names[data.target])


@pytest.fixture(scope="session")
def make_table():
    """Return a maker of tables with three underlying factors and a column of groups."""

    def make(names, n_rows=120, groups=("a", "b", "c"), seed=0):
        rng = np.random.default_rng(seed)
        codes = np.arange(n_rows) % len(groups)
        factors = rng.normal(size=(n_rows, 3)) + 2 * rng.normal(size=(len(groups), 3))[codes]
        values = factors @ rng.normal(size=(3, len(names))) + rng.normal(size=(n_rows, len(names)))
        return pl.DataFrame(values, list(names), orient="row").with_columns(
            group=np.array(groups)[codes]
        )

    return make
