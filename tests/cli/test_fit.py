import inspect
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenlens
from eigenlens.cli.commands import app
from eigenlens.tables import Table

TABLES = [
    *("iris.data", "winequality-red.csv", "auto-mpg.data", "penguins.csv", "temp_tunisie.csv"),
    *("ozone.txt", "worldbank_fertility.csv", "gene_counts.csv", "ENB2012_data.xlsx"),
]


def test_iris_gives_the_published_figures(cli):
    result = cli("fit", "iris.csv", "-k", "all", "--json").json
    assert (result["n_rows"], result["n_rows_used"], result["n_components"]) == (150, 150, 4)
    assert result["columns"] == ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    shares = [0.72962445, 0.22850762, 0.03668922, 0.00517871]
    assert_allclose(result["explained_variance_ratio"], shares, atol=5e-9)
    assert result["eigenvalues"][0] == pytest.approx(2.9185, abs=5e-5)
    assert_allclose(result["components"][0], [0.5211, -0.2693, 0.5804, 0.5649], atol=5e-5)


@pytest.mark.parametrize(
    ("choice", "count"),
    [("auto", 2), ("parallel", 1), ("kaiser", 1), ("1", 1), ("1.0", 4), ("0.96", 3), ("90%", 2)],
)
def test_components_are_chosen_as_typed(cli, choice, count):
    result = cli("fit", "iris.csv", "-k", choice, "--json").json
    assert (
        result["n_components"] == len(result["eigenvalues"]) == len(result["components"]) == count
    )
    assert result["explained_variance_ratio"][0] == pytest.approx(0.72962445)


@pytest.mark.parametrize("name", TABLES)
def test_files_as_people_saved_them(cli, shared, name):
    expected = json.loads((shared / "tables/expected.json").read_text())[name]
    command = ["fit", shared / "tables" / name, *expected["options"]]
    result = cli(*command, "--missing", "drop", "-k", "all", "--json").json
    assert (result["n_rows"], result["n_rows_used"]) == (
        expected["n_rows"],
        expected["n_rows_used"],
    )
    leading = expected["eigenvalues"]
    assert_allclose(result["eigenvalues"][: len(leading)], leading, rtol=1e-8, atol=1e-8)
    status, summary, _ = cli(*command)
    assert status == 0
    assert len(summary.splitlines()) <= 60


def test_the_flags_are_the_keywords_of_analyze():
    flags = {p.name: p.default for p in app.commands["fit"].params}
    del flags["as_json"], flags["data"]
    _, *keywords = inspect.signature(eigenlens.analyze).parameters.values()
    assert {k.name: str(k.default) for k in keywords} == {n: str(d) for n, d in flags.items()}


def test_the_summary_is_that_of_analyze(cli):
    assert cli("fit", "iris.csv") == (0, f"{eigenlens.analyze('iris.csv')}\n", "")


def test_a_scores_file_has_a_row_for_each_data_row(cli):
    Path("d.csv").write_text(
        "id,a,b,c,kind\n007,1,2,3,x\n008,2,,1,y\n009,,,,x\n010,4,1,5,y\n011,3,7,2,x\n012,9,4,4,y\n"
    )
    command = ["fit", "d.csv", "-k", 1, "--outliers", "--scores", "s.csv", "--json"]
    for missing, unscored in [("impute", [2]), ("drop", [1, 2])]:
        result = cli(*command, "--missing", missing).json
        scores = pl.read_csv("s.csv", infer_schema=False)
        assert scores.columns == ["id", "kind", "PC1", "t2", "q", "outlier"]
        assert scores["id"].to_list() == ["007", "008", "009", "010", "011", "012"]
        for name in scores.columns[2:]:
            assert scores[name].is_null().arg_true().to_list() == unscored
        assert (result["n_rows"], result["n_rows_used"]) == (6, 6 - len(unscored))
        assert result["missing"]["cells"] == {"b": 2, "a": 1, "c": 1}
        assert result["limits"].keys() >= {"t2", "q"}


@pytest.mark.parametrize(
    ("suffix", "read"),
    [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("xlsx", pl.read_excel)],
)
def test_tables_are_written_by_extension(cli, suffix, read):
    assert (
        cli("fit", "iris.csv", "--scores", f"s.{suffix}", "--loadings", f"l.{suffix}").status == 0
    )
    scores, loadings = read(f"s.{suffix}"), read(f"l.{suffix}")
    values = pl.read_csv("iris.csv").drop("species")
    assert loadings["variable"].to_list() == values.columns
    correlations = np.corrcoef(values.to_numpy().T, scores.drop("species").to_numpy().T)[:4, 4:]
    assert_allclose(loadings.drop("variable").to_numpy(), correlations, atol=1e-12)


def test_a_label_keeps_its_column_when_a_result_has_its_name(cli):
    pl.read_csv("iris.csv").rename({"species": "outlier"}).write_csv("d.csv")
    cli("fit", "d.csv", "--outliers", "--scores", "s.csv")
    scores = pl.read_csv("s.csv")
    assert scores["outlier_input"][0] == "setosa"
    assert scores["outlier"].dtype == pl.Boolean


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b\n1,2\n3,NaN\n5,1\n", ["--missing", "error"], '"b"'),
        ("a,b\n1,2\n3,inf\n5,1\n", [], "inf"),
        ("a,b\n1,2\n", [], "one row"),
        ("a,b\n", [], "no data rows"),
        ("a,b\nx,y\nz,w\nu,v\n", [], "num"),
        ("a,b\n5,2\n5,2\n5,2\n", [], "constant"),
        ("a,b\n4,2\n3,\n,1\n", ["--missing", "drop"], "--missing impute"),
        ("a,b\n4,2\n3,5\n7,1\n", ["-k", "3"], "at most 2"),
        ("a,b\n4,2\n3,5\n7,1\n", ["--label", "c"], '"c"'),
        ("a,b,c\n4,2,x\n3,5,x\n7,1,x\n", ["--classify", "c"], "fewer than 2 classes"),
        ("a,b,w\n4,2,1\n3,5,-1\n7,1,1\n", ["--weights", "w"], "negative"),
    ],
)
def test_bad_data_is_refused_with_its_cause(refused, text, options, cause):
    Path("d.csv").write_text(text)
    assert cause in refused("fit", "d.csv", *options, "--scores", "s.csv", "--plots", "new/plots")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["absent.csv"], "absent.csv"),
        (["-k", "0"], "at least 1"),
        (["-k", "1.5"], "share of the variance"),
        (["-k", "some"], "kaiser"),
        (["--ddof", "-1"], "--ddof"),
        (["--ddof", "150"], "ddof"),
        (["--level", "95"], "between 0 and 1"),
        (["--bootstrap", "3"], "resamples"),
        (["--missing", "mean"], "impute, drop or error"),
        (["--rotate", "oblimin"], "varimax or promax"),
        (["--plots", "p", "--plot-format", "gif"], "png, svg or pdf"),
        (["--scores", "s.doc"], ".csv"),
        (["--scores", ""], "give a path"),
        (["--scores", "iris.csv"], "overwrite the input"),
        (["--model", "./iris.csv"], "overwrite the input"),
        (["--report", "iris.csv"], "overwrite the input"),
        (["--scores", "s.csv", "--loadings", "s.csv"], "two outputs"),
        (["--scores", "s.csv", "--model", "absent/m.npz"], "does not exist"),
        (["--scoers", "s.csv"], "--scores"),
        (["--label"], "--label"),
    ],
)
def test_bad_options_are_refused_with_their_cause(refused, options, cause):
    assert cause in refused("fit", "iris.csv", *options)


def test_a_forgotten_name_costs_no_table(refused):
    Path("a.csv").write_text("x,y\n1,2\n")
    assert "overwrite the table a.csv" in refused("fit", "--report", "a.csv", "iris.csv")
    assert "eigenlens fit iris.csv" in refused("iris.csv")


def test_noise_has_no_components_and_the_summary_says_so(cli, refused):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(300, 8)))
    assert "No component stands out from noise" in cli("fit", "noise.npy").out
    assert cli("fit", "noise.npy", "--json").json["n_components"] == 2
    assert cli("fit", "noise.npy", "-k", "parallel", "--json").json["eigenvalues"] == []
    assert "no component is kept" in cli("fit", "noise.npy", "-k", "parallel", "--details").out
    assert "-k 2" in refused("fit", "noise.npy", "-k", "parallel", "--scores", "s.csv")


def test_names_reach_the_terminal_as_text(cli, refused):
    names = ["[bold]a[/bold]", "\x1b[2Jb", "c\u202e", "größe\x9b", "kind\x07"]
    pl.read_csv("iris.csv", new_columns=names).write_parquet("d.parquet")
    out = cli("fit", "d.parquet", "--details", "--outliers", "--classify", names[4]).out
    err = refused("fit", "d.parquet", "--label", "\x1b[2Jc")
    for shown in ["[bold]a[/bold]", r"\x1b[2Jb", r"c\u202e", r"größe\x9b", r"kind\x07"]:
        assert shown in out
    assert (out + err).replace("\n", "").isprintable()
    assert cli("fit", "d.parquet", "--json").json["columns"] == names[:4]


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ([], 1),
        (["--json", "--rotate", "varimax", "--missing", "drop", "--model", "m.npz"], 1),
        (["--scores", "s.csv", "--outliers", "--classify", "kind", "--report", "r.html"], 2),
    ],
)
def test_a_large_file_is_read_no_more_than_it_must_be(cli, monkeypatch, options, passes):
    values = np.random.default_rng(0).normal(size=(30_000, 4)).cumsum(axis=1)
    pl.DataFrame(values).with_columns(kind=pl.Series(["x", "y"] * 15_000)).write_parquet(
        "d.parquet"
    )
    calls, batches = [], Table.batches
    monkeypatch.setattr(Table, "in_memory", False)
    monkeypatch.setattr(Table, "batches", lambda *given: calls.append(1) or batches(*given))
    assert cli("fit", "d.parquet", *options).status == 0
    assert len(calls) == passes


def test_plots_and_the_report_are_written(cli):
    command = ["fit", "iris.csv", "--classify", "species", "--plots", "p", "--plot-format", "svg"]
    assert cli(*command, "--report", "p/r.html").err == "Wrote p, p/r.html.\n"
    assert "petal_length" in Path("p/r.html").read_text(encoding="utf-8")
    assert {"scree", "scores", "classes"} <= {path.stem for path in Path("p").glob("*.svg")}


def test_the_demo_writes_the_data_the_pictures_and_the_report(cli, refused):
    status, out, _ = cli("demo")
    folder = Path("eigenlens-demo")
    assert status == 0
    assert "95.8%" in out
    assert (folder / "iris.csv").read_bytes() == Path("iris.csv").read_bytes()
    assert "Fisher" in (folder / "CREDIT.txt").read_text()
    assert "setosa" in (folder / "report.html").read_text(encoding="utf-8")
    for name in ["scatter", "heatmap", "scree", "scores", "loadings"]:
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    (folder / "iris.csv").write_text("my own edits")
    assert "would overwrite" in refused("demo")


def test_help_and_version(cli):
    assert "transform" in cli().out
    assert "varimax" in cli("fit", "--help").out
    assert cli("--version").out == f"eigenlens {eigenlens.__version__}\n"
