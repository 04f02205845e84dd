"""A summary as plain data, and how it is set for a terminal or a notebook."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 88
_INDENT = "  "
# Control characters, line separators, direction overrides, and bytes of an undecodable file name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Grid:
    """Formatted cells. The first `n_text` columns hold words, and the rest numbers.

    With no header, it is a list of terms and their descriptions.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text: int = 1


@dataclass(frozen=True)
class Section:
    """A title over paragraphs and grids."""

    title: str
    parts: Sequence[str | Grid]


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def to_text(headline: str, sections: Sequence[Section]) -> str:
    """Set the summary for a terminal."""
    lines = _wrap(headline, "", "")
    for section in sections:
        lines += ["", printable(section.title)]
        for part in section.parts:
            lines += _wrap(part, _INDENT, _INDENT) if isinstance(part, str) else _grid_lines(part)
    return "\n".join(lines)


def to_html(headline: str, sections: Sequence[Section]) -> str:
    """Set the summary for a notebook."""
    parts = [f"<p><strong>{_html(headline)}</strong></p>"]
    for section in sections:
        parts.append(f"<h4>{_html(section.title)}</h4>")
        for part in section.parts:
            parts.append(f"<p>{_html(part)}</p>" if isinstance(part, str) else _grid_html(part))
    # These classes stop a notebook from typesetting "cost_$ per_$" as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def _wrap(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _grid_lines(grid: Grid) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in [grid.header, *grid.rows] if row]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    # Long names, such as a survey's questions, go whole after the numbers instead of before them.
    turn = grid.n_text if sum(width + 2 for width in widths) + 2 > _WIDTH else 0
    for row in rows:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        if grid.header:
            cells = [c + pads[i] if i < grid.n_text else pads[i] + c for i, c in enumerate(row)]
            yield (2 * _INDENT + "  ".join(cells[turn:] + cells[:turn])).rstrip()
        else:
            term = f"{_INDENT}{row[0]}{pads[0]}  "
            yield from _wrap(row[1], term, " " * _width(term))


def _width(text: str) -> int:
    """Return how many terminal cells the text takes."""
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)


def _grid_html(grid: Grid) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        sides = (
            "left" if i < grid.n_text or not grid.header else "right" for i in range(len(cells))
        )
        return "".join(
            f'<{tag} style="text-align: {side}">{_html(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    head = f"<thead><tr>{line(grid.header, 'th')}</tr></thead>" if grid.header else ""
    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in grid.rows)
    return f"<table>{head}<tbody>{body}</tbody></table>"


def _html(text: str) -> str:
    return escape(printable(text))
