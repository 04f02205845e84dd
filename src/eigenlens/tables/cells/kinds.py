"""Which columns of a grid hold numbers, and in what unit."""

from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.tables.cells.grid import UNIT, Form, Grid
from eigenlens.tables.part import Flags, Kind, where

# More groups than this cannot be told apart in a picture.
_MOST_GROUPS = 30
_MOST_DOSES = 10
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DATE = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d\d$|\d{1,2}:\d\d"
    r"|(\d{1,2}[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ,-]+\d{2,4}\b)"
)
# 5.1*, ~5.1 and 5.1 ± 0.2 cannot be read, but to set their column aside as text would hide that.
_MARKED_NUMBER = r"^['~≈<>]? ?[-+]?\d+[.,]\d+(;?$|[\s*†(±'])"


def column_units(grid: Grid) -> NDArray[np.object_]:
    """Return the unit that most numbers of each column carry, or ""."""
    units = np.full(grid.width, "", dtype=object)
    for j in where((grid.unit != "").any(axis=0)):
        found = grid.unit[grid.form[:, j] >= Form.WHOLE, j]
        unit, count = Counter(found).most_common(1)[0]
        # A word we do not know must be all but universal: "1 male" and "2 female" are labels.
        if count > len(found) * (0.5 if is_unit(pl.Series([unit]))[0] else 0.8):
            units[j] = unit
    return units


def is_unit(text: pl.Series) -> Flags:
    """Flag the cells that are a well-known unit or currency."""
    return text.str.contains(f"^(?:{UNIT})$").to_numpy()


def column_kinds(grid: Grid, units: NDArray[np.object_]) -> list[Kind]:
    """Return what each column holds. Stray words leave a numeric column numeric, to be reported."""
    number = grid.numbers
    if (odd := number & (grid.unit != "") & (grid.unit != units)).any():
        number[odd] = is_unit(pl.Series(grid.unit[odd].tolist()))
    word = (grid.form >= Form.WORD) & ~number
    n_numbers, n_words = number.sum(axis=0), word.sum(axis=0)
    kinds: list[Kind] = ["numbers" if n else "empty" for n in n_numbers.tolist()]
    for j in where(n_words > n_numbers):
        words = grid.column(j).filter(word[:, j])
        # Most cells of an assay may say "<0.01", but then its numbers vary more than its words.
        varied = len(np.unique(grid.value[number[:, j], j])) > max(words.n_unique(), 2)
        marked = words.filter(words.str.contains(_MARKED_NUMBER)).n_unique() > len(words) / 2
        kinds[j] = "numbers" if varied or marked else _kind_of_words(words)
    # "control" among "5 mg" and "10 mg" names a group, as they do, if it recurs as much.
    for j in where((units != "") & (n_words > 1)):
        sizes = grid.column(j).filter(number[:, j] | word[:, j]).unique_counts().to_numpy()
        if len(sizes) <= _MOST_DOSES and sizes.min() >= max(sizes.max() / 3, 2):
            kinds[j] = "text"
    return kinds


def _kind_of_words(words: pl.Series) -> Kind:
    if words.str.to_lowercase().is_in(list(TRUTH)).all():
        return "true or false"
    return "dates" if 2 * words.str.contains(_DATE).sum() > len(words) else "text"


def has_few_values(cells: pl.Series) -> bool:
    """Return whether the cells repeat as the names of groups do."""
    return cells.n_unique() <= min(_MOST_GROUPS, 0.7 * len(cells))
