"""`eigenlens transform`: stream new rows through a saved model."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.analysis.document import Section, printable, to_text
from eigenlens.analysis.summary.extent import BRIEF
from eigenlens.analysis.summary.rows import outlier_parts
from eigenlens.analysis.unusual import Unusual
from eigenlens.analysis.wording import counted
from eigenlens.cli.terminal import ProgressBar, standard_output, tell
from eigenlens.files import atomic
from eigenlens.model import load
from eigenlens.model.scoring import score_batches
from eigenlens.tables import TableWriter, check_format


def score_file(
    model_path: str,
    data: str | list[str],
    output: str,
    outliers: bool,
    missing: str | None,
    reading: dict[str, Any],
) -> None:
    """Write the scores of `data`, and say on standard error what became of its rows."""
    if output != "-":
        check_format(output)
    model = load(model_path)
    model = replace(model, missing=missing) if missing else model
    limits = model.limit_pair(new_rows=True) if outliers else None
    n_rows = n_incomplete = n_unscored = 0
    # A bar would be torn by rows that are printed beside it.
    with ProgressBar(wanted=output != "-" or not sys.stdout.isatty()) as progress:
        progress("Opening the data", None)
        table = model.open(data, **reading)
        unusual = limits and model.limits and Unusual(limits, model.limits.level, table.roles.id)
        with _destination(output, [Path(model_path), *table.paths]) as write:
            for block in score_batches(model, table.batches(partial(progress, "Scoring rows"))):
                write(block.scores_frame(table.roles, limits, predict=True))
                n_rows += len(block.values)
                n_incomplete += int(block.incomplete.sum())
                n_unscored += int((block.weights == 0).sum())
                if unusual:
                    unusual.add(block)

    for note in table.notes:
        tell(f"note: {note}")
    if n_estimated := n_incomplete - n_unscored:
        tell(f"note: missing values were estimated in {counted(n_estimated, 'row')}.")
    if n_unscored:
        tell(f"note: gaps leave {counted(n_unscored, 'row')} without scores.")
    if unusual:
        tell(to_text("", [Section("Outliers", outlier_parts(unusual, BRIEF))]).lstrip())
    if output != "-":
        tell(f"Wrote {counted(n_rows, 'row')} to {output}.")


@contextmanager
def _destination(output: str, inputs: list[Path]) -> Iterator[Callable[[pl.DataFrame], None]]:
    if output != "-":
        with atomic(output, inputs) as draft, TableWriter(draft) as writer:
            yield writer.write
        return
    with standard_output(), TableWriter(sys.stdout.buffer) as writer:
        yield (lambda rows: writer.write(_tamed(rows))) if sys.stdout.isatty() else writer.write


def _tamed(rows: pl.DataFrame) -> pl.DataFrame:
    """Spell out control characters, for rows that go straight to a terminal."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    return rows.with_columns(text.map_elements(printable, pl.String)).rename(printable)
