import numpy as np
import polars as pl
from sklearn.datasets import load_iris

from eigenlens.datasets import IRIS


def test_the_shipped_flowers_are_scikit_learns():
    ours, theirs = pl.read_csv(IRIS), load_iris()
    np.testing.assert_array_equal(ours.drop("species").to_numpy(), theirs.data)
    assert ours["species"].to_list() == theirs.target_names[theirs.target].tolist()
