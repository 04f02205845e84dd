"""One analysis, from the data and the options to the result and its files."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from eigenlens.analysis import frames
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.fitting import fit_table, with_limits
from eigenlens.analysis.options import COLUMNS, READING, Options
from eigenlens.analysis.reading import Progress, Reader, silently
from eigenlens.analysis.result import Analysis
from eigenlens.analysis.survey import survey_rows
from eigenlens.errors import InputError
from eigenlens.files import Outputs
from eigenlens.model.scoring import Scored
from eigenlens.tables import (
    ReadOptions,
    RoleOptions,
    TableWriter,
    check_format,
    open_table,
    write_table,
)

P = ParamSpec("P")

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".parquet", ".arrow", ".npy")


def _with_options(
    options: Callable[P, Options],
) -> Callable[[Callable[..., Analysis]], Callable[Concatenate[Any, P], Analysis]]:
    """Give a function the keywords of `Options`, for type checkers, `help` and completion."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        keywords = inspect.signature(options).parameters.values()
        function.__signature__ = own.replace(parameters=[own.parameters["data"], *keywords])
        entries = (
            f"{option.name} : default {option.default!r}\n    {option.metadata['help']}"
            for option in fields(Options)
        )
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(
            "**options", "\n".join(entries)
        )
        return function

    return decorate


@_with_options(Options)
def analyze(data: Any, **options: Any) -> Analysis:
    """Find the principal components of a table, with the options of ``eigenlens fit``.

    Parameters
    ----------
    data : path, list of paths, data frame or array
        One row for each sample. The measurement columns are found unaided.
    **options

    Returns
    -------
    Analysis
        The summary, labelled tables, charts, the report and the model.

    Examples
    --------
    >>> result = eigenlens.analyze("penguins.csv", label="species")
    >>> print(result)
    >>> result.plot.biplot()
    """
    known = [option.name for option in fields(Options)]
    for name in options.keys() - known:
        likely = get_close_matches("components" if name == "k" else name, known, 1)
        hint = f" Did you mean {likely[0]!r}?" if likely else ""
        raise TypeError(f"analyze() has no option {name!r}.{hint}")
    return run(data, Options(**options))


def run(data: Any, options: Options, progress: Progress = silently) -> Analysis:
    """Analyse `data`, and write every file that the options name, or none of them."""
    for path in filter(None, (options.scores, options.loadings)):
        check_format(path)
    progress("Opening the data", None)
    table = open_table(
        data,
        ReadOptions(**options.group(READING)),
        RoleOptions(**options.group(COLUMNS), classify=options.classify),
        allow_missing=options.missing != "error",
    )
    reader = Reader(table, progress)
    with Outputs(table.paths) as outputs:
        # A name that cannot be written is refused now, and not after the work.
        drafts = {"plots": outputs.folder(options.plots)} if options.plots else {}
        for name in ("scores", "loadings", "report", "model"):
            if path := getattr(options, name):
                drafts[name] = outputs.file(path)
        _spare_tables(options)
        found = _survey(reader, fit_table(reader, options), drafts.get("scores"))
        analysis = Analysis(reader, found)
        _write(analysis, found, drafts, progress)
    reader.progress = silently
    return analysis


def _spare_tables(options: Options) -> None:
    """Catch `fit --report *.csv`, where the first table is taken for the name of the report."""
    for name in ("report", "model"):
        path = Path(getattr(options, name) or "")
        if path.suffix.lower() in _TABLE_SUFFIXES and path.exists():
            raise InputError(f"--{name} would overwrite the table {path}.\nChoose another name.")


def _survey(reader: Reader, found: Findings, scores: Path | None) -> Findings:
    """Make the further pass, if an option needs it or it is free."""
    options, roles, model = found.options, found.roles, found.model
    pictures = bool(options.plots or options.report)
    needed = pictures or scores or options.outliers or options.classify or roles.supplementary
    wanted = roles.label is not None and (reader.table.in_memory or options.details)
    if not (model.n_components and (needed or wanted)):
        return found
    limits = None
    if options.outliers or pictures:
        model = with_limits(model, reader, options.level)
        limits = model.limit_pair(new_rows=False)

    with TableWriter(scores) if scores else nullcontext() as writer:

        def write(block: Scored) -> None:
            if writer:
                writer.write(block.scores_frame(roles, limits if options.outliers else None))

        survey = survey_rows(reader, model, limits=limits, sample=pictures, each=write)
    return replace(found, model=model).with_survey(survey)


def _write(
    analysis: Analysis, found: Findings, drafts: dict[str, Path], progress: Progress
) -> None:
    if "loadings" in drafts:
        write_table(frames.by_variable(found.model, found.model.loadings), drafts["loadings"])
    if "model" in drafts:
        from eigenlens.model.archive import write_model

        progress("Saving the model", None)
        write_model(analysis.model, drafts["model"])
    if "plots" in drafts:
        progress("Drawing the charts", None)
        analysis.plot.save(drafts["plots"], found.options.plot_format)
    if "report" in drafts:
        from eigenlens.report import write_report

        progress("Writing the report", None)
        write_report(analysis, drafts["report"])
