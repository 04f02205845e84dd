"""The words with which a row says that it is no sample. Python and Polars read these alike."""

import re

import polars as pl

from eigenlens.tables.part import Flags

_SUM = (
    r"totals?|sums?|summe|gesamt(summe|ergebnis)?|insgesamt|totaux|somme|totale|totaal|suma|soma"
    r"|summa|итого|всего|合计|合計|总计"
)
_STATISTIC = (
    r"means?|averages?|avg|median|count|minimum|maximum|variance|st(andar)?d?[ ._]?dev(iation)?"
    r"|std|mittelwert|durchschnitt|moyenne|[ée]cart.type|gemiddelde|promedio|média|среднее|平均"
)
BARE_SUMMARY = rf"((grand|overall|column) )?({_SUM}|{_STATISTIC})"
SUMMARY = (
    rf"{BARE_SUMMARY}( ?/ ?({_STATISTIC}))?"
    r"( (général|general|result|values?|overall|(all|of|for|over|across)\b.*|±.*))?"
    r"[\s:.=*]*(\(.*\))?"
)
# These are also people, states or trades, so they count only below one of the above.
MAYBE_SUMMARY = (
    r"(min|max|n|all|media|mode|range|q[13]|[\d.]+ ?%|[pf]([ -]value)?"
    r"|(.*[^a-z])?(r?s\.?d|s\.?e\.?m?|c\.?v|c\.?i|[lh]sd|var|iqr|error|dev(iation)?|variation"
    r"|kurtosis|skew(ness)?|(quar|percen|quan)tile|confidence|significance)([^a-z\d].*)?)[\s:.]*"
)
# Their values can confirm these.
LEAST, GREATEST, COUNT, DEVIATION = r"min[\s:.]*", r"max[\s:.]*", r"n[\s:.]*", r"(± ?)?s\.?d[\s:.]*"
# Laboratories and Eurostat put these rows between the names and the samples.
DESCRIPTION = (
    r"((lower|upper|method) )?((detection|reporting) limits?|limits? of \w+|lo[dq]|mdl)( ?\(.*)?"
    r"|\w+ \((labels|codes)\)"
)
SUBTOTAL = r"(sub[- ]?total|zwischensumme|sous-total)\b.*"
# As in "North Total", which Excel writes, and "Mean control".
MEAN_OF_GROUP = r".* (average|mean)|(mean|average) .*"
OF_GROUP = rf".* (total|ergebnis)|({_SUM}) .*|{MEAN_OF_GROUP}"


def says(pattern: str, caption: str) -> bool:
    """Return whether the whole caption fits a pattern, in any letter case."""
    return bool(re.fullmatch(pattern, caption, re.IGNORECASE))


def which_say(pattern: str, captions: pl.Series) -> Flags:
    """Flag the captions that fit a pattern, as `says` would."""
    return captions.str.contains(f"(?i)^(?:{pattern})$").fill_null(False).to_numpy()


def is_summary(caption: str) -> bool:
    """Return whether `caption` is a word like Total or Mean."""
    return says(SUMMARY, caption)
