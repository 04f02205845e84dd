"""Recognise numeric columns that name or count the rows instead of measuring them."""

import re

import numpy as np

from eigenlens.tables.part import Floats, Survey, where

_THING = (
    "sample|subject|patient|participant|respondent|customer|client|user|student|employee|person"
    "|passenger|animal|plot|site|station|specimen|record|observation|obs|case|row|serial|item"
    "|product|order|account|batch|run|trial|gene|individual|zip|postal|post|phone|country|area"
)
# Each pattern sees a name as lower-case words, so that "SampleID" is "sample id".
_ID = re.compile(
    rf"(.* )?(id|uid|uuid|identifier)|id .*|({_THING}) ?(id|code|(code )?number|num|no|nr|#)"
    r"|sample|subject|patient|participant|respondent|specimen|zip|fips|row ?names?|unnamed 0"
    r"|(s|sl|sr|roll) no"
)
# These also name measurements (a UV index, nitric oxide), so their values must not repeat.
_WEAK_ID = re.compile(rf"{_THING}|#|n°|no|nr|num|number|index|idx|key|code|name")
_TIME = re.compile(r"(model )?(year|yr)|année|annee|jahr|año|ano|anno|jaar|month|day")
_DATE = re.compile(r"date|datum|fecha|date ?time|time ?stamp|epoch|unix ?time")
_CLUE = re.compile(
    rf"id|{_THING}|fips|unnamed|#|n[or°u]|inde|key|code|name|year|yr|an+[éeo]|año|ja[ha]r|month|day"
    r"|dat[eu]|fecha|time|epoch"
)
# Fewer rows count up by chance, and in a wide table only the outer columns are likely counters.
_COUNTER_ROWS, _COUNTER_ROWS_ANYWHERE = 5, 20


def find_identifiers(survey: Survey) -> dict[str, str]:
    """Return the numeric columns that are not measurements, each with the reason."""
    names, values = survey.names, survey.values
    numeric = [j for j, kind in enumerate(survey.kinds) if kind == "numbers"]
    has_header = len(survey.unnamed) < len(names)
    found = {}
    for j in numeric:
        if names[j] in survey.unnamed:
            if has_header and j == 0:
                found[names[j]] = "unnamed first column"
            elif has_header and np.isnan(values[:, j]).mean() > 0.5:
                found[names[j]] = "unnamed and mostly empty"
        elif _CLUE.search(names[j].lower()) and (reason := _by_name(names[j], values[:, j])):
            found[names[j]] = reason
    # Where most columns are padded, that is how the instrument writes.
    if 2 * len(padded := survey.zero_padded & {names[j] for j in numeric}) < len(numeric):
        found = dict.fromkeys(sorted(padded), "code with leading zeros") | found
    counters = [names[j] for j in _counters(values) if names[j] not in found]
    if len(numeric) - len(found) - len(counters) >= 2:
        found |= dict.fromkeys(counters, "row counter")
    return found


def is_id_name(name: str) -> bool:
    """Return whether a column is named like an id, whatever it holds."""
    return bool(_ID.fullmatch(_words(name)))


def _by_name(name: str, column: Floats) -> str | None:
    words, seen = _words(name), column[np.isfinite(column)]
    if _DATE.fullmatch(words):
        return "dates"
    if not len(seen) or (seen % 1).any():
        return None
    # Serial dates since 1955 are above 20,000. A "flowering date" in days is a measurement.
    if re.search(r"\b(date|timestamp)\b", words) and seen.min() > 20_000:
        return "dates"
    years = re.search(r"\b(year|yr)\b", words) and seen.min() >= 1800 and seen.max() <= 2100
    if years or (_TIME.fullmatch(words) and (words not in ("month", "day") or seen.max() <= 31)):
        return "part of a date"
    if _ID.fullmatch(words) or (_WEAK_ID.fullmatch(words) and _is_rising(seen)):
        return "identifier"
    return None


def _words(name: str) -> str:
    return " ".join(re.split(r"[\s_.:\-]+|(?<=[a-z])(?=[A-Z])", name)).strip().lower()


def _is_rising(column: Floats) -> bool:
    return len(column) >= _COUNTER_ROWS and bool((np.diff(column) > 0).all())


def _counters(values: Floats) -> list[int]:
    """Return the columns that count up or down by one."""
    if len(values) < _COUNTER_ROWS:
        return []
    with np.errstate(invalid="ignore"):
        steps = np.diff(values, axis=0)
        # A closing total has no number of its own, and a long list may have lost a few rows.
        steps[-1] = np.where(np.isnan(steps[-1]), steps[0], steps[-1])
        rising = (steps > 0).all(axis=0) & ((steps == 1).mean(axis=0) > 0.9)
        counts = (rising | (steps == -1).all(axis=0) & (values[-1] <= 1)) & (values[0] % 1 == 0)
    if len(values) < _COUNTER_ROWS_ANYWHERE:
        counts[2:-1] = False
        counts &= np.fmin(values[0], values[-1]) <= 1
    return where(counts)
