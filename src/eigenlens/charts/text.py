"""Names and numbers, cut to the room that a chart has for them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

# A longer name would crowd out the picture. Tooltips and tables give it whole.
_LONGEST = 30


def short(name: str) -> str:
    """Return a name on one line, without its middle if it is too long: the ends tell most."""
    # A control character has no glyph, and would make an SVG file invalid.
    name, end = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", name), _LONGEST // 2 - 1
    return name if len(name) <= _LONGEST else f"{name[: end + 1]}…{name[-end:]}"


def shorten(names: Iterable[str]) -> list[str]:
    """Shorten names that appear together. Those that would look alike lose their shared start."""
    names, alike = list(names), defaultdict(list)
    for name in dict.fromkeys(names):
        alike[short(name)].append(name)
    result: dict[str, str] = {}
    for text, group in alike.items():
        agreed = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        shared = "".join(letters[0] for letters in agreed)
        # Start again at the word in which they differ, unless that word is long.
        start = max(shared.rfind(" ") + 1, len(shared) - _LONGEST // 3)
        if len(group) > 1 and start > 1:
            result |= zip(group, shorten(f"…{name[start:]}" for name in group), strict=True)
        else:
            result |= dict.fromkeys(group, text)
    return [result[name] for name in names]


def percent(share: float) -> str:
    return f"{100 * share:#.2g}%" if 1e-5 < share < 0.01 else f"{share:.1%}"


def figure(value: float) -> str:
    """Return a number to three significant digits, or whole if it is in the thousands."""
    return (f"{value:,.0f}" if 999 < abs(value) < 1e7 else f"{value:.3g}").replace("-", "−")
