"""From a table to its model, on this machine or a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.analysis.findings import Findings
from eigenlens.analysis.options import Options
from eigenlens.analysis.reading import Census, Reader, blocks_of
from eigenlens.engine import Block, PartsSource, Settings, Source, connect, decompose
from eigenlens.errors import InputError
from eigenlens.model import Model
from eigenlens.stats.bootstrap import bootstrap
from eigenlens.stats.imputation import EmptyColumnError, decompose_with_gaps
from eigenlens.stats.limits import limits_for
from eigenlens.stats.retention import rule_for
from eigenlens.stats.rotation import rotate
from eigenlens.tables import Roles

_NEED_COMPONENTS = (
    *("rotate", "outliers", "classify", "bootstrap"),
    *("scores", "loadings", "plots", "report", "model"),
)


def fit_table(reader: Reader, options: Options) -> Findings:
    """Decompose a table. One that is tall and has no gaps is read once."""
    with _source(reader, options) as source:
        model = _decompose(source(f"Reading {reader.table.name}"), reader, options)
        census = reader.census or _count(source("Counting rows"), model, options)
        intervals = None
        if options.bootstrap:
            rows = _fitted_rows(source("Resampling"), options.missing)
            intervals = bootstrap(
                model.decomposition, rows, options.bootstrap, rotation=model.rotation
            )
    table = reader.table
    return Findings(table.name, options, table.roles, tuple(table.notes), census, model, intervals)


def with_limits(model: Model, reader: Reader, level: float) -> Model:
    """Return the model with its outlier limits. The rows are read again only if they are few."""
    if model.limits:
        return model
    rows = _fitted_rows(reader.source("Setting outlier limits"), model.missing)
    filled = model.imputer.filled(rows) if model.imputer else rows
    return replace(model, limits=limits_for(model.decomposition, filled, level))


def require_components(model: Model, purpose: str) -> None:
    """Refuse what cannot be done when a rule has kept nothing."""
    if not model.n_components:
        raise InputError(
            f"no component stands out from noise, so there is none for {purpose}.\n"
            "To keep some all the same, give a count, such as -k 2."
        )


@contextmanager
def _source(reader: Reader, options: Options) -> Iterator[Callable[[str], Source]]:
    """Yield what gives the table's rows, for a task of some name."""
    table = reader.table
    if options.scheduler is None:
        yield reader.source
        return
    if not table.paths:
        raise InputError(
            "--scheduler needs files that the workers can read.\n"
            "Give their paths, or fit a Dask array with eigenlens.PCA."
        )
    reader.progress("Fitting on the cluster", None)
    with connect(options.scheduler) as client:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        readers = [partial(blocks_of, part) for part in table.parts]
        try:
            yield lambda _: PartsSource(readers, len(table.roles.measurements), client)
        except (CancelledError, KilledWorker) as error:
            raise InputError(
                f"the cluster at {options.scheduler} lost its scheduler or its workers part-way.\n"
                "See their logs, and run this again."
            ) from error


def _decompose(source: Source, reader: Reader, options: Options) -> Model:
    roles = reader.table.roles
    settings = Settings(
        rule_for(options.components),
        options.standardize,
        options.center,
        options.ddof,
        full_spectrum=True,
    )
    try:
        if options.missing == "impute":
            fit, imputer = decompose_with_gaps(source, settings)
        else:
            fit, imputer = decompose(_fitted_rows(source, options.missing), settings), None
    except EmptyColumnError as error:
        name = roles.measurements[error.column]
        raise InputError(f'column "{name}" has no values.\nLeave it out with --exclude.') from error
    except InputError as error:
        _explain_too_few_rows(reader, options, error)
        raise
    for name in _NEED_COMPONENTS:
        if getattr(options, name):
            require_components(Model(fit), f"--{name}")
    return Model(
        fit,
        None if _is_bare(roles) else roles.measurements,
        imputer,
        missing=options.missing,
        rotation=rotate(fit, options.rotate) if options.rotate else None,
        id=roles.id,
        label=roles.label,
    )


def _is_bare(roles: Roles) -> bool:
    """Return whether a table is nameless numbers and nothing else, as new rows must then be."""
    numbered = tuple(f"V{number + 1}" for number in range(len(roles.measurements)))
    return roles == Roles(numbered)


def _explain_too_few_rows(reader: Reader, options: Options, error: InputError) -> None:
    """Say in the table's terms what the engine can only say of its numbers."""
    census, name = reader.census, reader.table.name
    if census is None:
        return
    if census.n_rows < 2:
        raise InputError(
            f"{name} has {'only one row' if census.n_rows else 'no rows'}, and variance needs at "
            "least 2.\nIf the samples are in columns, use --transpose."
        ) from error
    if options.missing == "drop" and census.n_rows - census.n_incomplete < 2:
        worst = reader.table.roles.measurements[int(np.argmax(census.missing_cells))]
        raise InputError(
            f"--missing drop leaves {census.n_rows - census.n_incomplete} of the {census.n_rows:,} "
            f'rows of {name}.\nUse --missing impute, or --exclude columns with gaps: "{worst}" has '
            "the most."
        ) from error


def _count(source: Source, model: Model, options: Options) -> Census:
    """Count a cluster's rows, with no further pass if the fit shows that it used them all."""
    fit, imputer = model.decomposition, model.imputer
    gaps = options.missing == "drop" or (
        imputer and (imputer.n_empty_rows or imputer.missing_cells.any())
    )
    if gaps or options.weights is not None:
        return source.reduce(Census.of, Census.merge)
    return Census(fit.n_rows, np.zeros(len(fit.mean), np.int64))


def _fitted_rows(source: Source, missing: str) -> Source:
    return source.through(_complete_rows) if missing == "drop" else source


def _complete_rows(block: Block) -> Block:
    complete = ~np.isnan(block.values).any(axis=1)
    if complete.all():
        return block
    return Block(block.values[complete], None if block.weights is None else block.weights[complete])
