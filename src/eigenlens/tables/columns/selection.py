"""Turn the names that a user typed into columns."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

from eigenlens.errors import InputError
from eigenlens.tables.options import Names
from eigenlens.tables.wording import listed, quoted

_DECIMAL = re.compile(r"-?\d+[.,]\d+")


class Columns:
    """A table's columns, found by name or by a name that differs only in how it is written."""

    def __init__(self, names: Sequence[str], table: str) -> None:
        self._names, self._table = names, table
        self._positions = {name: j for j, name in enumerate(names)}

    def find(self, name: object) -> str | None:
        """Return the column that `name` means, if there is exactly one."""
        return str(name) if str(name) in self._positions else self._loose.get(fold(str(name)))

    def one(self, name: object, option: str) -> str:
        """Return the column that `name` means, or raise an error that suggests one."""
        if (found := self.find(name)) is not None:
            return found
        close = get_close_matches(str(name), self._names[:5000], n=1)
        hint = f"Did you mean {quoted(close[0])}?" if close else f"It has {listed(self._names, 8)}."
        raise InputError(
            f"{option} names {quoted(name)}, but {self._table} has no such column.\n{hint}"
        )

    def several(self, names: Names, option: str) -> dict[str, bool]:
        """Return the columns named, in order. Those that only fell within a range map to False."""
        found: dict[str, bool] = {}
        for item in as_list(names):
            # A name may itself hold a comma or two dots.
            for name in (
                [item] if self.find(item) is not None else filter(str.strip, item.split(","))
            ):
                if self.find(name) is None and ".." in name:
                    found |= {inner: found.get(inner, False) for inner in self._range(name, option)}
                else:
                    found[self.one(name, option)] = True
        return found

    def _range(self, text: str, option: str) -> Sequence[str]:
        splits = [(text[:i], text[i + 2 :]) for i in range(len(text)) if text[i : i + 2] == ".."]
        ends = next((pair for pair in splits if all(map(self.find, pair))), splits[0])
        first, last = sorted(self._positions[self.one(end, option)] for end in ends)
        return self._names[first : last + 1]

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        loose: dict[str, str | None] = {}
        for name in self._names:
            loose[fold(name)] = None if fold(name) in loose else name
        return loose


def as_list(names: Names) -> list[str]:
    """Return an option's value as a list of strings. Columns may be named by numbers."""
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def fold(name: str) -> str:
    """Return what stays of a name however it is saved: a workbook turns 400.0 into 400."""
    if _DECIMAL.fullmatch(name):
        return name.replace(",", ".").rstrip("0").rstrip(".")
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
