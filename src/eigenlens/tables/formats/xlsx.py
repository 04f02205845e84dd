"""What fastexcel does not tell of an xlsx file: its size, and formulas that have no result."""

import fnmatch
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from eigenlens.memory import fits_in_memory, require_memory

# The peak on a sheet of a million numbers.
_BYTES_PER_CELL = 170
_BOOK = "xl/workbook.xml"
# A link is text, whatever it would show.
_FORMULA = re.compile(
    rb'<c r="(?P<column>[A-Z]+)(?P<row>\d+)"(?P<kind>[^>]*)><f\b[^>]*>(?!HYPERLINK)'
    rb"(?:[^<]*</f>)?(?:<v[^>]*>(?P<result>[^<]*))?"
)


def check_size(path: Path, name: str) -> None:
    """Refuse a sheet too large to hold, if only for one far cell: fastexcel would abort."""
    if not zipfile.is_zipfile(path):
        return
    remedy = "Delete the cells far outside the table, or save the table as .csv."
    with zipfile.ZipFile(path) as book:
        require_memory(sum(item.file_size for item in book.infolist()), f"Reading {name}", remedy)
        for item in fnmatch.filter(book.namelist(), "xl/worksheets/*.xml"):
            with book.open(item) as sheet:
                declared = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)', sheet.read(4096))
            # The declared size counts cells that are only formatted, so it is no reason to refuse.
            if not fits_in_memory(_bytes_needed(declared)):
                filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', book.read(item))
                require_memory(_bytes_needed(filled), f"Reading {name}", remedy)


def uncalculated_cells(path: Path, position: int) -> list[tuple[int, int]]:
    """Return the row and column, from 0, of each formula in a sheet that has no result.

    Libraries that write workbooks cannot calculate. They store no result, or else 0 for every
    formula together with a request to calculate on opening.
    """
    try:
        with zipfile.ZipFile(path) as book:
            sheet = book.read(_sheet_item(book, position))
            stale = b'fullCalcOnLoad="1"' in book.read(_BOOK)
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return []  # another kind of workbook
    formulas = list(_FORMULA.finditer(sheet)) if b"</f>" in sheet else []
    if not (stale and all(cell["result"] == b"0" for cell in formulas)):
        formulas = [cell for cell in formulas if not _has_result(cell)]
    return [(int(cell["row"]) - 1, _column_number(cell["column"]) - 1) for cell in formulas]


def _has_result(cell: re.Match[bytes]) -> bool:
    return bool(cell["result"]) or (cell["result"] == b"" and b't="str"' in cell["kind"])


def _sheet_item(book: zipfile.ZipFile, position: int) -> str:
    sheet = ElementTree.fromstring(book.read(_BOOK)).findall(".//{*}sheet")[position]
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _bytes_needed(cells: list[tuple[bytes, bytes]]) -> int:
    """Return the memory for a sheet that reaches cells such as (b"AB", b"12")."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    height = max((int(row) for _, row in cells), default=0)
    return _BYTES_PER_CELL * _column_number(letters) * height


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))))
