"""The commands, and how their failures are told."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from eigenlens import __version__
from eigenlens.analysis.options import OUTPUT, READING, Options
from eigenlens.analysis.run import run
from eigenlens.cli.flags import with_flags
from eigenlens.cli.terminal import ProgressBar, show, tell
from eigenlens.errors import InputError

_BAD_INPUT = 2
_OUTPUTS = ("scores", "loadings", "plots", "report", "model")

Data = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="Text, Excel, Parquet, Arrow or .npy files, a Parquet folder, or - for stdin.",
    ),
]

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})


def dispatch(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` name, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            status = typer.main.get_command(app).main(
                list(arguments) or ["--help"], "eigenlens", standalone_mode=False
            )
    except InputError as error:
        tell(f"error: {error}")
    except typer.TyperException as error:
        tell(f"error: {error.format_message()}\n{_way_out(arguments[0])}")
    except MemoryError:
        tell("error: there is not enough memory.\nUse fewer columns, or keep fewer components.")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        tell(f"error: {error.strerror or error}{place}.")
    else:
        return int(status or 0)
    return _BAD_INPUT


def _way_out(first: str) -> str:
    if first in ("fit", "transform", "demo"):
        return f"See `eigenlens {first} --help`."
    return f"Try `eigenlens fit {first}`." if "." in first else "See `eigenlens --help`."


def _print_version(wanted: bool) -> None:
    if wanted:
        show(f"eigenlens {__version__}")
        raise typer.Exit


@app.callback()
def eigenlens(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Principal component analysis, from a raw table to a report. Try: eigenlens demo"""


@app.command()
@with_flags()
def fit(
    data: Data,
    *,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json", metavar="", help="Print JSON in place of the summary.", rich_help_panel=OUTPUT
        ),
    ] = False,
    **flags: Any,
) -> None:
    """Find the principal components of a table, and print a summary."""
    options = Options(**flags)
    with ProgressBar() as progress:
        analysis = run(_one_or_many(data), options, progress)
        progress("Summing up", None)
        record = analysis.to_dict() if as_json else None
        text = json.dumps(record, allow_nan=False) if record else analysis.summary()
    show(text)
    for note in record["notes"] if record else ():
        tell(f"note: {note}")
    if written := [str(path) for name in _OUTPUTS if (path := getattr(options, name))]:
        tell(f"Wrote {', '.join(written)}.")


@app.command()
@with_flags(READING)
def transform(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file from fit --model.")],
    data: Data,
    output: Annotated[
        str,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .parquet or .xlsx file. By default, CSV goes to standard output.",
            show_default=False,
        ),
    ] = "-",
    outliers: Annotated[
        bool,
        typer.Option(
            "--outliers", metavar="", help="Add T2, Q and whether either is beyond its limit."
        ),
    ] = False,
    missing: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="impute, drop or error. By default, as in the fit."),
    ] = None,
    **reading: Any,
) -> None:
    """Score new rows with a saved model. Columns are matched by name."""
    from eigenlens.cli.transform import score_file

    score_file(model, _one_or_many(data), output, outliers, missing, reading)


@app.command()
def demo() -> None:
    """Analyse Fisher's irises, and write the data, charts and report into eigenlens-demo/."""
    from eigenlens.cli.demo import run_demo

    run_demo(Path("eigenlens-demo"))


def _one_or_many(data: list[str]) -> str | list[str]:
    return data[0] if len(data) == 1 else data
