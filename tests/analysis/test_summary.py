import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens import analyze
from eigenlens.analysis.document import Grid, Section, printable, to_text
from eigenlens.analysis.wording import number, percent
from eigenlens.datasets import IRIS


def words(result):
    return " ".join(str(result).split())


def test_iris():
    text = words(analyze(IRIS))
    for expected in [
        "iris.csv: 2 components keep 95.8% of the variance in 4 measurements on 150 rows.",
        "Measurements sepal_length, sepal_width, petal_length, petal_width Label species",
        "73.0% 73.0% PC2 yes 0.9140",
        "22.9% 95.8% PC3 0.1468",
        "1 component stands out from noise",
        "Kaiser's rule would keep 1. It takes 2 to keep 80% of the variance, 2 for 90% and",
        "sepal_width -0.46 0.88 99%",
        "species 93% 17%",
    ]:
        assert expected in text


@pytest.mark.parametrize(
    ("shape", "options"),
    [((12, 60_000), {}), ((300, 200), {"components": "all"}), ((300, 30), {"components": 12})],
)
def test_the_summary_fits_two_screens(shape, options):
    lines = str(analyze(np.random.default_rng(0).normal(size=shape), **options)).splitlines()
    assert len(lines) <= 66
    assert max(map(len, lines)) <= 88


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([0, 1, 3] * 50, "taken as repeated rows, so n = 200. Weight 0 leaves out 50 rows."),
        ([0.5, 1.5] * 75, "relative, so n = 120.0, Kish's effective size."),
        ([0.5] * 150, "all equal, so n = 150."),
    ],
)
def test_it_says_how_weights_were_taken(weights, expected):
    frame = pl.read_csv(IRIS).with_columns(w=pl.Series(weights))
    assert expected in words(analyze(frame, weights="w"))


def test_it_names_constant_columns_gaps_and_components_that_are_too_close():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    frame = pl.DataFrame({"x": np.cos(angles), "y": np.sin(angles)}).with_columns(flat=0.1)
    text = words(analyze(frame))
    assert "Constant flat (1 column with no variance" in text
    assert "could mix them: PC1 and PC2." in text

    frame = pl.concat(
        [
            frame,
            pl.DataFrame({"x": [None, 0.3, None]}),
        ],
        how="diagonal",
    )
    text = words(analyze(frame))
    assert "8 cells (6.2%), in y (3), flat (3), x (2)." in text
    assert "in 1 row. Left out, with no measurement at all: 2 of 43 rows." in text
    assert "Left out, for gaps: 3 of 43 rows." in words(analyze(frame, missing="drop"))


def test_a_singular_matrix_has_no_kmo():
    frame = pl.read_csv(IRIS).with_columns(sum=pl.col("sepal_length") + pl.col("petal_width"))
    assert "KMO and Bartlett's test are undefined" in words(analyze(frame, details=True))


def test_names_are_text_in_a_notebook():
    names = ["<script>x</script>", "<b>", "a&b", "cost_$ per_$", "<i>"]
    frame = pl.read_csv(IRIS, new_columns=names)
    html = analyze(frame, details=True, outliers=True, classify="<i>")._repr_html_()
    assert "&lt;script&gt;x&lt;/script&gt;" in html
    ours = {"div", "p", "strong", "h4", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"</?(\w+)", html)) == ours


def test_wide_characters_keep_a_grid_in_line():
    grid = Grid(["", "PC1"], [["体重", "0.5"], ["mass", "-0.25"], ["e\u0301tat", "1"]])
    assert to_text("", [Section("", [grid])]).splitlines()[-3:] == [
        "    体重    0.5",
        "    mass  -0.25",
        "    e\u0301tat      1",
    ]


@given(st.text(st.characters(categories=["Cc", "Zl", "Zp", "L", "P"])))
def test_only_what_a_terminal_would_obey_is_spelled_out(text):
    assert printable(text).isprintable()
    assert (printable(text) == text) == text.isprintable()


@given(st.floats(-1e300, 1e300).filter(lambda value: abs(value) > 1e-300))
def test_numbers_keep_their_digits_at_any_size(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.01e-4, abs=0)
    assert len(number(value)) <= 14


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [0, 1e-5, 0.5, 0.99999, 1]
    assert list(map(percent, shares)) == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]


def test_long_names_stay_whole_and_follow_their_numbers():
    topics = ["FOOD", "TEA", "STAFF", "ROOM"]
    names = [
        f"How satisfied are you with the {t} at the branch that you visit most?" for t in topics
    ]
    text = str(analyze(pl.read_csv(IRIS, new_columns=[*names, "species"])))
    assert f"-0.46  0.88            99%  {names[1]}" in text


def test_a_contrast_among_many_columns_shows_both_its_ends():
    random = np.random.default_rng(0)
    slopes = np.r_[np.full(10, 3.0), np.zeros(29), -2]
    values = np.outer(random.normal(size=500), slopes) + 0.1 * random.normal(size=(500, 40))
    assert "V40 (-" in words(analyze(values, components=1, standardize=False))


def test_a_column_that_dominates_through_its_units_is_named():
    frame = pl.read_csv(IRIS).with_columns(pl.col("sepal_width") * 1000)
    assert "sepal_width alone has >99.9% of the variance" in words(
        analyze(frame, standardize=False)
    )
    assert "alone" not in words(analyze(frame))


def test_contributions_of_20_000_columns_keep_their_digits():
    result = analyze(np.random.default_rng(0).normal(size=(12, 20_000)))
    (grid,) = (s.parts[1] for s in result.sections() if s.title == "Contributions")
    name, cell, _ = grid.rows[0]
    expected = result.contributions["PC1"][result.columns.index(name)]
    assert float(cell.removesuffix("%")) / 100 == pytest.approx(expected, rel=0.01)
