"""Recognise numeric columns that name or count the rows instead of measuring them."""

import re

import numpy as np

from eigenlens.tables.part import Floats, Survey, where

_UNIT_OF_STUDY = (
    "sample|subject|patient|participant|respondent|specimen|student|employee|person|animal|plot"
    "|site|station|record|observation|obs|case|row|serial|item|batch|run|trial|individual"
)
_THING = (
    f"{_UNIT_OF_STUDY}|customer|client|user|passenger|product|order|account|zip|postal|post|phone"
    "|country|area|invoice|ticket"
)
_QUANTITY = r"(count|score|ratio|rate|time|length|size|mm|cm)\b"
# Each pattern sees a name as lower-case words, so that "SampleID" is "sample id".
_NUMBERED_THING = re.compile(rf"({_THING}|pat) ?(id|code|(code )?number|num|no|nr|#)")
# "Número de" and "n° de" are not among these, since they also count things.
_FOREIGN_ID = (
    r"identifiant|identificador|kennung|(.* )?\w*nummer|numéro( .*)?|matricule|plz|postleitzahl"
    r"|(lfd|laufende|proben|patienten|kunden|artikel|labor|versuchs) ?nr"
    r"|(n°|code|c[oó]digo)( de| du)? (d')?([ée]chantillon|patient|client|commune|insee|postal)"
)
_ID = re.compile(
    rf"(.* )?(id|uid|uuid|identifier)|id (?!{_QUANTITY}).*|(cust|emp|subj|object|gene)id"
    rf"|{_NUMBERED_THING.pattern}|(s|sl|sr|roll) no|entrez.*|zip|fips|seqn|eid"
    r"|sample|subject|patient|participant|respondent|specimen|row ?names?|unnamed 0( \d)?|nr|n°|#"
    rf"|{_FOREIGN_ID}"
)
# These also name measurements (a UV index, nitric oxide), so their values must look like ids.
_WEAK_ID = re.compile(
    rf"{_UNIT_OF_STUDY}|gene|no|num|number|index|idx|level 0|key|code|name|seq|.* nr|n[°º].*"
    r"|n[uú]mero|c[oó]digo|probe|[ée]chantillon|muestra|amostra|campione"
)
_TIME = re.compile(r"(model )?(year|yr)|année|annee|jahr|año|ano|anno|jaar|month|day")
# The name of a part of a date, that of the next column, and the most that this one can hold.
# Anywhere else, or with larger values, Mn is manganese and HR a heart rate.
_NEXT_PARTS = [
    (r"(?!d|h|mo).* (mo|mon|mm|mn)", 12),
    (r".* (dy|dd|doy)", 366),
    (r"d.* (hr|hh)", 24),
    (r".* hour", 2400),
    (r"h.* (mm|mn|minute)", 60),
]
_DATE = re.compile(r"date|datum|fecha|date ?time|time ?stamp|epoch|unix ?time")
# A quick first test, which spares thousands of gene names the others.
_CLUE = re.compile(
    rf"id|{_THING}|gene$|entrez|fips|unnamed|#|n[or°ºuú]|inde|level|key|code|name|year|yr|an+[éeo]|año"
    r"|seq|yy|period|ja[ha]r|month|day|dat[eu]|fecha|time|epoch"
    r"|kennung|matricule|plz|digo|probe|chantillon|muestra|amostra|campione"
)
# Fewer rows count up by chance. A measurement, such as age, may go up by one from any start,
# but hardly for as many rows as a long list has.
_FEW_ROWS, _SOME_ROWS, _MANY_ROWS = 5, 20, 100
_DATE_PART = "part of a date"


def find_identifiers(survey: Survey) -> dict[str, str]:
    """Return the numeric columns that are not measurements, each with the reason."""
    names, values = survey.names, survey.values
    numeric = [j for j, kind in enumerate(survey.kinds) if kind == "numbers"]
    has_header = len(survey.unnamed) < len(names)
    # pandas writes one unnamed column for each level of an index.
    n_leading = next((j for j, name in enumerate(names) if name not in survey.unnamed), 0)
    found = {}
    for j in numeric:
        name, column = names[j], values[:, j]
        if name in survey.keys:
            found[name] = "row names"
        elif j and found.get(names[j - 1]) == _DATE_PART and _is_next_part(survey, j):
            found[name] = _DATE_PART
        elif has_header and name in survey.unnamed:
            if j == 0 or (j < n_leading and not (column % 1 > 0).any()):
                found[name] = "unnamed first column"
            elif np.isnan(column).mean() > 0.5:
                found[name] = "unnamed and mostly empty"
        # readr calls an unnamed first column "...1".
        elif name == "...1" or (j == 0 and not has_header and _are_case_numbers(values)):
            found[name] = "unnamed first column"
        # R calls it "X" when it reads its own file back. Beside a Y, that is a coordinate.
        elif j < 2 and name in ("X", "X.1") and "Y" not in names:
            if not (column % 1).any() and _looks_like_ids(column, leading=True):
                found[name] = "row names"
        elif _CLUE.search(name.lower()) and (reason := _by_name(name, column, leading=j < 2)):
            found[name] = reason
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


def _is_next_part(survey: Survey, j: int) -> bool:
    names, column = " ".join(survey.names[j - 1 : j + 1]).lower(), survey.values[:, j]
    limits = (most for pattern, most in _NEXT_PARTS if re.fullmatch(pattern, names))
    return any(not ((column > most) | (column % 1 > 0)).any() for most in limits)


def _by_name(name: str, column: Floats, leading: bool) -> str | None:
    words, seen = _words(name), column[np.isfinite(column)]
    if not len(seen):
        return None
    whole, low, high = not (seen % 1).any(), seen.min(), seen.max()
    years = low >= 1800 and high <= 2100
    if _DATE.fullmatch(words) and (whole or low >= 1800):
        return "dates"
    if not whole and _ID.fullmatch(words):
        # Replicates are numbered 1.1, 1.2, 2.1, but an "ID" may be an inner diameter.
        numbered = leading and (np.diff(np.floor(seen)) >= 0).all() and len(seen) >= _FEW_ROWS
        return "identifier" if numbered or _NUMBERED_THING.fullmatch(words) else None
    if not whole:
        return "dates" if years and _TIME.fullmatch(words) else None
    # Serial dates since 1955 are above 20,000. A "flowering date" in days is a measurement.
    if re.search(r"\b(date|timestamp)\b|^(day|month)$", words) and low > 20_000:
        return "dates"
    if (years and re.search(r"\b(year|yr|yy|yyyy)\b|^(time|(time )?period)$", words)) or (
        _TIME.fullmatch(words) and (words not in ("month", "day") or high <= 31)
    ):
        return _DATE_PART
    # Small codes are classes, which are kept.
    code = re.search(r"(?<! of) code$", words) and high > 100
    weak = _WEAK_ID.fullmatch(words) and _looks_like_ids(seen, leading and name != "NO")
    named = name == "No." or words.endswith(" name") or _ID.fullmatch(words)
    return "identifier" if code or weak or named else None


def _words(name: str) -> str:
    name = re.sub(r"(?i)(?<=code) \(\w+\)$", "", name)  # as in "Area Code (M49)"
    return " ".join(re.split(r"[\s_.:\-]+|(?<=[a-z])(?=[A-Z])", name)).strip().lower()


def _looks_like_ids(column: Floats, leading: bool) -> bool:
    """Return whether whole numbers never repeat, and are dense, or lead the rows in order."""
    if len(column) < _FEW_ROWS or len(np.unique(column)) < len(column):
        return False
    dense = np.ptp(column) < 2 * len(column) and (leading or len(column) >= _SOME_ROWS)
    return bool(dense or (leading and (len(column) >= _MANY_ROWS or (np.diff(column) > 0).all())))


def _are_case_numbers(values: Floats) -> bool:
    """Return whether the first column is whole, rarely repeats, and dwarfs every other."""
    first, others = values[:, 0], np.abs(values[:, 1:][np.isfinite(values[:, 1:])])
    if len(first) < _SOME_ROWS or not len(others) or not np.isfinite(first).all():
        return False
    ids = not (first % 1).any() and first.min() >= 1000 and len(set(first)) > 0.9 * len(first)
    return bool(ids and np.sort(first)[len(first) // 2] / 100 > max(others.max(), 1000))


def _counters(values: Floats) -> list[int]:
    """Return the columns that count up or down by one."""
    if len(values) < _FEW_ROWS:
        return []
    with np.errstate(invalid="ignore"):
        steps = np.diff(values, axis=0)
        # A closing total has no number of its own, and a long list may have lost a few rows.
        steps[-1] = np.where(np.isnan(steps[-1]), steps[0], steps[-1])
        rising = (steps > 0).all(axis=0) & ((steps == 1).mean(axis=0) > 0.9)
        counts = (rising | (steps == -1).all(axis=0) & (values[-1] <= 1)) & (values[0] % 1 == 0)
    if len(values) < _SOME_ROWS:
        counts[2:-1] = False
    if len(values) < _MANY_ROWS:
        start = np.fmin(values[0], values[-1])
        serial = len(values) >= _SOME_ROWS and start[0] > _MANY_ROWS
        counts &= (start == 0) | (start == 1) | (serial & (np.arange(len(start)) == 0))
    return where(counts)
