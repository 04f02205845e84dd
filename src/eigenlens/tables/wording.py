"""How messages and notes show a user's names."""

from collections.abc import Iterable


def note(notes: list[str], text: str) -> None:
    """Record a decision once, however many passes take it."""
    if text not in notes:
        notes.append(text)


def quoted(text: object) -> str:
    """Return a user's text as a message shows it: short, on one line, with no control codes."""
    shown = "".join(c if c.isprintable() else " " for c in str(text)[:61])
    return f'"{shown[:57]}..."' if len(shown) > 60 else f'"{shown}"'


def listed(names: Iterable[str], most: int = 5) -> str:
    """Return the first few names, and the count of the rest."""
    shown = list(names)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(map(quoted, shown[:most])) + rest


def shell_word(name: str) -> str:
    """Return a column's name as it would be typed after an option."""
    return name if name.replace("_", "").replace(".", "").isalnum() else quoted(name)
