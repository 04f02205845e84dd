"""Numbers and names as a person reads them."""

from collections.abc import Sequence

import numpy as np

from eigenlens.engine import Array

# The room that a list allows for each name, on average.
_NAME_LENGTH = 16


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Return a share to one decimal, never rounded to all or nothing."""
    if 1e-12 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:z.1%}"


def number(value: float, digits: int = 4) -> str:
    """Return a number to so many significant digits, with an exponent only if it is extreme."""
    return column(np.array([value]), digits)[0]


def column(values: Array, digits: int) -> list[str]:
    """Return numbers with their points in line, and `digits` significant in the largest."""
    largest = float(np.abs(values).max(initial=0))
    if largest and not 1e-4 <= largest < 1e9:
        return [f"{value:z.{digits - 1}e}" for value in values]
    decimals = max(digits - 1 - int(np.floor(np.log10(largest or 1))), 0)
    return [f"{value:z,.{decimals}f}" for value in values]


def listing(items: Sequence[str], most: int) -> str:
    """Return the first few items, and how many more there are."""
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most:,} more"


def listed_names(names: Sequence[str], most: int) -> str:
    """Return a list of columns, with the middle of a long one left out."""
    room, lengths = most * _NAME_LENGTH, np.cumsum([len(name) + 2 for name in names])
    if len(names) > 3 and lengths[-1] > room:
        first = int(np.clip(np.count_nonzero(lengths <= room / 4), 1, len(names) - 3))
        names = [*names[:first], "...", names[-1]]
    return ", ".join(names)
