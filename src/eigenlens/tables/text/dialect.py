"""How a text file separates its cells, and the careful way to split it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.part import T, check_width

if TYPE_CHECKING:
    from _csv import Reader

_NUMBER = r"[-+−(]?[$€£]?[.,]?\d[\d.,'\u00a0\u202f]*(?:[eED][-+]?\d+)?[%)]?"
_LOOKS_NUMERIC = re.compile(rf"\s*{_NUMBER}(?: \d{{3}}(?:[.,]\d+)?)*(?: ?[^\d\s,;|]{{1,4}})?\s*")
_GLUED = re.compile(rf"\s*{_NUMBER}(\s+(?!\d{{3}}\b){_NUMBER})+\s*")
_PADDED = re.compile(r",0\d")
_QUOTED = re.compile(r'(?<![^\s,;|])"((?:[^"]|"")*+)"')
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "whitespace": " "}
_NAMES |= {"comma": ",", "semicolon": ";", "bar": "|", "pipe": "|"}
# Enough lines for a majority, and enough of each line to tell what its cells are.
_SNIFF_LINES, _SNIFF_CELLS, _SNIFF_CHARACTERS = 200, 20, 50_000


@dataclass(frozen=True)
class Dialect:
    """A delimiter, and whether a run of them counts as one."""

    delimiter: str
    runs: bool = False

    def squeeze(self, data: bytes) -> bytes:
        """Return the data with exactly one delimiter between cells."""
        if not self.runs:
            return data
        chars = np.frombuffer(data, np.uint8).copy()
        gap = (chars == 9) | (chars == ord(self.delimiter))
        if b'"' in data:
            gap &= ~inside_quotes(chars)
        chars[gap] = ord(self.delimiter)
        newline = (chars == 10) | (chars == 13)
        chars = chars[~(gap & np.r_[True, (gap | newline)[:-1]])]
        after = np.r_[chars[1:], 10]
        return bytes(chars[(chars != ord(self.delimiter)) | ((after != 10) & (after != 13))].data)

    def split(self, text: str, first_line: int, name: str) -> tuple[list[int], list[list[str]]]:
        """Return the line numbers and the cells of the records that are not empty lines."""
        lines = io.StringIO(text, newline=None).readlines()
        reader, seen, numbers, rows = self._reader(lines), 0, [], []
        try:
            for cells in reader:
                if reader.line_num > seen + 1:
                    # A quote left open would swallow rows. Only a strict reading notices.
                    next(self._reader(lines[seen : reader.line_num], strict=True))
                if cells:
                    numbers.append(first_line + seen)
                    rows.append(cells)
                seen = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"line {first_line + seen:,} of {name} has a quote that does not close, or a cell "
                f"of over {csv.field_size_limit():,} characters.\n"
                "Correct the line, or give the right --delimiter."
            ) from error
        return numbers, rows

    def _reader(self, lines: list[str], strict: bool = False) -> "Reader":
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)


_SPACES, _TABS = Dialect(" ", runs=True), Dialect("\t", runs=True)


def inside_quotes(chars: np.ndarray) -> np.ndarray:
    """Flag the bytes between an opening and a closing quote."""
    return np.logical_xor.accumulate(chars == ord('"'))


def find_dialect(text: str, delimiter: str | None, name: str) -> Dialect:
    """Return the dialect that was given, or declared by a sep= line, or that fits the text."""
    if declared := re.match(r'"?sep=(.)', text):
        delimiter = delimiter or declared[1]
    if delimiter is not None:
        delimiter = _NAMES.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
            raise InputError(f'--delimiter takes one character, tab or space, not "{delimiter}".')
        return _SPACES if delimiter == " " else Dialect(delimiter)

    lines = [line for line in io.StringIO(text, newline=None) if not line.startswith("#")]
    check_width(name, max((line.count(c) + 1 for line in lines[:3] for c in "\t;|,"), default=0))
    # What is within quotes says nothing of the delimiter, except by being a number or not.
    text = _QUOTED.sub(lambda cell: "0" if _is_number(cell[1]) else "x", "".join(lines))
    lines = text.split("\n")
    n_lines = min(max(len(lines) * _SNIFF_CHARACTERS // max(len(text), 1), 4), _SNIFF_LINES)
    text = "\n".join(_sample(lines, n_lines))
    if _is_one_column(text.splitlines()):
        return Dialect(";")
    # The rarer a character is within cells, the more its presence says.
    dialects = [Dialect(c) for c in "\t;|," if c in text] + [_SPACES] * (
        " " in text or "\t" in text
    )
    fits = [fit for dialect in dialects if (fit := _Fit.of(dialect, text)).width > 1]
    most_rows = max((fit.rows for fit in fits), default=0)
    fits = [fit for fit in fits if 4 * fit.rows >= most_rows]
    fits = [fit for fit in fits if fit.numbers] or fits
    if not fits:
        return Dialect(";")
    # Splitting on spaces would also even out a tab-separated row that has lost a cell.
    steadiest = max(fit.steady for fit in fits)
    best, *others = [fit for fit in fits if fit.steady >= 0.7 * steadiest]
    for other in others:
        richer = other.numbers > 2.5 * best.numbers or (
            best.glued and other.numbers >= best.numbers
        )
        if richer and other.rows >= best.rows:
            best = other
    if best.dialect.delimiter == "\t" and "\t\t" in text:
        squeezed = _Fit.of(_TABS, text)
        if squeezed.steady == 1 and squeezed.rows > best.rows:
            return _TABS
    return best.dialect


def _is_one_column(lines: list[str]) -> bool:
    """Return whether lines like 3,25 are single numbers and not pairs of whole ones."""
    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    if not rest or not all(re.fullmatch(r"-?\d+(,\d+)?|NA", line) for line in rest):
        return False
    alone = sum("," not in line for line in rest)
    return "," not in first or (_is_number(first) and (alone > 1 or any(map(_PADDED.search, rest))))


def usual_width(rows: list[list[str]]) -> int:
    """Return the length of the rows that hold most of the numbers."""
    votes: Counter[int] = Counter()
    for row in _sample(rows, _SNIFF_LINES):
        votes[len(row)] += 2 * _count_numbers(row) + (len(row) > 1)
    return max(votes, key=votes.__getitem__, default=1)


@dataclass(frozen=True)
class _Fit:
    """How well a dialect explains some lines."""

    dialect: Dialect
    width: int
    rows: int  # that have the usual width
    steady: float  # their share of the rows with numbers
    numbers: int
    glued: bool  # cells hold several numbers

    @classmethod
    def of(cls, dialect: Dialect, text: str) -> "_Fit":
        lines = dialect.squeeze(text.encode()).decode().split("\n")
        rows = [line.split(dialect.delimiter) for line in lines]
        width = usual_width(rows)
        counts = [(len(row), _count_numbers(row)) for row in rows]
        usual = [n for length, n in counts if length == width]
        # Details above the table have numbers too, but few.
        steady = sum(usual) / max(sum(n for _, n in counts), 1)
        glued = [any(_GLUED.fullmatch(cell[:60]) for cell in row[:_SNIFF_CELLS]) for row in rows]
        return cls(dialect, width, len(usual), steady, sum(usual), 2 * sum(glued) > len(usual))


def _count_numbers(row: list[str]) -> int:
    ends = row if len(row) <= _SNIFF_CELLS else row[:: len(row) // _SNIFF_CELLS + 1]
    return sum(map(_is_number, ends))


def _is_number(cell: str) -> bool:
    return len(cell) < 60 and bool(_LOOKS_NUMERIC.fullmatch(cell))


def _sample(lines: list[T], n: int) -> list[T]:
    """Return some of the first lines, for the header, and more of the last, past any preamble."""
    return lines if len(lines) <= n else lines[: n // 4] + lines[n // 4 - n :]
