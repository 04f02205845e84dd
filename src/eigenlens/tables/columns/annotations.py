"""In a table with samples in columns, recognise the numeric columns that are no samples."""

import re
from itertools import takewhile

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.columns.identifiers import find_identifiers, is_id_name
from eigenlens.tables.part import Floats, Survey
from eigenlens.tables.sheets.captions import MAYBE_SUMMARY, SUMMARY, says
from eigenlens.tables.sheets.header import in_order

_FEATURES = re.compile(
    r"(?i)gene|transcript|target|feature|peak|\bchr|strand|locus|compound|metabolite|protein"
)
# These describe such features, but elsewhere they may be what was measured.
_PLACE = re.compile(
    r"(?i)start|end|stop|pos(ition)?|chr(om(osome)?)?|(\w+[ _.])?(length|mass)|width|entrez|mw"
)
_AXIS = re.compile(
    r"(?i)((row|average|mean) )?(m/?z|rt|retention[ _.]time|wave(length|number))"
    r"(med|min|max)?([ _]*[(\[].*)?"
)
_TEST = re.compile(
    r"(?i)base_?mean|log2?[ _.]?(fc|fold[ _.]?change)|lfcse|fdr|padj|(adj\.)?[pq][ ._-]?val(ue)?"
)
# Fewer values fall in order, or correlate, by chance.
_FEWEST_STEPS, _FEWEST_RANKED = 8, 10
# With more rows than this, they are features such as genes, whatever their column is called.
_MANY_VARIABLES = 200
# A few samples show how alike they all are.
_MOST_COMPARED = 20


def naming_column(survey: Survey) -> str | None:
    """Return the column that names the variables: the first, if it is no sample."""
    if survey.bare or survey.index:
        return survey.index
    first, column = survey.names[0], _filled(survey.values[:, 0])
    # Wavelengths and times are in order. So is the sample that a table was sorted by, but it
    # goes in uneven steps, and is named like the next.
    alike = len({name.rstrip("0123456789") for name in survey.names[:2]}) == 1
    ordered = _is_even(column) if alike else _is_ordered(column)
    if survey.kinds[0] != "numbers" or ordered or first in find_identifiers(survey):
        return first
    return next(
        (name for name, cells in survey.texts.items() if not cells.is_duplicated().any()), None
    )


def paired_axes(survey: Survey, namer: str | None, table: str) -> dict[str, str]:
    """Return the axis left of each sample, if each has its own, as spectrometers write them."""
    numeric = [j for j, kind in enumerate(survey.kinds) if kind == "numbers"]
    names = [survey.names[j] for j in numeric]
    if len(names) < 4 or len(names) % 2 or names[0] != namer:
        return {}
    axes = survey.values[:, numeric[::2]].T
    if not all(_is_even(_filled(axis)) for axis in axes):
        return {}
    # Each scan records the wavelengths that it reached, which differ a little.
    if not (np.abs(axes - axes[0]) >= np.abs(np.diff(_filled(axes[0]))).min() / 2).any():
        return dict(zip(names[1::2], names[::2], strict=True))
    if survey.unnamed == set(names[1::2]) or names[2] == f"{names[0]}_2":
        raise InputError(
            f"each sample of {table} has an axis of its own, and they differ.\n"
            "Resample them to one axis, or leave out those that differ."
        )
    return {}


def samples_among(numeric: list[str], survey: Survey, namer: str | None) -> list[str]:
    """Return the columns that neither describe the variables nor sum up the others."""
    suspects = _named_as_annotations(numeric, survey, namer)
    plain = _without_statistics([name for name in numeric if name not in suspects])
    if not plain:
        return _without_statistics(numeric)
    if len(plain) > 2 and _ends_with_sum(_complete_rows(survey, plain)):
        plain.pop()
    kept = {*plain, *_ranking_alike(sorted(suspects), plain, survey)}
    return [name for name in numeric if name in kept]


def _named_as_annotations(numeric: list[str], survey: Survey, namer: str | None) -> set[str]:
    of_features = any(map(_FEATURES.search, [*survey.texts, namer or ""]))
    of_features |= len(survey.values) > _MANY_VARIABLES or not survey.complete
    found = {
        name
        for name in numeric
        if _AXIS.fullmatch(survey.repeated.get(name, name))
        or (of_features and _PLACE.fullmatch(name))
    }
    # Where most columns are named like ids, that is what the samples are called.
    ids = {name for name in numeric if is_id_name(name) and not name.isalpha()}
    return found | ids if 2 * len(ids) < len(numeric) else found


def _without_statistics(names: list[str]) -> list[str]:
    """Leave out the results of tests, and a closing Mean or Total with the like of SD after it."""
    names = [name for name in names if not _TEST.fullmatch(name)]
    closing = list(takewhile(lambda name: says(f"{SUMMARY}|{MAYBE_SUMMARY}", name), names[::-1]))
    # Max alone may be somebody.
    while closing and not says(f"{SUMMARY}|min|max" if closing[1:] else SUMMARY, closing[-1]):
        closing.pop()
    return names[: len(names) - len(closing)]


def _ends_with_sum(values: Floats) -> bool:
    """Return whether the last column is the sum of the others, as pandas's "All" is."""
    enough = values.any(axis=1).sum() >= _FEWEST_STEPS
    return bool(enough and np.allclose(values[:, :-1].sum(axis=1), values[:, -1], atol=0))


def _ranking_alike(suspects: list[str], samples: list[str], survey: Survey) -> list[str]:
    """Return the suspects that rank the variables as the samples do: RT may be room temperature."""
    if not suspects or len(samples) < 2:
        return []
    samples = samples[:_MOST_COMPARED]
    values = _complete_rows(survey, [*samples, *suspects])
    if len(values) < _FEWEST_RANKED:
        return []
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in values.T], float)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1)
    likeness = ranks @ ranks[: len(samples)].T
    usual = np.median(likeness[np.triu_indices(len(samples), 1)])
    alike = (np.median(likeness[len(samples) :], axis=1) > 0.8 * usual) & (usual > 0.6)
    return [name for name, found in zip(suspects, alike, strict=True) if found]


def _complete_rows(survey: Survey, names: list[str]) -> Floats:
    position = {name: j for j, name in enumerate(survey.names)}
    values = survey.values[:, [position[name] for name in names]]
    return values[np.isfinite(values).all(axis=1)]


def _filled(column: Floats) -> Floats:
    return column[~np.isnan(column)]


def _is_ordered(column: Floats) -> bool:
    return len(column) > _FEWEST_STEPS and bool(in_order(column))


def _is_even(column: Floats) -> bool:
    steps = np.abs(np.diff(column))
    return _is_ordered(column) and bool(steps.max() < 3 * steps.min())
