"""Rows that sum up a group are skipped wherever they stand, and rows that only sound so are not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("any_route")

_rng = np.random.default_rng(0)
X = _rng.normal([5, 40, 900], [1, 9, 200], (120, 3)).round(2)
GROUPS = dict(zip(["North", "East", "South", "West"], np.split(X, [50, 51, 90]), strict=True))


def line(caption, values):
    return ",".join([caption, *(f"{x:.2f}" for x in values)]) + "\n"


def grouped(closing, header="region,a,b,c\n", lead="{}"):
    """Write each group's rows, and below them what `closing` makes of the group."""
    return header + "".join(
        "".join(line(lead.format(name), row) for row in rows) + closing(name, rows)
        for name, rows in GROUPS.items()
    )


def total(caption):
    return lambda name, rows: line(caption.format(name), rows.sum(axis=0))


def statistics(_, rows):
    return (
        line("Mean", rows.mean(axis=0)) + line("SD", rows.std(axis=0)) + line("n", [len(rows)] * 3)
    )


FORMS = {
    "Total": grouped(total("Total")),
    "Subtotal": grouped(total("Subtotal")),
    "Excel's": grouped(total("{} Total")) + line("Grand Total", X.sum(axis=0)),
    "no grand total": grouped(total("{} Total")),
    "the word first": grouped(total("Summe {}")),
    "a grand total alike": grouped(total("Total")) + line("Total", X.sum(axis=0)),
    "second column": grouped(total("{},Total"), "region,town,a,b,c\n", "{},Elm"),
    "means": grouped(lambda _, rows: line("Mean", rows.mean(axis=0))),
    "statistics": grouped(statistics),
    "a rate among sums": grouped(
        lambda _, rows: line("Total", [rows[:, 0].mean(), *rows[:, 1:].sum(axis=0)])
    ),
    "rows added below the total": "region,a,b,c\n"
    + "".join(line("x", row) for row in X[:70])
    + line("TOTAL", X[:70].sum(axis=0))
    + "".join(line("x", row) for row in X[70:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_subtotals_are_skipped(form, read_text):
    result = read_text(FORMS[form])
    assert_array_equal(result.values, X)
    assert "Skipped subtotals" in result.notes


def test_a_caption_that_has_no_role_still_counts(read_text):
    result = read_text(FORMS["Total"], exclude="region")
    assert_array_equal(result.values, X)
    assert result.extras.shape == (len(X), 0)


def test_a_state_called_sd_may_follow_a_total(read_text):
    assert_array_equal(read_text(FORMS["no grand total"].replace("South", "SD")).values, X)


@pytest.mark.parametrize("word", ["Total", "Average", "Mean"])
@pytest.mark.parametrize("every", [1, 3, 20])
def test_a_category_is_data(word, every, read_text):
    captions = ["other" if (len(X) - 1 - i) % every or i < 2 else word for i in range(len(X))]
    captions[3] = word
    result = read_text("kind,a,b,c\n" + "".join(map(line, captions, X)))
    assert_array_equal(result.values, X)
    assert f'Kept rows such as "{word}"' in result.notes


def test_a_total_among_transposed_variables_is_one_of_them(read_text):
    rows = np.r_[X[:2], [X[:2].sum(axis=0).round(2)], X[2:4]]
    names = ["cash", "stock", "Total assets", "debt", "staff"]
    result = read_text("item,p,q,r\n" + "".join(map(line, names, rows)), transpose=True)
    assert result.names == names


@pytest.mark.parametrize(
    "rows",
    [
        [[5, 5], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [5, 5], [0, 0]],
        [[1, -2], [-1, 3], [3, 0], [-2, -1], [1, 2], [2, 2], [-3, 1]],
    ],
)
def test_small_numbers_that_add_up_by_chance_are_data(rows, read_text):
    assert_array_equal(read_text("name,a,b\n" + "".join(line("x", r) for r in rows)).values, rows)


def test_rows_that_were_filled_with_the_means_are_data(read_text):
    means = X.mean(axis=0).round(2)
    rows = np.r_[X, [means], [means]]
    content = "name,a,b,c\n" + "".join(line("x", row) for row in np.insert(rows, 113, means, 0))
    assert len(read_text(content).values) == len(X) + 3
