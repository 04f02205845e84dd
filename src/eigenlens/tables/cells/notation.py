"""Decide what 1.234 and 1,234 mean in each column, and turn a grid's cells into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.tables.cells.grid import CURRENCY, DASHES, Form, Grid
from eigenlens.tables.cells.kinds import TRUTH, column_kinds, column_units
from eigenlens.tables.part import Flags, Floats, Kind, where
from eigenlens.tables.wording import listed, quoted

_DECIMAL, _THOUSANDS, _AMBIGUOUS = 1.0, 1000.0, np.nan


@dataclass(frozen=True)
class Notation:
    """How each column writes its numbers."""

    point: Floats  # the factor from the decimal reading of 1.234 to its meaning
    comma: Floats  # likewise for 1,234
    units: NDArray[np.object_]
    truth: Flags  # true and false stand for 1 and 0
    dashes: Flags  # a dash stands for a gap

    def __getitem__(self, columns: Sequence[int]) -> Self:
        at = list(columns)
        return type(self)(
            self.point[at], self.comma[at], self.units[at], self.truth[at], self.dashes[at]
        )

    def read(self, grid: Grid, columns: Sequence[int]) -> tuple[Floats, Flags]:
        """Return the values of the grid's `columns`, and flag the cells that cannot be used."""
        value, form, unit = grid.value[:, columns], grid.form[:, columns], grid.unit[:, columns]
        for either, factor in [(Form.EITHER_POINT, self.point), (Form.EITHER_COMMA, self.comma)]:
            at = (form == either) & (factor != _DECIMAL)
            value[at] = np.round(value[at] * np.broadcast_to(factor, at.shape)[at])
        for j in where(self.truth):
            truth = grid.column(columns[j]).str.to_lowercase().replace_strict(TRUTH, default=None)
            value[:, j] = np.where(truth.is_null(), value[:, j], truth.to_numpy())
        # A bare 0.5 among percentages could be either 0.5% or 50%.
        bare = (unit == "") & ((self.units != "%") | (value == 0))
        usable = np.isfinite(value) & (bare | (unit == self.units))
        faults = ~usable & (form >= Form.WORD)
        if faults.any():
            faults &= ~(_dashes(grid)[:, columns] & self.dashes)
        return value, faults

    def doubts(self, grid: Grid) -> dict[int, tuple[float, float]]:
        """If no cell shows the decimal mark, read the largest 1.234 of each column both ways."""
        if ((grid.form > Form.WHOLE) & (grid.form < Form.EITHER_POINT)).any():
            return {}
        either, found = grid.form >= Form.EITHER_POINT, {}
        for j in where(either.any(axis=0)):
            i = int(np.where(either[:, j], np.abs(grid.value[:, j]), 0).argmax())
            factor = (self.point if grid.form[i, j] == Form.EITHER_POINT else self.comma)[j]
            value = float(grid.value[i, j])
            found[j] = value * factor, value * _THOUSANDS / factor
        return found

    def describe(self, names: Sequence[str], grid: Grid, numeric: Flags) -> list[str]:
        """Return notes on what was not plain in the `numeric` columns of the grid."""

        def has(*forms: Form) -> Flags:
            return np.asarray(np.isin(grid.form, forms).any(axis=0) & numeric)

        points, commas = has(Form.EITHER_POINT), has(Form.EITHER_COMMA)
        found = {
            "Decimal commas": has(Form.COMMA, Form.COMMA_GROUPED) | commas & (self.comma == 1),
            "Thousands commas": has(Form.POINT_GROUPED) | commas & (self.comma == _THOUSANDS),
            "Thousands points": has(Form.COMMA_GROUPED) | points & (self.point == _THOUSANDS),
            "Dashes read as gaps": _dashes(grid).any(axis=0) & numeric & self.dashes,
        }
        for unit in dict.fromkeys(self.units[numeric & (self.units != "")]):
            found[f"Numbers read without their {quoted(unit)}"] = numeric & (self.units == unit)
        return [
            f"{what} in {listed((names[j] for j in where(flags)), most=3)}."
            for what, flags in found.items()
            if flags.any()
        ]


def decide_notation(
    grid: Grid, kinds: list[Kind], units: NDArray[np.object_], delimiter: str, mark: str | None
) -> Notation:
    """Return how the columns of `grid` write their numbers. `mark` is a given decimal mark."""
    if mark:
        factors = (_DECIMAL, _THOUSANDS) if mark == "." else (_THOUSANDS, _DECIMAL)
        point, comma = (np.full(grid.width, factor) for factor in factors)
    else:
        point, comma = _weigh_marks(grid, kinds, delimiter)
    truth = np.array([kind == "true or false" for kind in kinds])
    return Notation(point, comma, units, truth, _dash_is_gap(grid, units))


def study_column(grid: Grid) -> tuple[Kind, Notation]:
    """Return what a lone column holds, and how it writes its numbers."""
    units = column_units(grid)
    kinds = column_kinds(grid, units)
    return kinds[0], decide_notation(grid, kinds, units, "", None)


def as_numbers(cells: pl.Series, notation: Notation | None = None) -> pl.Series:
    """Return a column as floats, with null for each cell that is no number."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False)
    grid = Grid.of(cells, 1)
    values, faults = (notation or study_column(grid)[1]).read(grid, [0])
    return pl.Series(cells.name, np.where(faults, np.nan, values)[:, 0], nan_to_null=True)


def _dashes(grid: Grid) -> Flags:
    return grid.text.is_in(DASHES).to_numpy().reshape(grid.form.shape)


def _dash_is_gap(grid: Grid, units: NDArray[np.object_]) -> Flags:
    """Flag the columns where a dash is not the zero that it is among money and counts."""
    value = np.where(np.isinf(grid.value), np.nan, grid.value)
    low, high = np.fmin.reduce(value, initial=np.inf), np.fmax.reduce(value, initial=-np.inf)
    grouped = np.isin(grid.form, [Form.POINT_GROUPED, Form.COMMA_GROUPED, Form.EITHER_COMMA])
    money = pl.Series(units.tolist(), dtype=pl.String).str.contains(f"^(?:{CURRENCY})$").to_numpy()
    amounts = ~(value % 1 > 0).any(axis=0) | grouped.any(axis=0)
    zero_unlikely = ~amounts | (low > high / 4)
    return np.asarray((value == 0).any(axis=0) | (zero_unlikely & ~money))


def _weigh_marks(grid: Grid, kinds: list[Kind], delimiter: str) -> tuple[Floats, Floats]:
    """Weigh each column's own evidence, then the table's, then the custom of the delimiter."""
    numeric = np.array([kind == "numbers" for kind in kinds])
    n = {form: (grid.form == form).sum(axis=0) * numeric for form in Form if form >= Form.WHOLE}
    either = n[Form.EITHER_POINT] + n[Form.EITHER_COMMA]
    lean = n[Form.POINT] - n[Form.COMMA]
    lean[_is_slip(lean, either)] = 0
    table_lean = lean.sum()
    if _is_slip(table_lean, n[Form.EITHER_COMMA if table_lean > 0 else Form.EITHER_POINT].sum()):
        table_lean = 0
    # Nobody types 1,234.5 by accident.
    lean += (grouping := n[Form.POINT_GROUPED] - n[Form.COMMA_GROUPED])
    table_lean += grouping.sum()

    if not table_lean and delimiter != ",":
        # Nothing settles it. 950 above 1.234 is what thousands look like.
        doubt = (n[Form.WHOLE] > 0) & (lean <= 0) | n[Form.EITHER_COMMA].any()
        by_comma = delimiter == ";" or n[Form.COMMA].sum() > 1 + n[Form.POINT].sum()
        point, comma = (
            _THOUSANDS if not n[plain].any() and _must_be_thousands(grid, either) else _AMBIGUOUS
            for plain, either in [(Form.POINT, Form.EITHER_POINT), (Form.COMMA, Form.EITHER_COMMA)]
        )
        settled = (point == _THOUSANDS) | (doubt & (n[Form.EITHER_POINT] > 0))
        points = np.where(settled, point, _DECIMAL)
        return points, np.full(grid.width, _DECIMAL if by_comma else comma)

    by_point = np.where(lean, lean, table_lean) >= 0
    # The other mark is for thousands where it is seen to be, or where the column is otherwise
    # whole. Among decimals, a lone 5,123 is as likely a slip of the finger as five thousand.
    grouped = np.where(by_point, n[Form.POINT_GROUPED], n[Form.COMMA_GROUPED]) > 0
    own_either = np.where(by_point, n[Form.EITHER_POINT], n[Form.EITHER_COMMA])
    whole = n[Form.POINT] + n[Form.COMMA] + own_either == 0
    # After semicolons a comma is a decimal mark by custom, so one that is not needs proof.
    unproven = by_point & (delimiter == ";") & (not n[Form.POINT_GROUPED].any())
    other = np.where(grouped | (whole & ~unproven), _THOUSANDS, _AMBIGUOUS)
    return np.where(by_point, _DECIMAL, other), np.where(by_point, other, _DECIMAL)


def _must_be_thousands(grid: Grid, either: Form) -> bool:
    """Return whether a column has both 950 and 1.230, which no format of decimals writes."""
    marked = grid.form == either
    hundreds = (grid.form == Form.WHOLE) & (np.abs(grid.value) >= 100) & (np.abs(grid.value) < 1000)
    padded = marked & grid.text.str.ends_with("0").to_numpy().reshape(marked.shape)
    return bool((hundreds.any(axis=0) & (padded.sum(axis=0) >= 2)).any())


def _is_slip(lean: NDArray[np.int64], n_doubtful: NDArray[np.int64]) -> Flags:
    """Flag evidence, like one typed 5,1, that is too slight to settle so many doubtful cells."""
    # Of numbers rounded to three decimals, a tenth show fewer.
    return np.asarray((n_doubtful >= 3) & (np.abs(lean) < np.maximum(2, 0.03 * n_doubtful)))
