import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris

from eigenlens import analyze
from eigenlens.datasets import IRIS
from eigenlens.report.opening import opening


def said(data, **options):
    return " ".join(line for lines in opening(analyze(data, **options)).values() for line in lines)


@pytest.fixture
def noise():
    return pl.DataFrame(np.random.default_rng(3).normal(size=(300, 5)), list("abcde"))


def test_iris():
    data = load_iris()
    table = pl.DataFrame(data.data, ["sl", "sw", "pl", "pw"])
    text = said(table.with_columns(species=data.target_names[data.target]))
    assert "1 component stands out from noise" in text
    assert "95.8% of the variance" in text
    assert "PC1 (73.0%) rises with pl, pw and sl. PC2 (22.9%) rises with sw." in text
    assert "species explains 93% of the spread along PC1." in text
    assert "setosa stands apart; versicolor and virginica overlap." in text


def test_noise_is_not_dressed_up(noise):
    text = said(noise.with_columns(kind=np.array(["x", "y", "z"] * 100)))
    assert "None stands out from noise" in text
    assert "hardly differ" in text
    assert "no more than chance" in text


def test_opposed_variables_and_a_planted_outlier(noise):
    table = noise.with_columns(b=0.1 * pl.col("b") - pl.col("a"), c=0.2 * pl.col("c") + pl.col("a"))
    assert "rises with a and c, and falls with b." in said(table)
    table[41, "c"] = 9.0
    assert "Look first at row 42 (mainly for c)" in said(table)


def test_a_spectrum_is_described_by_stretches():
    rng, bands = np.random.default_rng(0), np.arange(60)
    values = rng.normal(size=(40, 1)) * ((bands >= 10) & (bands < 25)) + rng.normal(
        0, 0.01, (40, 60)
    )
    table = pl.DataFrame(values, [str(900 + 2 * band) for band in bands])
    assert "rises with columns 920 to 948." in said(table, standardize=False)


def test_a_numeric_label_is_not_called_groups(noise):
    table = noise.with_columns(b=0.1 * pl.col("b") + pl.col("a"), size=3 * pl.col("a"))
    assert "follows PC1 most closely" in said(table, label="size")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_which_groups_separate_does_not_depend_on_the_units(unit):
    iris = pl.read_csv(IRIS)
    scaled = iris.with_columns(pl.col(pl.Float64) * unit)
    assert opening(analyze(scaled, standardize=False)) == opening(analyze(iris, standardize=False))
