"""Workbooks, Parquet, arrays, data frames, several files, and tables on their side."""

import json
import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xlsxwriter
import xlwt
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens import InputError
from eigenlens.tables import (
    ReadOptions,
    RoleOptions,
    open_new_data,
    open_table,
    table,
)
from eigenlens.tables.formats import arrays, columnar, typed

X = np.random.default_rng(0).normal(size=(600, 3))
GROUPS = list("uvw") * 200
FRAME = pl.DataFrame(X, schema=["a", "b", "c"]).with_columns(g=pl.Series(GROUPS))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_CELLS", 1)
    monkeypatch.setattr(columnar, "SLICE_CELLS", 1024)
    monkeypatch.setattr(typed, "SURVEY_CELLS", 200)
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 700)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 1, row)
    return path


def values_of(opened):
    return np.vstack([batch.values for batch in opened.batches()])


def test_public_files_give_their_expected_results(shared, read):
    for name, expected in json.loads((shared / "tables/expected.json").read_text()).items():
        options = {
            flag[2:]: value for flag, value in [[*expected["options"], True, 0][:2]] if value
        }
        x = read(shared / "tables" / name, **options).values
        assert len(x) == expected["n_rows"], name
        x = x[~np.isnan(x).any(axis=1)]
        assert len(x) == expected["n_rows_used"], name
        x = x[:, x.std(axis=0) > 0]
        eigenvalues = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), compute_uv=False) ** 2
        wanted = expected["eigenvalues"]
        assert_allclose(eigenvalues[: len(wanted)] / len(x), wanted, rtol=1e-8, atol=1e-8)


def test_the_sheet_with_the_table_is_read_exactly(tmp_path, read):
    x = X[:20].round(12) * [1, 1e-12, 1e9]
    rows = [[f"{i:03d}", date(2024, 1, i + 1), *row] for i, row in enumerate(x.tolist())]
    rows = [["Results"], [], ["code", "when", "a", "b", "c"], *rows, ["Total", None, 1, 2, 3]]
    path = workbook(
        tmp_path / "b.xlsx", Notes=[["Version", 2]], Data=rows, Few=[["p", "q"], [1, 2]]
    )
    result = read(path)
    assert_allclose(result.values, x, rtol=1e-15)
    assert 'sheet "Data"' in result.notes
    assert result.extras["code"][1] == "001"
    assert result.roles.set_aside == {"when": "dates"}
    assert read(path, sheet="few").names == read(path, sheet=3).names == ["p", "q"]
    with pytest.raises(InputError, match=r'no sheet "Nope".\n.*"Notes", "Data"'):
        read(path, sheet="Nope")


@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_other_kinds_of_workbook(kind, tmp_path, read):
    values = np.random.default_rng(0).normal(size=(20, 2))
    rows = [["name", "a", "b"], *([f"r{i}", *row] for i, row in enumerate(values.tolist()))]
    path = tmp_path / f"book.{kind}"
    if kind == "ods":
        pd.DataFrame(rows).to_excel(path, header=False, index=False, engine="odf")
    else:
        book = xlwt.Workbook()
        sheet = book.add_sheet("data")
        for i, j in np.ndindex(len(rows), 3):
            sheet.write(i, j, rows[i][j])
        book.save(path)
    result = read(path)
    assert (result.names, result.roles.id) == (["a", "b"], "name")
    assert_array_equal(result.values, values)


def test_stored_numbers_are_never_taken_for_thousands(tmp_path, read):
    rows = [["a", "b", "c"], [1.234, "1,5", "3.750"], [2.345, "2,25", "950"]]
    result = read(workbook(tmp_path / "b.xlsx", Data=rows))
    assert_array_equal(result.values, [[1.234, 1.5, 3750], [2.345, 2.25, 950]])


def test_a_stray_word_in_a_sheet_is_placed(tmp_path, read):
    rows = [["a", "b"], [1, 2], [3, "twelve"], [5, 7]]
    with pytest.raises(InputError, match='"b" is numeric except for "twelve" on row 4 '):
        read(workbook(tmp_path / "b.xlsx", Data=rows))


WRITERS = {
    "parquet": FRAME.write_parquet,
    "pq": lambda path: FRAME.write_parquet(path, row_group_size=100),
    "arrow": FRAME.write_ipc,
    "csv": FRAME.write_csv,
    "xlsx": FRAME.write_excel,
    "npy": lambda path: np.save(path, X),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_whatever_its_name(kind, tmp_path, read):
    WRITERS[kind](path := tmp_path / f"data.{kind}")
    assert_allclose(read(path.rename(tmp_path / "data[1]*")).values, X, rtol=1e-15)


@pytest.mark.parametrize("kind", ["parquet", "arrow", "xlsx", "npy"])
def test_a_truncated_file_is_refused(kind, tmp_path, read):
    WRITERS[kind](path := tmp_path / f"data.{kind}")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match=f"data.{kind}"):
        read(path)


def test_a_missing_file_and_a_folder_of_nothing(tmp_path, read):
    with pytest.raises(InputError, match=r"nope\.csv does not exist"):
        read(tmp_path / "nope.csv")
    with pytest.raises(InputError, match="no Parquet files"):
        read(tmp_path)


@pytest.mark.usefixtures("any_route")
def test_several_files_are_matched_by_name_and_can_be_pickled(tmp_path):
    paths = [tmp_path / "1.csv", tmp_path / "2.parquet", tmp_path / "3.csv"]
    FRAME[:200].write_csv(paths[0])
    FRAME[200:400].select("g", "c", "b", "a").write_parquet(paths[1])
    FRAME[400:].select("b", "a", "g", "c").write_csv(paths[2], separator=";", decimal_comma=True)
    batches = [b for part in open_table(paths).parts for b in pickle.loads(pickle.dumps(part))()]
    assert_array_equal(np.vstack([batch.values for batch in batches]), X)
    assert pl.concat([batch.extras for batch in batches])["g"].to_list() == GROUPS
    FRAME.drop("b").write_parquet(paths[1])
    with pytest.raises(InputError, match=r'2\.parquet has no column "b"'):
        open_table(paths)


def test_a_partitioned_folder(tmp_path, read):
    FRAME.write_parquet(tmp_path / "data", partition_by="g")
    (tmp_path / "data/_SUCCESS").touch()
    result = read(tmp_path / "data")
    assert_array_equal(result.values, X[np.argsort(GROUPS, kind="stable")])
    assert result.extras["g"].to_list() == sorted(GROUPS)


def test_a_typed_column_that_starts_empty_is_measured(read):
    late = FRAME.with_columns(pl.when(pl.int_range(600) >= 500).then("c").alias("c"))
    assert_array_equal(read(late).values[500:], X[500:])


def test_a_file_is_kept_only_if_it_is_small(tmp_path, monkeypatch):
    FRAME.write_parquet(path := tmp_path / "data.parquet", row_group_size=len(FRAME) // 3)
    for limit, kept in [(10**6, True), (10**3, False)]:
        monkeypatch.setattr(table, "CACHE_BYTES", limit)
        opened, shares = open_table(path), []
        list(opened.batches(shares.append))
        assert opened.in_memory == kept
        assert shares == [1 / 3, 2 / 3, 1]
        assert_array_equal(values_of(opened), X)


@pytest.mark.parametrize("frame", [FRAME, FRAME.to_pandas(), FRAME.to_arrow()], ids=type)
def test_results_return_in_the_library_of_the_frame(frame):
    opened = open_table(frame)
    assert_array_equal(values_of(opened), X)
    assert (opened.roles.label, opened.roles.id) == ("g", None)
    result = opened.to_native(FRAME)
    assert type(result) is type(frame)
    assert pa.table(result).to_pydict() == FRAME.to_dict(as_series=False)


def test_a_meaningful_index_is_the_id(read, tmp_path):
    frame = pd.DataFrame(X, index=np.arange(600)[::-1] * 3)
    frame.rename(columns=str).to_parquet(tmp_path / "saved.parquet")
    for data in (frame, tmp_path / "saved.parquet"):
        result = read(data)
        assert result.names == ["0", "1", "2"]
        assert_array_equal(result.extras[result.roles.id], frame.index)
    assert open_table(frame).to_native(FRAME, index="g").index.tolist() == GROUPS


def test_pandas_types_need_no_pyarrow():
    code = """if True:
        import sys; sys.modules["pyarrow"] = None
        import numpy as np, pandas as pd
        from eigenlens.tables import open_table
        frame = pd.DataFrame({
            "i": pd.array([1, None, 4], dtype="Int64"), "f": np.float16([1, 2, 4]),
            "o": [1.5, "?", 3], "t": pd.to_datetime(["2024-01-01"] * 3).as_unit("s"),
            "z": pd.date_range("2024", periods=3, tz="UTC"), "c": pd.Categorical([1, 2, 1]),
            "b": pd.array([True, None, False]), "s": ["x", None, "y"], "l": [[1], [2], []],
        }, index=pd.Index(list("pqr"), name="who"))
        table = open_table(frame)
        (batch,) = table.batches()
        print(batch.values.tolist(), table.to_native(batch.extras, "who").to_dict())"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    expected = (
        "[[1.0, 1.0, 1.5], [nan, 2.0, nan], [4.0, 4.0, 3.0]] {'c': {'p': '1', 'q': '2', 'r': '1'}}"
    )
    assert output.stdout.strip() == expected, output.stderr


@pytest.mark.parametrize(
    "wrap", [np.asarray, np.asfortranarray, np.ndarray.tolist, scipy.sparse.coo_array]
)
def test_every_column_of_an_array_is_a_measurement(wrap, read):
    x = np.c_[np.arange(600), X]
    assert_array_equal(read(wrap(x)).values, x)
    assert read(wrap(x), id="V1", exclude="V3").extras["V1"][7] == "7"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X * 1j, "complex"),
        (pd.DataFrame(X * 1j), "complex"),
        (np.ma.masked_less(X, 0), "masked"),
        (X[0], r"shape \(3,\)"),
        (np.where(X[5, 1] == X, np.inf, X), '"V2" has an infinite value on row 6 '),
        (FRAME[:0], "no rows"),
        ({"a": 1}, "not a table"),
    ],
)
def test_unusable_data_is_refused(data, message, read):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.usefixtures("any_route")
def test_transposing(read_text):
    rows = [f"g{i},about g{i}," + ",".join(map(str, row)) + ",9\n" for i, row in enumerate(X[:50])]
    content = "gene,note,s1,s2,s3,Total\ngroup,,ill,ill,well,\n" + "".join(rows)
    result = read_text(content, transpose=True)
    assert_array_equal(result.values, X[:50].T)
    assert result.names == [f"g{i}" for i in range(50)]
    assert result.extras.rows() == [("s1", "ill"), ("s2", "ill"), ("s3", "well")]
    assert_array_equal(
        read_text(content, transpose=True, exclude="s2,g0..g9").values, X[10:50, ::2].T
    )


def test_transposed_spectra_are_named_by_wavelength(read):
    result = read(FRAME.select(nm=400 + 2 * pl.int_range(600), a="a", b="b"), transpose=True)
    assert result.names[:2] == ["400", "402"]
    assert_array_equal(result.values, X[:, :2].T)


def test_new_data_is_matched_by_name_or_else_by_position(tmp_path):
    shuffled = FRAME.select("g", C="c", extra=pl.lit("x"), a="a", b="b")
    opened = open_new_data(shuffled, ["a", "b", "c"], id="absent", label="g")
    assert_array_equal(values_of(opened), X)
    assert (opened.roles.id, opened.roles.label) == (None, "g")
    FRAME.write_csv(tmp_path / "bare.csv", include_header=False)
    assert_array_equal(values_of(open_new_data(tmp_path / "bare.csv", ["a", "b", "c"])), X)
    assert_array_equal(values_of(open_new_data(X.T, list("abc"), ReadOptions(transpose=True))), X)
    with pytest.raises(InputError, match='has no column "d"'):
        open_new_data(FRAME, ["a", "d"])
    for names in (["a", "b"], ["V1", "V2"]):
        with pytest.raises(
            InputError, match="3 numeric columns without names, and the model has 2"
        ):
            open_new_data(X, names, exact_width=True)
    assert_array_equal(values_of(open_new_data(X, ["V1", "V2"])), X[:, :2])
    assert 'taken as "a", "b", "c"' in open_new_data(X, list("abc")).notes[0]


@pytest.mark.parametrize("id_", [None, "g"])
def test_rows_return_under_the_callers_own_index(id_):
    frame = FRAME.to_pandas().set_axis(pd.MultiIndex.from_arrays([GROUPS, range(600)]))[::2]
    opened = open_table(frame, roles=RoleOptions(id=id_))
    result = opened.rows_to_native(pl.concat([batch.extras for batch in opened.batches()]))
    pd.testing.assert_frame_equal(result, frame[["g"]])


def test_new_data_on_its_side_gets_a_hint():
    with pytest.raises(InputError, match="--transpose"):
        open_new_data(FRAME, ["u", "v"])


def test_an_arrow_stream(tmp_path, read):
    FRAME.write_ipc_stream(tmp_path / "data")
    assert_array_equal(read(tmp_path / "data").values, X)


def test_a_sample_that_the_table_is_sorted_by_stays_a_sample(read_text):
    values = X[:20][np.argsort(X[:20, 0])]
    content = pl.DataFrame(values, schema=["s1", "s2", "s3"]).write_csv()
    assert_array_equal(read_text(content, transpose=True).values, values.T)


def test_a_far_cell_is_refused_but_far_formatting_is_not(tmp_path, read):
    for content in (None, "x"):
        with xlsxwriter.Workbook(tmp_path / f"{content}.xlsx") as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([["a", "b"], [1, 2], [4, 3]]):
                sheet.write_row(i, 0, row)
            sheet.write("XFD1048576", content, book.add_format({"bold": True}))
    assert read(tmp_path / "None.xlsx").names == ["a", "b"]
    with pytest.raises(InputError, match="far outside the table"):
        read(tmp_path / "x.xlsx")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 90, 4, 11, 60], name="household"),
        pd.MultiIndex.from_product([[5, 9], [1, 4, 2]]),
        pd.period_range("2020-01", periods=6, freq="M"),
    ],
)
def test_an_index_that_pandas_stored_is_not_measured(index, tmp_path, read):
    values = np.random.default_rng(0).normal(size=(6, 2))
    frame = pd.DataFrame(values, index, ["a", "b"])
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_feather(tmp_path / "d.feather")
    table = pa.table(frame)
    with pa.ipc.new_stream(tmp_path / "d.arrows", table.schema) as stream:
        stream.write(table)
    for name in ("d.parquet", "d.feather", "d.arrows"):
        assert_array_equal(read(tmp_path / name).values, values)


def test_a_column_of_a_special_type_is_set_aside(tmp_path, read):
    frame = pd.DataFrame({"a": [1.5, 2, 7], "b": [3, 1.5, 2]})
    frame.assign(band=pd.cut(frame["a"], 2).tolist()).to_parquet(tmp_path / "d.parquet")
    assert read(tmp_path / "d.parquet").roles.set_aside == {"band": "special type"}
    with pytest.raises(InputError, match='"band" has a type that cannot name'):
        read(tmp_path / "d.parquet", label="band")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_empty_part_among_others_is_skipped(kind, tmp_path, read):
    frame = pl.DataFrame({"a": [1.5, 2.0, 7.0], "b": [3.0, 1.5, 2.0]})
    paths = [tmp_path / f"part-{i}.{kind}" for i in range(3)]
    for path, rows in zip(paths, [frame[:0], frame, frame[:0]], strict=True):
        getattr(rows, f"write_{kind}")(path)
    result = read(paths)
    assert_array_equal(result.values, frame.to_numpy())
    assert f"part-2.{kind}" in result.notes
    with pytest.raises(InputError, match=r"no (data )?rows"):
        read(paths[::2])
