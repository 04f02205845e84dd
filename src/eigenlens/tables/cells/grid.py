"""What each cell says, taken alone: nothing, a word, or a number in one of its spellings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.tables.part import Flags, Floats, where

# A dash is not among them: in accounts it stands for zero, so its column has to decide.
MISSING = ["na", "n/a", "n.a.", "n.a", "nan", "-nan", "null", "none", "nil", "missing", "<na>"]
MISSING += ["?", ".", "..", "...", ":", "\\n", "(null)", "#n/a", "#na", "#nv", "#null!"]
MISSING += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#nan", "1.#qnan", "-1.#ind", "n/d"]
MISSING += [
    "k.a.",
    "#wert!",
    "#zahl!",
    "#valeur!",
    "#valor!",
    "#¡valor!",
    "#¡div/0!",
    "#n/d",
    "#n/b",
    "…",
]
# The text of a formula whose result was not saved.
UNCALCULATED = "=?"
DASHES = ["-", "--", "---", "–", "—"]
CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|kr\.?"
UNIT = (
    rf"{CURRENCY}|[%‰]|°[CF]?|[kcmµμn]?m[23]?|[kmµμn]?g|[mµμd]?[lL]|[mµμn]?s|min|h|lbs?|oz|ft|mph"
    r"|[kMG]?(?:Hz|Pa|Wh)|[kMG]B|[kM]W|m[VA]|kcal|kJ|pp[mb]|dB|[kKM]|bn|[a-zA-Zµμ]{1,4}/[a-zA-Z]{1,3}[23]?"
)
PADDING = " \t\r\n\0\ufeff\u00a0\u202f\u200b\u3000"
_NUMBER_START = rf"^(?:[^a-zA-Z0-9]|{CURRENCY}){{0,6}}\d"
_DRESSED = (
    rf"^(?P<before>[(+-]? ?)(?P<currency>{CURRENCY})? ?(?P<sign>[(+-]?) ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<power>[eED][+-][0-9]+|[eE][0-9]+)?"
    rf"(?P<unit> ?(?:{UNIT})| \p{{L}}[^\s()]{{0,11}})?(?P<after> ?[)-])?$"
)
# Groups of three, or of two and then three as in India.
_GROUPED = r"^[1-9][0-9]{{0,2}}({0}[0-9]{{3}})*({0}[0-9]{{2}})*{0}[0-9]{{3}}({1}[0-9]+)?$"

_Spelled = tuple[Floats, NDArray[np.int8], NDArray[np.object_]]


class Form(IntEnum):
    """The spelling of a cell. Those from WHOLE on are numbers."""

    BLANK = 0
    MISSING = 1
    WORD = 2
    WHOLE = 3  # or any other number that shows no decimal mark
    POINT = 4  # 1.5
    COMMA = 5  # 1,5
    POINT_GROUPED = 6  # 1,234.5 and 1,234,567
    COMMA_GROUPED = 7  # 1.234,5 and 1.234.567
    EITHER_POINT = 8  # 1.234, valued as a decimal until its column says otherwise
    EITHER_COMMA = 9  # 1,234, likewise


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells. One flat series holds the text, so that wide tables cost no more."""

    text: pl.Series
    value: Floats
    form: NDArray[np.int8]
    unit: NDArray[np.object_]  # "" for most cells
    lengths: NDArray[np.intp]  # how many cells each row came with
    lines: NDArray[np.intp]

    @classmethod
    def of(cls, text: pl.Series, width: int, first_line: int = 1) -> Self:
        """Return the grid whose rows are each `width` successive cells of `text`."""
        text = text.fill_null("").str.strip_chars(PADDING)
        value, form, unit = _spell(text)
        shape = (len(text) // width, width)
        lengths, lines = np.full(shape[0], width), first_line + np.arange(shape[0])
        spelled = value.reshape(shape), form.reshape(shape), unit.reshape(shape)
        return cls(text, *spelled, lengths, lines)

    @classmethod
    def of_rows(cls, rows: Sequence[list[str]], lines: Sequence[int], width: int) -> Self:
        """Return rows of any lengths as a grid, cut or padded to `width`."""
        lengths = np.array([len(row) for row in rows], dtype=np.intp)
        for i in where(lengths > width):
            while lengths[i] > width and not rows[i][lengths[i] - 1].strip():
                lengths[i] -= 1
        even = (row[:width] + [""] * (width - len(row)) for row in rows)
        grid = cls.of(pl.Series(list(chain.from_iterable(even)), dtype=pl.String), width)
        return replace(grid, lengths=lengths, lines=np.array(lines, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return int(self.value.shape[1])

    @property
    def numbers(self) -> Flags:
        return self.form >= Form.WHOLE

    @property
    def filled(self) -> Flags:
        return self.form > Form.BLANK

    def row(self, i: int) -> list[str]:
        return self.text.slice(i * self.width, self.width).to_list()

    def column(self, j: int) -> pl.Series:
        return self.text.gather(np.arange(j, len(self.text), self.width))

    def keep(self, rows: Flags | np.bool_) -> Self:
        """Return the grid of the flagged rows."""
        if rows.all():
            return self
        text = self.text.filter(np.repeat(rows, self.width))
        spelled = self.value[rows], self.form[rows], self.unit[rows]
        return type(self)(text, *spelled, self.lengths[rows], self.lines[rows])


def _spell(text: pl.Series) -> _Spelled:
    """Return the value, form and unit of each cell."""
    value = _as_float(text).to_numpy(writable=True)
    form = _form(text)
    unit = np.array("", dtype=object).repeat(len(text))
    if len(rest := np.flatnonzero(np.isnan(value))):
        others = text.gather(rest)
        form[rest] = np.select(
            [(others == "").to_numpy(), others.str.to_lowercase().is_in(MISSING).to_numpy()],
            [Form.BLANK, Form.MISSING],
            Form.WORD,
        )
        # Each reading is slower than the one before, and sees only what that one left.
        rest = rest[others.str.contains(_NUMBER_START).to_numpy() & (form[rest] == Form.WORD)]
        for reading in (_without_sign, _undress):
            if len(rest):
                found = reading(text.gather(rest))
                read = ~np.isnan(found[0])
                value[rest[read]], form[rest[read]], unit[rest[read]] = (x[read] for x in found)
                rest = rest[~read]
    return value, form, unit


def _without_sign(text: pl.Series) -> _Spelled:
    """Read plain numbers beside the sign that the first cell has, like 5% or $5."""
    sign = next((sign for sign in "%$€£¥₹" if sign in text[0]), "")
    digits = (
        text.str.strip_prefix(sign) if sign == text[0][0] != "%" else text.str.strip_suffix(sign)
    )
    return (
        _as_float(digits).to_numpy(),
        _form(digits),
        np.array(sign, dtype=object).repeat(len(text)),
    )


def _undress(text: pl.Series) -> _Spelled:
    """Read numbers with thousands marks, units, or signs such as (5) and 5-. Others give NaN."""
    text = text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    cell = text.str.extract_groups(_DRESSED).struct.unnest().fill_null("")
    digits = cell["digits"]
    spaced = digits.str.contains(_GROUPED.format("[ ']", "[.,]"))
    point = digits.str.contains(_GROUPED.format(",", r"\.")) & ~digits.str.contains(r"^\d+,\d+$")
    comma = digits.str.contains(_GROUPED.format(r"\.", ",")) & ~digits.str.contains(r"^\d+\.\d+$")
    for grouped, marks in [(spaced, [" ", "'"]), (point, [","]), (comma, ["."])]:
        digits = digits.str.replace_many(marks, [""]).zip_with(grouped, digits)
    digits = digits + cell["power"].str.replace("D", "e")
    sign = (cell["before"] + cell["sign"] + cell["after"]).str.replace_all(" ", "")
    factor = sign.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)
    form = np.select(
        [point.to_numpy(), comma.to_numpy()],
        [Form.POINT_GROUPED, Form.COMMA_GROUPED],
        _form(digits),
    )
    unit = cell["currency"] + cell["unit"].str.strip_chars()
    return (_as_float(digits) * factor).to_numpy(), form.astype(np.int8), unit.to_numpy()


def _as_float(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _form(digits: pl.Series) -> NDArray[np.int8]:
    """Return the forms of numbers that have at most one mark."""
    point, comma = (digits.str.contains(mark, literal=True).to_numpy() for mark in ".,")
    either = digits.str.contains(r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$").to_numpy()
    form = np.full(len(digits), Form.WHOLE, dtype=np.int8)
    form[point], form[comma] = Form.POINT, Form.COMMA
    form[either & point], form[either & comma] = Form.EITHER_POINT, Form.EITHER_COMMA
    return form
