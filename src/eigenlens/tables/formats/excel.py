"""Workbooks: choose the sheet that holds the table, and read its cells exactly."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.errors import InputError
from eigenlens.tables.cells.grid import UNCALCULATED, Form, Grid
from eigenlens.tables.formats.xlsx import check_size, uncalculated_cells
from eigenlens.tables.options import ReadOptions
from eigenlens.tables.part import Part, Survey
from eigenlens.tables.sheets.sheet import GridPart, open_sheet
from eigenlens.tables.wording import listed, quoted


def open_workbook(path: Path, name: str, options: ReadOptions) -> tuple[Part, Survey]:
    """Read the chosen sheet, or else the visible one with the most numbers."""
    try:
        check_size(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        titles = book.sheet_names
        if options.sheet is not None:
            titles = [_find_sheet(options.sheet, titles, name)]
        grids = _read_sheets(book, titles)
        if not grids:
            where = name if options.sheet is None else f"sheet {quoted(titles[0])} of {name}"
            raise InputError(f"{where} is empty.\nGive a table with one row for each sample.")
        counts = {title: int(grid.numbers.sum()) for title, grid in grids.items()}
        title = max(counts, key=counts.__getitem__)
        floats = _load(book, title, "float")
        grid = _with_exact_numbers(book, floats, grids[title])
        if cells := uncalculated_cells(path, book.sheet_names.index(title)):
            # fastexcel leaves out the empty columns on the left.
            corner = 0, floats.selected_columns[0].absolute_index
            grid = _with_uncalculated(grid, np.array(cells) - corner)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{name} is not a workbook that can be read: {str(error).splitlines()[0]}.\n"
            "Unpack it, remove its password, or save it again as .xlsx or .csv."
        ) from error
    sheet, body, survey = open_sheet(name, grid, grid.width, True, "", options)
    others = [other for other, count in counts.items() if other != title and count > 3]
    hint = f" {listed(others)} also held numbers: choose with --sheet." if others else ""
    sheet.notes.insert(0, f"Read sheet {quoted(title)} of {name}.{hint}")
    return GridPart(name, sheet.notes, sheet, body), survey


def _find_sheet(wanted: str | int, titles: list[str], name: str) -> str:
    by_number = {str(number): title for number, title in enumerate(titles, start=1)}
    by_title = {title.strip().lower(): title for title in titles} if isinstance(wanted, str) else {}
    if (title := (by_number | by_title).get(str(wanted).strip().lower())) is None:
        raise InputError(
            f"{name} has no sheet {quoted(wanted)}.\n"
            f"Give --sheet a number from 1, or one of {listed(titles, most=10)}."
        )
    return title


def _read_sheets(book: fastexcel.ExcelReader, titles: list[str]) -> dict[str, Grid]:
    grids = {}
    for title in titles:
        sheet = _load(book, title, "string")
        if sheet.width and sheet.height and (sheet.visible == "visible" or len(titles) == 1):
            grids[title] = Grid.of(_by_rows(sheet), sheet.width)
    return grids


def _with_exact_numbers(
    book: fastexcel.ExcelReader, floats: fastexcel.ExcelSheet, grid: Grid
) -> Grid:
    """Take the numbers from `floats`: as text, fastexcel rounds them to 9 decimals."""
    exact = _by_rows(floats).to_numpy().reshape(grid.value.shape)
    stored = ~np.isnan(exact) & grid.numbers
    if np.isin(grid.form, [Form.COMMA, Form.COMMA_GROUPED, Form.EITHER_COMMA]).any():
        # Beside decimal commas, the text 1.234 is not the number 1.234. Only numbers have a truth.
        stored &= (
            _by_rows(_load(book, floats.name, "boolean"))
            .is_not_null()
            .to_numpy()
            .reshape(stored.shape)
        )
    return replace(
        grid,
        value=np.where(stored, exact, grid.value),
        form=np.where(stored, np.int8(Form.WHOLE), grid.form),
    )


def _with_uncalculated(grid: Grid, cells: NDArray[np.intp]) -> Grid:
    """Make formulas unusable numbers, so that they are refused only where they are measured."""
    inside = ((cells >= 0) & (cells < grid.value.shape)).all(axis=1)
    at = np.ravel_multi_index(tuple(cells[inside].T), grid.value.shape)
    value, form = grid.value.copy(), grid.form.copy()
    value.flat[at], form.flat[at] = np.inf, Form.WHOLE
    return replace(grid, text=grid.text.clone().scatter(at, UNCALCULATED), value=value, form=form)


def _load(
    book: fastexcel.ExcelReader, title: str, dtype: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)


def _by_rows(sheet: fastexcel.ExcelSheet) -> pl.Series:
    order = np.arange(sheet.width * sheet.height).reshape(sheet.width, -1).T.ravel()
    return pl.concat(sheet.to_polars().get_columns()).gather(order)
