"""Workbooks whose formulas were written by a library, and never calculated."""

from zipfile import ZipFile

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from eigenlens import InputError

X = np.random.default_rng(0).integers(1, 900, (20, 2)) / 8


def with_openpyxl(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["=1+1", "another sheet"])
    sheet = book.create_sheet("R&D")
    sheet.append([])
    for row in rows:
        sheet.append([None, None, *row])
    book.save(path)


def with_xlsxwriter(path, rows):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_row(0, 0, ["=1+1", "another sheet"])
        sheet = book.add_worksheet("R&D")
        for i, row in enumerate(rows):
            sheet.write_row(i + 1, 2, row)


@pytest.fixture(params=[with_openpyxl, with_xlsxwriter])
def save(request, tmp_path):
    def save(rows):
        request.param(tmp_path / "b.xlsx", rows)
        return tmp_path / "b.xlsx"

    return save


@pytest.mark.parametrize("n_typed", [0, 15])
def test_a_formula_is_neither_a_gap_nor_zero(n_typed, save, read):
    rows = [[a, a / b if i < n_typed else "=C3/E3", b] for i, (a, b) in enumerate(X.tolist())]
    path = save([["a", "ratio", "b"], *rows])
    with pytest.raises(InputError, match=f'"ratio" has a formula on row {n_typed + 3} of b.xlsx'):
        read(path)
    assert_array_equal(read(path, exclude="ratio").values, X)


def test_formulas_outside_the_data_do_no_harm(save, read):
    rows = [[f"s{i}", *row] for i, row in enumerate(X.tolist())]
    rows = [["Made on", "=TODAY()"], [], ["name", "a", "b"], *rows]
    assert_array_equal(read(save([*rows, ["Total", "=SUM(D:D)", "=SUM(E:E)"]])).values, X)


def test_links_are_not_refused(save, read):
    rows = [[*row, '=HYPERLINK("notes.txt", "notes")'] for row in X.tolist()]
    assert_array_equal(read(save([["a", "b", "link"], *rows])).values[:, :2], X)


def test_a_row_of_uncalculated_totals_is_no_sample(tmp_path, read):
    pl.DataFrame(X, schema=["a", "b"]).write_excel(tmp_path / "b.xlsx", column_totals=True)
    with pytest.raises(InputError, match="a formula on row 22"):
        read(tmp_path / "b.xlsx")


def test_results_as_excel_saves_them_are_read(tmp_path, read):
    cells = [
        '><f t="shared" ref="B2:B3" si="0">A2-A2</f><v>0</v>',
        '><f t="shared" si="0"/><v>2.5</v>',
        ' t="str"><f>""</f><v></v>',
        ' t="e"><f>1/0</f><v>#DIV/0!</v>',
    ]
    pl.DataFrame({"a": X[:4, 0], "b": [777] * 4}).write_excel(tmp_path / "plain.xlsx")
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "b.xlsx", "w") as book:
        for item in plain.namelist():
            text = plain.read(item).decode()
            for cell in cells:
                text = text.replace("><v>777</v>", cell, 1)
            book.writestr(item, text)
    assert_array_equal(read(tmp_path / "b.xlsx").values[:, 1], [0, 2.5, np.nan, np.nan])
