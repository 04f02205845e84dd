"""Delimited text. Polars reads each piece that is plain; any other gets the careful reading."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eigenlens.tables.cells.grid import Grid
from eigenlens.tables.options import ReadOptions
from eigenlens.tables.part import SURVEY_ROWS, Part, Request, Rows, Survey, check_width, read_ahead
from eigenlens.tables.sheets.sheet import GridPart, Sheet, open_sheet
from eigenlens.tables.sheets.subtotals import without_subtotals
from eigenlens.tables.sheets.sums import without_sum_rows
from eigenlens.tables.text.bulk import WIDE, BulkReader, Piece
from eigenlens.tables.text.dialect import Dialect, find_dialect, usual_width
from eigenlens.tables.text.file import (
    MAX_LINE_BYTES,
    TextFile,
    count_byte,
    last_record_end,
    not_text,
)

# The survey starts from this much text, and a file no longer is read in one careful pass.
HEAD_BYTES = 2**18
# Each piece costs a millisecond of its own. Beyond this size, fresh memory costs as much.
PIECE_BYTES = 6 * 2**20
# Totals and footnotes are looked for in this much of the end, and in at least so many lines.
TAIL_BYTES, _TAIL_LINES = 2**14, 6
# Polars spreads one small piece poorly over cores: 4 at once took 5% less time than 2.
# Cells that must be held as text take far more memory, so those pieces are fewer and smaller.
_PLAIN_AHEAD, _TEXT_AHEAD = 4, 2
_LINE_END = re.compile(rb"\r\n|\r|\n|\Z")


def open_delimited(path: Path, name: str, options: ReadOptions) -> tuple[Part, Survey]:
    """Work out how a text file is written from its first lines."""
    file = TextFile.open(path, name, options.encoding)
    head, done = b"", 1.0
    for piece, done in file.pieces(HEAD_BYTES):
        head += piece
        enough = len(head.splitlines()) > SURVEY_ROWS or len(head) > MAX_LINE_BYTES
        if enough and done < 1:
            break
    head = head.removeprefix(codecs.BOM_UTF8)
    if 4 * head.count(0) > len(head):
        raise not_text(name, file.encoding)
    with file.decoding():
        dialect = find_dialect(head.decode(), options.delimiter, name)
    lines, rows = dialect.split(dialect.squeeze(head).decode(), 1, name)
    if rows and rows[0][0].startswith("sep="):
        del lines[0], rows[0]
    width = usual_width(rows)
    check_width(name, width)
    grid = Grid.of_rows(rows, lines, width + 1)
    sheet, body, survey = open_sheet(name, grid, width, done == 1, dialect.delimiter, options)
    if file.encoding not in ("utf-8", "utf-8-sig"):
        sheet.notes.insert(0, f"Read {name} as {file.encoding} text.")
    if survey.complete:
        return GridPart(name, sheet.notes, sheet, body), survey
    bulk = BulkReader.like(body, sheet, dialect.delimiter)
    padded = any(cell.endswith(" ") for cell in rows[-1])
    plain = width < WIDE and not padded and bulk.plain[sheet.numeric].all()
    n_ahead = _PLAIN_AHEAD if plain and not dialect.runs else _TEXT_AHEAD
    # Each column of each piece has a cost of its own, so wide tables take full pieces too.
    size = PIECE_BYTES if n_ahead == _PLAIN_AHEAD or width > 300 else PIECE_BYTES // 2
    return DelimitedPart(name, sheet.notes, sheet, file, dialect, bulk, size, n_ahead), survey


@dataclass
class DelimitedPart:
    """A text file that is read again in pieces on each pass."""

    name: str
    notes: list[str]
    sheet: Sheet
    file: TextFile
    dialect: Dialect
    bulk: BulkReader
    piece_bytes: int
    n_ahead: int

    def read(self, request: Request) -> Iterator[Rows]:
        blocks = without_subtotals(self._blocks, request, self.sheet.captions, self.notes)
        return without_sum_rows(blocks, self.name, self.notes, on_top=bool(self.sheet.captions))

    def _blocks(self, request: Request) -> Iterator[Rows]:
        line, attempt = self.sheet.layout.first_line, partial(self._in_bulk, request)
        for (data, done, _), rows, n_lines in read_ahead(attempt, self._pieces(), self.n_ahead):
            if rows is None:
                with self.file.decoding():
                    lines, cells = self.dialect.split(data.decode(), line, self.name)
                grid = Grid.of_rows(cells, lines, self.sheet.layout.width + 1)
                rows = self.sheet.convert(self.sheet.data_rows(grid, done == 1), request, done)
            yield rows
            line += n_lines

    def _in_bulk(
        self, request: Request, text: tuple[bytes, float]
    ) -> tuple[Piece, Rows | None, int]:
        """Return a piece, its rows if the fast reading takes it, and its number of lines."""
        data = self.dialect.squeeze(text[0])
        piece = Piece(data, text[1], quoted=b'"' in data)
        if piece.done == 1:
            return piece, None, 0
        # Polars knows neither lone CRs nor blank lines. Within quotes they are text, though.
        if data.endswith(b"\n") and (rows := self.bulk.read(piece, request)):
            return piece, rows, count_byte(data, "\n") if piece.quoted else len(rows.values)
        lines, rows = data.splitlines(), None
        if not (piece.quoted and any(line.count(b'"') % 2 for line in lines)):
            tidy = b"\n".join([*filter(None, lines), b""])
            rows = self.bulk.read(piece._replace(data=tidy), request) if tidy != data else None
        return piece, rows, len(lines)

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        """Yield the text below the header. Only its last few lines come with a share of 1."""
        to_skip, size = self.sheet.layout.first_line - 1, self.piece_bytes
        held, held_done = b"", 0.0
        for data, done in self.file.pieces(size):
            start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
            while to_skip and (end := _LINE_END.search(data, start)) and end.group():
                start, to_skip = end.end(), to_skip - 1
            if done == 1 and len(data) < size // 2:
                held += data[start:]
                continue
            if held:
                yield held, held_done
            held, held_done = data[start:], min(done, 0.999)
        end_of_rows = len(held.rstrip(b" \t\r\n,;|"))
        start = max(end_of_rows - TAIL_BYTES, 0)
        for _ in range(_TAIL_LINES):
            end_of_rows = last_record_end(held, max(end_of_rows - 1, 0))
        if start := min(end_of_rows, last_record_end(held, start)):
            yield held[:start], held_done
        yield held[start:], 1.0
