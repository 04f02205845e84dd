"""Statistics around a table are skipped, and samples that only sound like them are kept."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("any_route")

X = np.random.default_rng(0).normal([5, 40, 900, 0], [1, 9, 200, 3], (120, 4)).round(2)
HEADER = "site,a,b,c,d\n"
STATISTICS = {
    "Mean": X.mean(axis=0),
    "Median": np.median(X, axis=0),
    "Min": X.min(axis=0),
    "Max.": X.max(axis=0),
    "SD": X.std(axis=0, ddof=1),
    "N": [len(X)] * 4,
    "Q1": np.quantile(X, 0.25, axis=0),
}


def line(caption, values, end=""):
    return ",".join([caption, *(f"{x:.2f}" for x in values)]) + end + "\n"


def samples():
    return "".join(line(f"s{i}", row) for i, row in enumerate(X))


def block(captions):
    return "".join(line(caption, STATISTICS[caption]) for caption in captions.split())


@pytest.mark.parametrize("caption", ["", "World", "Gesamtergebnis", "Total/Average"])
@pytest.mark.parametrize("n_rates", [1, 2])
def test_a_total_may_hold_rates(caption, n_rates, read_text):
    total = np.r_[X.sum(axis=0)[:-n_rates], X.mean(axis=0)[-n_rates:]]
    assert_array_equal(read_text(HEADER + samples() + line(caption, total)).values, X)


@pytest.mark.parametrize(
    "captions", ["N Mean SD", "Max. Min Mean", "SD Mean", "Min Q1 Median Max.", "Max. Min", "N"]
)
def test_closing_statistics_in_any_order(captions, read_text):
    result = read_text(HEADER + samples() + block(captions))
    assert_array_equal(result.values, X)
    assert f'("{captions.split()[0]}")' in result.notes


@pytest.mark.parametrize("captions", ["Mean SD", "N Mean SD", "Min Mean Max."])
def test_opening_statistics(captions, read_text):
    assert_array_equal(read_text(HEADER + block(captions) + samples()).values, X)


@pytest.mark.parametrize("name", ["Max", "Min", "SD", "N"])
def test_a_sample_beside_a_mean_may_sound_like_a_statistic(name, read_text):
    last = samples().replace("s119,", f"{name},")
    assert_array_equal(read_text(HEADER + last + block("Mean")).values, X)
    first = samples().replace("s0,", f"{name},")
    assert_array_equal(read_text(HEADER + block("Mean") + first).values, X)


def test_a_sample_called_min_in_skewed_data(read_text):
    skewed = np.exp(3 * (X - X.mean(axis=0)) / X.std(axis=0)).round(2)
    skewed[-1] = np.median(skewed, axis=0).round(2)
    names = [*(f"s{i}" for i in range(119)), "Min"]
    assert_array_equal(read_text(HEADER + "".join(map(line, names, skewed))).values, skewed)


def test_a_gene_called_n_is_no_count(read_text):
    assert len(read_text(HEADER + samples() + line("N", [900, 870, 910, 950])).values) == len(X) + 1


@pytest.mark.parametrize(("comment", "name"), [("Average of two runs", ""), ("mean", "s")])
def test_a_comment_makes_no_summary(comment, name, read_text):
    rows = (line(f"{name}{i}", row, "," + comment * (i == 118)) for i, row in enumerate(X[:119]))
    content = "id,a,b,c,d,comment\n" + "".join(rows) + line("SD-4" if name else "119", X[119], ",")
    assert_array_equal(read_text(content).values, X)


def test_a_block_of_group_means(read_text):
    means = line("Mean north", X[:60].mean(axis=0)) + line("Mean south", X[60:].mean(axis=0))
    assert_array_equal(read_text(HEADER + samples() + ",,,,\n" + means).values, X)
    assert len(read_text(HEADER + samples() + "\n" + means, transpose=True).names) == len(X) + 2
