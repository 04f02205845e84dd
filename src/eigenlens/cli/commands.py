"""The commands, and how their failures are told."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from eigenlens import __version__
from eigenlens.analysis.options import OUTPUT, READING, Options
from eigenlens.analysis.run import run
from eigenlens.cli.flags import Flag, GroupedCommand, flags
from eigenlens.cli.terminal import ProgressBar, show, tell
from eigenlens.errors import InputError

_CLOSED_PIPE, _BAD_INPUT = 1, 2
_OUTPUTS = ("scores", "loadings", "plots", "report", "model")
_DATA = "DATA is text, Excel, Parquet, Arrow or .npy files, a Parquet folder, or - for stdin."
_JSON = Flag(
    "--json", "as_json", group=OUTPUT, is_flag=True, help="Print JSON in place of the summary."
)


def dispatch(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` name, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            with app.make_context("eigenlens", list(arguments) or ["--help"]) as context:
                app.invoke(context)
    except click.exceptions.Exit as early:
        return early.exit_code
    except BrokenPipeError:
        return _CLOSED_PIPE
    except InputError as error:
        tell(f"error: {error}")
    except click.ClickException as error:
        tell(f"error: {error.format_message()}\n{_way_out(arguments[0])}")
    except MemoryError:
        tell("error: there is not enough memory.\nUse fewer columns, or keep fewer components.")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        tell(f"error: {error.strerror or error}{place}.")
    else:
        return 0
    return _BAD_INPUT


def _way_out(first: str) -> str:
    if first in ("fit", "transform", "demo"):
        return f"See `eigenlens {first} --help`."
    return f"Try `eigenlens fit {first}`." if "." in first else "See `eigenlens --help`."


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="eigenlens %(version)s", help="Print the version.")
def app() -> None:
    """Principal component analysis, from a raw table to a report. Try: eigenlens demo"""


@app.command(cls=GroupedCommand, params=[*flags(), _JSON], epilog=_DATA)
@click.argument("data", nargs=-1, required=True)
def fit(data: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Find the principal components of a table, and print a summary."""
    options = Options(**given)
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


@app.command(cls=GroupedCommand, params=flags(READING), epilog=_DATA)
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="A .csv, .parquet or .xlsx file. By default, CSV goes to standard output.",
)
@click.option("--outliers", is_flag=True, help="Add T2, Q and whether either is beyond its limit.")
@click.option("--missing", metavar="HOW", help="impute, drop or error. By default, as in the fit.")
def transform(
    model: str,
    data: tuple[str, ...],
    output: str,
    outliers: bool,
    missing: str | None,
    **reading: Any,
) -> None:
    """Score new rows with a MODEL from fit --model. Columns are matched by name."""
    from eigenlens.cli.transform import score_file

    score_file(model, _one_or_many(data), output, outliers, missing, reading)


@app.command()
def demo() -> None:
    """Analyse Fisher's irises. The data, charts and report go into eigenlens-demo/."""
    from eigenlens.cli.demo import run_demo

    run_demo(Path("eigenlens-demo"))


def _one_or_many(data: tuple[str, ...]) -> str | list[str]:
    return data[0] if len(data) == 1 else list(data)
