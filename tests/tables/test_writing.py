import csv

import numpy as np
import openpyxl
import polars as pl
import pytest

from eigenlens import InputError
from eigenlens.tables import TableWriter, write_table, writing

LABELS = ["=1+1", "+cmd", "-x", "@a", "-5", "007", "http://a.example", "{=A1}", 'a,"b"\nc', None]
FRAME = pl.DataFrame({"=name": LABELS, "^PC.*$": [-1 / 3] * 9 + [np.nan]})


def write_in_blocks(path):
    with TableWriter(path) as writer:
        for block in FRAME.iter_slices(3):
            writer.write(block)
    assert list(path.parent.iterdir()) == [path]
    return path


def test_csv_defuses_formulas_but_not_numbers(tmp_path):
    with write_in_blocks(tmp_path / "t.CSV").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "^PC.*$"]
    assert [row[0] for row in rows] == ["'=1+1", "'+cmd", "'-x", "'@a", *LABELS[4:-1], ""]
    assert [row[1] for row in rows] == [repr(-1 / 3)] * 9 + [""]


def test_parquet_is_verbatim(tmp_path):
    written = pl.read_parquet(write_in_blocks(tmp_path / "t.parquet"))
    assert written.to_dict(as_series=False) == {"=name": LABELS, "^PC.*$": [-1 / 3] * 9 + [None]}


def test_xlsx_has_string_cells(tmp_path):
    texts, numbers = openpyxl.load_workbook(write_in_blocks(tmp_path / "t.xlsx")).active.columns
    assert [cell.value for cell in texts] == ["=name", *LABELS[:-1]]
    assert all(cell.data_type == "s" and cell.hyperlink is None for cell in texts)
    assert numbers[1].value == pytest.approx(-1 / 3, rel=1e-15)


def test_xlsx_keeps_long_ids_and_repeats_itself(tmp_path):
    for name in ("1.xlsx", "2.xlsx"):
        write_table(pl.DataFrame({"id": [2**62 + 1]}), tmp_path / name)
    assert openpyxl.load_workbook(tmp_path / "1.xlsx").active["A2"].value == str(2**62 + 1)
    assert (tmp_path / "1.xlsx").read_bytes() == (tmp_path / "2.xlsx").read_bytes()


def test_what_cannot_be_written_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"\.csv, \.tsv, \.parquet or \.xlsx"):
        write_table(FRAME, tmp_path / "t.json")
    monkeypatch.setattr(writing, "_SHEET_ROWS", 5)
    with pytest.raises(InputError, match="would not fit an Excel sheet"):
        write_table(FRAME, tmp_path / "t.xlsx")
