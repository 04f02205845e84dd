"""Read a piece of delimited text with Polars, if that surely gives the careful result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from eigenlens.tables.cells.grid import PADDING, Form, Grid
from eigenlens.tables.part import Flags, Floats, Request, Rows, frame_of
from eigenlens.tables.sheets.sheet import Sheet
from eigenlens.tables.text.dialect import inside_quotes
from eigenlens.tables.text.file import count_byte

# From this many columns on, a piece has so few rows that it is quicker to read as one column.
WIDE = 2000

_UNTIDY = rf'^$|^["{PADDING}]|[{PADDING}]$|\r'
_Parsed = tuple[Floats, list[pl.Series]]


class Piece(NamedTuple):
    """Whole records, and the share of the file that ends with them."""

    data: bytes
    done: float
    quoted: bool  # A search for quotes is a pass over the data, so it is made once.


@dataclass(frozen=True)
class BulkReader:
    """The fast reading. It reports no errors: it declines, and the careful reading finds them."""

    sheet: Sheet
    delimiter: str
    plain: Flags  # the columns whose first numbers Polars can parse
    decimal_comma: bool
    gap: str | None  # the usual spelling of missing
    header: Floats  # the numbers that the row above the data holds

    @classmethod
    def like(cls, body: Grid, sheet: Sheet, delimiter: str) -> Self:
        """Return a reader for rows that are written like those of `body`."""
        commas = np.isin(body.form, [Form.COMMA, Form.EITHER_COMMA]).any(axis=0)
        decimal_comma = delimiter != "," and bool((commas & (sheet.notation.comma == 1)).any())
        text = body.text.str.replace(",", ".", literal=True) if decimal_comma else body.text
        parsed = text.cast(pl.Float64, strict=False).is_not_null().to_numpy()
        plain = (parsed.reshape(body.form.shape) | (body.form <= Form.MISSING)).all(axis=0)
        plain &= (sheet.notation.comma == 1) | (not decimal_comma)
        gaps = body.text.filter((body.form == Form.MISSING).ravel()).mode().sort()
        above = sheet.layout.above[-1:] or [[""] * body.width]
        header = Grid.of(pl.Series(above[0]), body.width).value[0]
        return cls(sheet, delimiter, plain, decimal_comma, gaps[0] if len(gaps) else None, header)

    def read(self, piece: Piece, request: Request) -> Rows | None:
        """Return the requested columns of whole records, or None if anything is unusual."""
        positions = self.sheet.layout.positions
        columns = [positions[name] for name in request.numbers]
        others = [positions[name] for name in request.texts]
        wide = self.sheet.layout.width >= WIDE
        parsed = self._by_cells(piece.data, columns, others) if wide else None
        if (parsed := parsed or self._by_columns(piece, columns, others)) is None:
            return None
        values, cells = parsed
        if not np.isfinite(values).all():
            gaps = np.isnan(values)
            if np.isinf(values).any() or gaps[:, : request.n_required].any():
                return None
            blank = rf'\n[ \t\r"{re.escape(self.delimiter)}]*\n'.encode()
            if gaps.all(axis=1).any() and re.search(blank, b"\n" + piece.data):
                return None
        known = np.flatnonzero(~np.isnan(self.header[columns]))[:8]
        if len(known) and (values[:, known] == self.header[columns][known]).all(axis=1).any():
            return None  # A header of numbers may have come again.
        texts = dict(zip(request.texts, cells, strict=True))
        for name, text in texts.items():
            if text.str.contains(_UNTIDY).any():
                texts[name] = text.str.strip_chars(PADDING).replace("", None)
                if texts[name].str.contains('^"|\r').any():
                    return None  # Polars sees no quote after a space, and keeps a CR within quotes.
        return Rows(values, frame_of(texts, len(values)), piece.done)

    def _by_columns(self, piece: Piece, columns: list[int], others: list[int]) -> _Parsed | None:
        typed = np.zeros_like(self.plain)
        typed[columns], typed[others] = self.plain[columns], False
        cells = self._split(piece, typed)
        if typed.any() and (cells is None or self._has_doubtful_point(piece.data, cells, typed)):
            typed[:] = False  # Perhaps the numbers are only padded, or spelled in a new way.
            cells = self._split(piece, typed)
        if cells is None or (values := self._numbers(cells, columns, typed)) is None:
            return None
        return values, [cells[j] for j in others]

    def _by_cells(self, data: bytes, columns: list[int], others: list[int]) -> _Parsed | None:
        """Read all cells as one column, which spares Polars its cost for each column."""
        layout, delimiter = self.sheet.layout, self.delimiter.encode()
        lines = data.splitlines()
        if (self.sheet.notation.point[columns] != 1).any() or any(
            line.count(delimiter) != layout.width - 1 for line in lines
        ):
            return None
        data = b"\n".join([*lines, b""]).replace(delimiter, b"\n")
        try:
            schema = {"cells": pl.String}
            cells = pl.read_csv(data, has_header=False, schema=schema, separator=self.delimiter)[
                :, 0
            ]
        except pl.exceptions.PolarsError:
            return None
        if len(cells) != len(lines) * layout.width or not self.plain[columns].all():
            return None
        numbers = cells.cast(pl.Float64, strict=False)
        filled = cells.is_not_null() & cells.ne_missing(self.gap)
        words = (filled & numbers.is_null()).to_numpy().reshape(len(lines), -1)
        margins = filled.to_numpy().reshape(words.shape)[:, layout.margins]
        if words[:, columns].any() or margins.any():
            return None
        values = numbers.to_numpy().reshape(words.shape)[:, columns]
        return values, [cells.gather_every(layout.width, offset=j) for j in others]

    def _split(self, piece: Piece, typed: Flags) -> list[pl.Series] | None:
        layout, floats = self.sheet.layout, typed.tolist()
        schema = {
            f"column_{j}": pl.Float64 if floats[j] else pl.String for j in range(layout.width)
        }
        gaps = {name: self.gap for name, is_float in zip(schema, floats) if is_float and self.gap}  # noqa: B905
        try:
            # All columns are read, as Polars does not count the cells of a row otherwise.
            frame = pl.read_csv(
                piece.data,
                has_header=False,
                schema=schema,
                separator=self.delimiter,
                quote_char='"' if piece.quoted else None,
                decimal_comma=self.decimal_comma,
                null_values=gaps or None,
            )
        except pl.exceptions.PolarsError:
            return None
        cells = frame.get_columns()
        # Polars pads a short row with nulls, so only then are the delimiters worth counting.
        if cells[-1].has_nulls() and self._count_delimiters(piece) != len(frame) * (len(cells) - 1):
            return None
        filled = any((cells[j].str.strip_chars() != "").any() for j in layout.margins)
        return None if filled else cells

    def _has_doubtful_point(self, data: bytes, cells: list[pl.Series], typed: Flags) -> bool:
        """Return whether Polars may have taken a thousands point for a decimal point."""
        if (self.sheet.notation.point[typed] == 1).all():
            return False
        texts = (column for column in cells if column.dtype == pl.String)
        in_texts = sum(text.str.count_matches(".", literal=True).sum() for text in texts)
        return b"." in data and count_byte(data, ".") > in_texts

    def _count_delimiters(self, piece: Piece) -> int:
        if not piece.quoted:
            return count_byte(piece.data, self.delimiter)
        chars = np.frombuffer(piece.data, np.uint8)
        return int(np.count_nonzero((chars == ord(self.delimiter)) & ~inside_quotes(chars)))

    def _numbers(self, cells: list[pl.Series], columns: list[int], typed: Flags) -> Floats | None:
        n_rows = len(cells[0])
        if typed[columns].all():
            return _stack([cells[j] for j in columns], n_rows)
        spelled = [j for j in columns if not typed[j]]
        by_rows = np.arange(len(spelled) * n_rows).reshape(-1, n_rows).T.ravel()
        grid = Grid.of(pl.concat([cells[j] for j in spelled]).gather(by_rows), len(spelled))
        numbers, faults = self.sheet.notation[spelled].read(grid, range(len(spelled)))
        values = np.empty((n_rows, len(columns)), order="F")
        values[:, ~typed[columns]] = numbers
        values[:, typed[columns]] = _stack([cells[j] for j in columns if typed[j]], n_rows)
        return None if faults.any() else values


def _stack(columns: Sequence[pl.Series], n_rows: int) -> Floats:
    return pl.DataFrame(columns).to_numpy() if columns else np.empty((n_rows, 0))
