"""What a user can say about a table. Whatever is left as None is worked out from the table."""

from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens.errors import InputError

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file."""

    transpose: bool = False
    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | int | str | None = None
    encoding: str | None = None
    names: Sequence[str] = ()  # that the header is known to hold

    def decimal_mark(self) -> str | None:
        """Return "." or ",", if one was given."""
        marks = {None: None, ".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
        if self.decimal not in marks:
            raise InputError(f'--decimal takes "." or ",", not "{self.decimal}".')
        return marks[self.decimal]

    def header_line(self) -> bool | int | None:
        """Return whether there is a header, or its line number, if either was given."""
        word = str("auto" if self.header is None else self.header).lower()
        words = {"auto": None, "yes": True, "true": True}
        words |= dict.fromkeys(["no", "none", "false"], False)
        if word in words:
            return words[word]
        if word.isdecimal() and int(word) > 0:
            return int(word)
        raise InputError(f'--header takes yes, no or a line number counted from 1, not "{word}".')


@dataclass(frozen=True)
class RoleOptions:
    """What the columns are for. Lists of names may hold commas and ranges such as A..B."""

    columns: Names = None
    exclude: Names = None
    label: str | None = None
    id: str | None = None
    weights: str | None = None
    supplementary: Names = None
    classify: str | None = None
