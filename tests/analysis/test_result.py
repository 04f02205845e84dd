import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from eigenlens import InputError, analyze
from eigenlens.datasets import IRIS

TABLES = [
    *("eigenvalues", "spectrum", "components", "loadings", "correlations", "cos2", "contributions"),
    *(
        "communalities",
        "rotated_variances",
        "share_intervals",
        "loading_intervals",
        "supplementary",
    ),
    *("groups", "scores", "outliers", "t2_contributions", "q_contributions", "row_cos2"),
    "row_contributions",
]


def numbers(table):
    return table.select(r"^PC\d+$").to_numpy()


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_tables_come_back_in_the_callers_library(convert):
    frame = convert(pl.read_csv(IRIS))
    result = analyze(frame, rotate="varimax", bootstrap=20)
    for name in TABLES:
        assert type(getattr(result, name)) is type(frame), name


def test_pandas_tables_are_indexed_by_their_names():
    frame = pd.read_csv(IRIS).set_axis([f"flower {i}" for i in range(150)])
    before, result = frame.copy(), analyze(frame)
    assert result.loadings.loc["petal_length", "PC1"] == pytest.approx(0.991555, abs=1e-6)
    assert result.eigenvalues.loc["PC2", "cumulative"] == pytest.approx(0.958132, abs=1e-6)
    pd.testing.assert_index_equal(result.scores.index, frame.index)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("rotate", [None, "varimax", "promax"])
def test_the_tables_describe_the_scores_as_they_are_given(rotate):
    frame = pl.read_csv(IRIS)
    result = analyze(frame, components=3, standardize=False, rotate=rotate)
    scores, values = numbers(result.scores), frame.drop("species").to_numpy()
    assert_allclose(numbers(result.correlations), np.corrcoef(values.T, scores.T)[:4, 4:])
    assert_allclose(numbers(result.contributions).sum(axis=0), 1)
    assert_allclose(numbers(result.row_contributions), scores**2 / np.sum(scores**2, axis=0))
    means = scores.reshape(3, 50, 3).mean(axis=1)
    assert_allclose(result.groups["mean"], means.ravel())
    assert_allclose(numbers(result.supplementary)[0], means.var(axis=0) / scores.var(axis=0))


def test_results_do_not_depend_on_where_blocks_are_cut(monkeypatch):
    from eigenlens.tables import Batch, Table

    frame = pl.read_csv(IRIS).with_columns(
        id=pl.int_range(150).cast(str) + "x", w=pl.int_range(150) % 3
    )
    options = {"id": "id", "weights": "w", "classify": "species", "label": "species"}
    options |= {"outliers": True, "supplementary": "sepal_width"}
    whole, batches = analyze(frame, **options), Table.batches

    def in_sevens(*given):
        for batch in batches(*given):
            for rows in (slice(at, at + 7) for at in range(0, len(batch.values), 7)):
                yield Batch(batch.values[rows], batch.weights[rows], batch.extras[rows])

    monkeypatch.setattr(Table, "batches", in_sevens)
    assert analyze(frame, **options).summary(details=True) == whole.summary(details=True)


def test_a_numeric_label_is_a_quantity_if_it_has_many_values(tmp_path):
    frame = pl.read_csv(IRIS).with_columns(grade=pl.int_range(150) // 50 * 1.0)
    frame.write_csv(tmp_path / "d.csv", separator=";", decimal_comma=True)
    for data in frame, tmp_path / "d.csv":
        result = analyze(data, label="petal_width", exclude="grade")
        expected = np.corrcoef(frame["petal_width"], result.scores["PC1"])[0, 1]
        assert result.supplementary.row(0)[1:3] == ("correlation", pytest.approx(expected))
        assert analyze(data, label="grade").groups["group"].n_unique() == 3


@pytest.mark.parametrize(("separator", "marks"), [(",", ","), (";", "."), ("\t", " ")])
def test_a_numeric_label_may_have_thousands_marks(separator, marks, tmp_path):
    frame = pl.read_csv(IRIS)
    prices = (frame["petal_length"] * 400).cast(int)
    typed = [f"{price:,}".replace(",", marks) for price in prices]
    frame = frame.with_columns(price=pl.Series(typed))
    frame.write_csv(tmp_path / "d.csv", separator=separator, decimal_comma=separator == ";")
    result = analyze(tmp_path / "d.csv", label="price")
    expected = np.corrcoef(prices, result.scores["PC1"])[0, 1]
    assert result.supplementary.row(0)[1:3] == ("correlation", pytest.approx(expected))
    assert result.scores["price"].to_list() == typed


def test_a_column_of_identifiers_is_not_tallied_as_groups():
    values = np.random.default_rng(0).normal(size=(1500, 3))
    frame = pl.DataFrame(values).with_columns(name=pl.int_range(1500).cast(str) + "x")
    assert "more than 1,000 groups: name" in str(analyze(frame, label="name"))


def test_data_that_has_changed_gives_no_scores():
    values = np.random.default_rng(0).normal(size=(200_000, 10))
    result = analyze(values)
    values[123_456, 7] += 1e-9
    with pytest.raises(InputError, match="has changed"):
        _ = result.scores


def test_plots_and_the_report_need_no_option_and_leave_the_summary_alone(tmp_path):
    path = tmp_path / "iris.csv"
    path.write_bytes(IRIS.read_bytes())
    result, ax = analyze(path), Figure().subplots()
    before = str(result)
    assert result.plot.biplot(ax=ax) is ax
    assert "73.0%" in ax.get_xlabel()
    result.report(tmp_path / "r.html")
    assert "virginica" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert str(result) == before
    with pytest.raises(InputError, match="overwrite the input"):
        result.report(path)


@pytest.mark.parametrize(
    ("name", "option"), [("share_intervals", "bootstrap"), ("rotated_variances", "rotate")]
)
def test_a_table_that_needs_an_option_names_it(name, option):
    with pytest.raises(InputError, match=option):
        getattr(analyze(IRIS), name)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.eye(3) * 1j, {}, "(?i)complex"),
        (np.ma.masked_equal(np.eye(3), 0), {}, "(?i)masked"),
        (np.array([[1, 2], [np.inf, 1], [3, 5]]), {}, "(?i)inf"),
        (np.array([[1, 2], [np.nan, 1], [3, 5]]), {"missing": "error"}, "V1"),
        (np.eye(3), {"standardize": "no"}, "True or False"),
        (np.eye(3), {"label": np.arange(3)}, "name"),
        (np.eye(3), {"weights": [1, 2, 3]}, "name"),
        (np.eye(3), {"scores": True}, "path"),
        (np.eye(3), {"scheduler": "tcp://127.0.0.1:1"}, "needs files"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        analyze(data, **options)


@pytest.mark.parametrize("name", ["k", "n_components"])
def test_an_option_under_another_name_is_pointed_out(name):
    with pytest.raises(TypeError, match="Did you mean 'components'"):
        analyze(IRIS, **{name: 2})


@pytest.mark.parametrize("label", ["species", "petal_width"])
def test_a_label_typed_as_na_is_a_gap_but_is_written_as_typed(tmp_path, label):
    gappy = pl.read_csv(IRIS).with_columns(pl.when(pl.int_range(150) % 9 > 0).then(label))
    gappy.write_csv(tmp_path / "d.csv", null_value="NA")
    result, expected = analyze(tmp_path / "d.csv", label=label), analyze(gappy, label=label)
    assert_allclose(numbers(result.supplementary), numbers(expected.supplementary))
    assert result.groups.height == expected.groups.height
    assert result.scores[label][0] == "NA"
