"""Whether a row of numbers is a header of years or wavelengths, or the first row of data."""

import re

import numpy as np
import polars as pl

from eigenlens.tables.cells.grid import Form, Grid
from eigenlens.tables.part import Flags, Floats

_CORNER = re.compile(
    r"(?i)(id|name|label|class|group|gene|sample|subject|country|region|state|date|year|time"
    r"|wavelength|wavenumber|species|item|variable)s?([ _.]?(id|name|code))?"
)
# So many measurements fall in order by chance less than once in 20,000 rows.
_LONG_RUN = 8


def is_numeric_header(grid: Grid, row: int, numeric: Flags) -> bool | None:
    """Compare `row` with the rows below it. Return None if it may well be either."""
    x, below = _row_and_rest(grid, row, numeric)
    if len(x) < 2 or not len(below):
        return False
    seen, apart = below[~np.isnan(below)], _apart(x, below)
    whole = bool((x % 1 == 0).all()) and _most(seen % 1 != 0)
    ordered = bool(in_order(x))
    even = len(x) >= 3 and bool(_even(x)) and not _most(_even(below), 0.5)
    stray = bool((numeric & (grid.form[row] == Form.WORD)).any())

    if _has_corner(grid, row) and (ordered or apart or not numeric[_first_column(grid)]):
        return True
    if _years(x).all() and (even or ((ordered or apart) and not _most(_years(seen), 0.2))):
        return True
    if ordered and len(x) >= _LONG_RUN and (apart or not _most(in_order(below), 0.05)):
        return True
    if even and (apart or whole or stray or len(x) >= _LONG_RUN):
        return True
    if apart and (stray or (whole and ordered)):
        return True
    # Doses and times are in order and round, or stand beside a name that is unlike the ids below.
    if ordered and len(x) >= 3 and len(below) >= 5 and not _most(in_order(below), 0.5):
        rounded = any((x % step == 0).all() and _most(seen % step != 0, 0.7) for step in (0.5, 5))
        if _is_name_above_ids(grid, row) or (len(x) >= 4 and (rounded or whole)):
            return True
    counting = even and x[1] - x[0] == 1 and (x[0] == 0 or len(x) >= 5)
    if counting and x[0] == 0 and len(below) >= 10 and (below[:, 0] != 0).all():
        return True  # as pandas names the columns of an array
    return None if counting or (apart and len(x) >= 3) else False


def is_numbering(grid: Grid, row: int, header: int, numeric: Flags) -> bool:
    """Return whether `row` numbers the columns, or the replicates below each name of the header."""
    x, names = grid.value[row], grid.row(header)
    used = np.flatnonzero(grid.filled[row])
    if numeric.sum() < 3 or not grid.numbers[row, numeric].all():
        return False
    if np.array_equal(x[used], np.arange(len(used)) + 1):
        return not numeric[used].all()  # Only a number above text shows that it is no sample.
    # A name that spans merged cells stands only above the first of them.
    given = pl.Series(names).filter(numeric).replace("", None).forward_fill()
    sizes = given.rle().struct.field("len").to_list()
    replicates = [k + 1 for size in sizes for k in range(size)]
    return bool(min(sizes) > 1 and np.array_equal(x[numeric], replicates))


def is_scale(grid: Grid, row: int, numeric: Flags) -> bool:
    """Return whether `row` is evenly spaced and far from the rows below, as wavelengths are."""
    x, below = _row_and_rest(grid, row, numeric)
    return len(x) >= 4 and len(below) >= 10 and bool(_even(x)) and _apart(x, below)


def _row_and_rest(grid: Grid, row: int, numeric: Flags) -> tuple[Floats, Floats]:
    columns = numeric & np.isfinite(grid.value[row])
    below = grid.value[row + 1 :, columns]
    return grid.value[row, columns], np.where(np.isinf(below), np.nan, below)


def _apart(x: Floats, below: Floats) -> bool:
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    # A few rows say little about the range of a column.
    margin = (high - low) * (0.5 if len(below) >= 10 else 5)
    return len(below) >= 3 and _most((x < low - margin) | (x > high + margin) | np.isnan(low))


def _has_corner(grid: Grid, row: int) -> bool:
    """Return whether the row starts as headers do: with "Country", say, or with a gap."""
    first = _first_column(grid)
    corner, below = grid.row(row)[first], grid.column(first)[row + 1 :]
    if corner:
        return bool(_CORNER.fullmatch(corner)) and corner not in below
    return len(below) >= 3 and below.n_unique() == len(below) and "" not in below


def _is_name_above_ids(grid: Grid, row: int) -> bool:
    """Return whether the row starts with a plain word, and all below it with the like of M12."""
    cells = grid.column(_first_column(grid))[row:]
    return bool(cells[0].isalpha() and cells[1:].str.contains(r"\d").all())


def _first_column(grid: Grid) -> int:
    return int(grid.filled.any(axis=0).argmax())


def _most(flags: Flags, share: float = 0.8) -> bool:
    return bool(flags.sum() > share * flags.size)


def _years(x: Floats) -> Flags:
    return np.asarray((x % 1 == 0) & (x >= 1800) & (x <= 2100))


def in_order(x: Floats) -> Flags:
    """Flag rows that only rise, or only fall."""
    steps = np.diff(x)
    return np.asarray((steps > 0).all(axis=-1) | (steps < 0).all(axis=-1))


def _even(x: Floats) -> Flags:
    """Flag rows whose steps are equal but for rounding."""
    steps = np.diff(x)
    return np.asarray(np.ptp(steps, axis=-1) < 0.02 * np.abs(steps[..., 0]))
