"""The options of `analyze` and `eigenlens fit`: their names, defaults and help, stated once."""

# `_option` returns a dataclass field, and not a shared default.
# ruff: noqa: RUF009

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files import StrPath
from eigenlens.model.model import MISSING
from eigenlens.stats.bootstrap import MIN_RESAMPLES
from eigenlens.stats.retention import rule_for
from eigenlens.stats.rotation import METHODS

ANALYSIS, COLUMNS, READING, FURTHER, OUTPUT = (
    "The analysis",
    "Columns",
    "Reading the file",
    "Further analysis",
    "Output",
)
NAMES = "NAMES"

Names = str | Sequence[str] | None


def _option(group: str, default: Any, metavar: str | None, text: str) -> Any:
    return field(default=default, metadata={"group": group, "metavar": metavar, "help": text})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to analyse, how, and what to write."""

    components: int | float | str = _option(
        ANALYSIS,
        "auto",
        "K",
        "How many to keep: a count, a share of the variance such as 0.9, all, kaiser, mle or "
        "parallel. auto is parallel analysis, but at least 2.",
    )
    standardize: bool = _option(
        ANALYSIS, True, None, "Give every column variance 1, so that units do not matter."
    )
    center: bool = _option(ANALYSIS, True, None, "Subtract each column's mean.")
    ddof: int = _option(ANALYSIS, 1, "N", "Variances are divided by n - ddof.")
    missing: str = _option(
        ANALYSIS,
        "impute",
        "HOW",
        "impute estimates missing values, drop leaves out their rows, and error refuses them.",
    )
    scheduler: str | None = _option(ANALYSIS, None, "ADDRESS", "Fit on this Dask cluster.")

    columns: Names = _option(
        COLUMNS, None, NAMES, "The measurements, as a,b,c or first..last. Overrides every guess."
    )
    exclude: Names = _option(COLUMNS, None, NAMES, "Columns to leave out.")
    label: str | None = _option(COLUMNS, None, "NAME", "The column that groups or colours rows.")
    id: str | None = _option(COLUMNS, None, "NAME", "The column that names rows.")
    weights: str | None = _option(COLUMNS, None, "NAME", "The column of row weights.")
    supplementary: Names = _option(
        COLUMNS, None, NAMES, "Columns to relate to the components, without fitting them."
    )

    transpose: bool = _option(READING, False, None, "The samples are in columns.")
    sheet: str | int | None = _option(READING, None, "SHEET", "A sheet's name, or number from 1.")
    delimiter: str | None = _option(READING, None, "CHAR", "What separates cells.")
    decimal: str | None = _option(READING, None, "CHAR", "The decimal mark: a point or a comma.")
    header: bool | int | str | None = _option(
        READING, None, "LINE", "Whether columns have names: yes, no, or the number of their line."
    )
    encoding: str | None = _option(READING, None, "NAME", "The text encoding, such as cp1251.")

    rotate: str | None = _option(FURTHER, None, "METHOD", "Rotate by varimax or promax.")
    outliers: bool = _option(FURTHER, False, None, "Find unusual rows, by T2 and Q.")
    level: float = _option(
        FURTHER, 0.95, "SHARE", "The share of clean rows that should pass both outlier limits."
    )
    classify: str | None = _option(
        FURTHER, None, "NAME", "Find the cuts on the first component that best predict this column."
    )
    bootstrap: int | None = _option(
        FURTHER, None, "N", "Give 95% intervals for shares and loadings, from N resamples."
    )

    details: bool = _option(OUTPUT, False, None, "Give longer tables and more statistics.")
    scores: StrPath | None = _option(OUTPUT, None, "FILE", "Write scores: .csv, .parquet or .xlsx.")
    loadings: StrPath | None = _option(OUTPUT, None, "FILE", "Write loadings, in the same formats.")
    plots: StrPath | None = _option(OUTPUT, None, "DIR", "Write every chart into this folder.")
    plot_format: str = _option(OUTPUT, "png", "TYPE", "The charts' format: png, svg or pdf.")
    report: StrPath | None = _option(OUTPUT, None, "FILE", "Write the HTML report.")
    model: StrPath | None = _option(OUTPUT, None, "FILE", "Save the model, to score new rows.")

    def __post_init__(self) -> None:
        for name in ("components", "ddof", "level", "bootstrap"):
            object.__setattr__(self, name, _as_number(getattr(self, name)))
        rule_for(self.components)
        self._require("components", self.components != 0, "keep at least 1")
        self._require("ddof", _is_count(self.ddof, 0), "give a whole number, usually 0 or 1")
        in_range = isinstance(self.level, Real) and 0 < self.level < 1
        self._require("level", in_range, "give a share between 0 and 1, such as 0.99")
        enough = self.bootstrap is None or _is_count(self.bootstrap, MIN_RESAMPLES)
        self._require("bootstrap", enough, f"give {MIN_RESAMPLES} resamples or more, say 1000")
        self._require("missing", self.missing in MISSING, "use impute, drop or error")
        self._require("rotate", self.rotate in (None, *METHODS), "use varimax or promax")
        known = self.plot_format in ("png", "svg", "pdf")
        self._require("plot_format", known, "use png, svg or pdf")
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(option.default, bool):
                self._require(option.name, isinstance(value, bool | np.bool_), "use True or False")
            elif option.metadata["metavar"] in ("FILE", "DIR"):
                named = value is None or hasattr(value, "__fspath__") or isinstance(value, str)
                self._require(option.name, named and value not in ("", "-"), "give a path")
            elif option.metadata["metavar"] == "NAME":
                self._require(
                    option.name, value is None or np.isscalar(value), "give a column's name"
                )

    def group(self, name: str) -> dict[str, Any]:
        """Return the options of one group, by name."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.metadata["group"] == name}

    def _require(self, name: str, condition: bool, remedy: str) -> None:
        if not condition:
            value = getattr(self, name)
            shown = repr(value) if value is None or np.isscalar(value) else type(value).__name__
            raise InputError(f"--{name.replace('_', '-')} cannot be {shown}: {remedy}.")


def _as_number(value: Any) -> Any:
    """Read a number as it was typed: 3 is a count, and 0.9 or 90% a share."""
    if isinstance(value, str):
        with suppress(ValueError):
            return int(value)
        with suppress(ValueError):
            return float(value[:-1]) / 100 if value.endswith("%") else float(value)
    return value


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
