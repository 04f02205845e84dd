import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal


@pytest.fixture
def iris(cli):
    cli("fit", "iris.csv", "--classify", "species", "--model", "m.npz", "--scores", "fit.csv")
    return pl.read_csv("iris.csv")


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_new_rows_are_matched_by_name_and_centred_on_the_training_mean(cli, iris):
    iris.tail(7).select(*reversed(iris.columns), spare=pl.lit(3.5)).write_csv("new.csv")
    scores = table(cli("transform", "m.npz", "new.csv"))
    assert_frame_equal(scores.drop("predicted"), pl.read_csv("fit.csv").tail(7))


def test_a_single_row_needs_no_label(cli, iris):
    iris.head(1).drop("species").write_csv("new.csv")
    assert cli("transform", "m.npz", "new.csv", "-o", "s.parquet").status == 0
    scores = pl.read_parquet("s.parquet")
    assert scores.columns == ["PC1", "PC2", "predicted"]
    assert scores.row(0) == (pytest.approx(-2.257141176), pytest.approx(0.478423832), "setosa")


def test_predictions_are_as_accurate_as_the_fit_said(cli, iris):
    said = cli("fit", "iris.csv", "--classify", "species", "--json").json["classification"]
    scores = table(cli("transform", "m.npz", "iris.csv"))
    assert (scores["predicted"] == iris["species"]).mean() == said["accuracy"]["training"] > 0.9
    by_formula = iris.drop("species").to_numpy() @ said["coefficients"] + said["intercept"]
    np.testing.assert_allclose(by_formula, scores["PC1"], atol=1e-12)


def test_monitoring_flags_a_spike_and_blames_its_column(cli):
    random = np.random.default_rng(1)
    rows = random.normal(size=(6000, 2)) @ random.normal(size=(2, 9))
    rows += 0.3 * random.normal(size=rows.shape)
    rows[2100, 6] += 5
    frame = pl.DataFrame(rows, schema=list("abcdefghj"))
    frame.head(2000).write_csv("old.csv")
    frame.tail(4000).write_csv("new.csv")
    for level, low, high in [(0.95, 0.035, 0.065), (0.99, 0.004, 0.018)]:
        cli("fit", "old.csv", "--level", level, "--model", "m.npz")
        outcome = cli("transform", "m.npz", "new.csv", "--outliers")
        assert low < table(outcome)["outlier"].mean() < high
        assert outcome.err.split("most to blame")[1].splitlines()[1].split()[:2] == ["101", "g"]


def test_gaps_are_treated_as_in_the_fit_unless_told_otherwise(cli, refused, iris):
    Path("new.csv").write_text(f"{','.join(iris.columns[:4])}\n5.1,3.5,,0.2\n5.1,3.5,1.4,0.2\n")
    outcome = cli("transform", "m.npz", "new.csv")
    estimated, complete = table(outcome)["PC1"]
    assert estimated == pytest.approx(complete, abs=0.1)
    assert "estimated in 1 row" in outcome.err
    assert "petal_length" in refused(
        "transform", "m.npz", "new.csv", "--missing", "error", "-o", "s.csv"
    )
    cli("fit", "iris.csv", "--missing", "drop", "--model", "m.npz")
    outcome = cli("transform", "m.npz", "new.csv")
    assert table(outcome)["PC1"].to_list() == [None, pytest.approx(complete)]
    assert "1 row without scores" in outcome.err


def test_refusals(refused, iris):
    iris.drop("petal_width").write_csv("short.csv")
    Path("model.csv").write_bytes(Path("m.npz").read_bytes())
    assert "petal_width" in refused("transform", "m.npz", "short.csv")
    assert "not an eigenlens model" in refused("transform", "iris.csv", "m.npz")
    assert "absent.npz" in refused("transform", "absent.npz", "iris.csv")
    assert "impute" in refused("transform", "m.npz", "iris.csv", "--missing", "guess")
    assert "overwrite" in refused("transform", "m.npz", "iris.csv", "-o", "iris.csv")
    assert "overwrite" in refused("transform", "model.csv", "iris.csv", "-o", "model.csv")


@pytest.mark.parametrize("cells", [["1.5", "wide"], ["1.5", "inf"], ["$12", "-"], ["a", "b"]])
@pytest.mark.parametrize("name", ["bad.csv", "bad.parquet"])
def test_a_bad_cell_gets_no_advice_that_only_a_fit_can_take(cells, name, refused, iris):
    rows = iris.head(2).with_columns(petal_width=pl.Series(cells))
    rows.write_csv(name) if name == "bad.csv" else rows.write_parquet(name)
    message = refused("transform", "m.npz", name)
    assert "petal_width" in message
    assert "--" not in message


def test_labels_are_text_in_a_spreadsheet_and_on_a_terminal(cli, iris, monkeypatch):
    iris.head(2).with_columns(species=pl.Series(["=1+1", "\x1b[2J"])).write_csv("new.csv")
    assert table(cli("transform", "m.npz", "new.csv"))["species"].to_list() == ["'=1+1", "\x1b[2J"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert table(cli("transform", "m.npz", "new.csv"))["species"][1] == r"\x1b[2J"


def fitted(cli, lines):
    """Fit a model to some lines of text, and return their scores."""
    Path("old.txt").write_text("\n".join(lines))
    assert cli("fit", "old.txt", "--model", "m.npz", "--scores", "old.csv").status == 0
    return pl.read_csv("old.csv").select("PC1", "PC2")


def rows_of(separator, scale=1):
    values = np.random.default_rng(0).uniform(1, 9, (30, 3)).round(2) * scale
    return [separator.join(f"{x:g}" for x in row) for row in values]


def test_one_new_row_does_not_turn_thousands_into_a_decimal(cli, refused):
    scores = fitted(cli, ["a;b;c", "3450;200;900", *rows_of(";", 1000)])
    Path("new.txt").write_text("a;b;c\n3.450;200;900\n")
    assert "3.45 or 3450" in refused("transform", "m.npz", "new.txt")
    assert_frame_equal(table(cli("transform", "m.npz", "new.txt", "--decimal", ",")), scores[0])


def test_three_decimals_pass_where_the_fit_had_such_numbers(cli):
    scores = fitted(cli, ["a;b;c", "3.45;2;9", *rows_of(";")])
    Path("new.txt").write_text("a;b;c\n3.450;2;9\n")
    assert_frame_equal(table(cli("transform", "m.npz", "new.txt")), scores[0])


@pytest.mark.parametrize("header", ["400.0;400.5;401.0", "400;400.5;401", "400,0;400,50;401,0"])
def test_names_that_are_numbers_head_even_one_row_and_match_by_value(header, cli):
    scores = fitted(cli, ["400.0;400.5;401.0", *rows_of(";")])
    Path("new.txt").write_text(f"{header}\n{rows_of(';')[0]}\n")
    assert_frame_equal(table(cli("transform", "m.npz", "new.txt")), scores[0])


def test_new_rows_without_names_may_bring_an_id(cli):
    scores = fitted(cli, rows_of(","))
    Path("new.txt").write_text("".join(f"S{i},{row}\n" for i, row in enumerate(rows_of(","))))
    new = table(cli("transform", "m.npz", "new.txt"))
    assert new["V1"].to_list() == [f"S{i}" for i in range(30)]
    assert_frame_equal(new.drop("V1"), scores)
