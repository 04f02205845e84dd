"""Turn the fields of `Options` into a command's flags."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any, TypeVar

import typer

from eigenlens.analysis.options import NAMES, Options

Command = TypeVar("Command", bound=Callable[..., None])

_SHORT = {"components": ["-k"]}


def with_flags(group: str | None = None) -> Callable[[Command], Command]:
    """Replace a command's ``**options`` by the options of one group, or by all of them."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        chosen = (option for option in fields(Options) if group in (None, option.metadata["group"]))
        # The command's own keyword-only flags are listed last.
        parameters = sorted([*map(_parameter, chosen), *own], key=lambda p: p.kind)
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def _parameter(option: Field[Any]) -> inspect.Parameter:
    """Values stay text here, so that `Options` reads and checks them in one place."""
    flag, default, metavar = (
        option.name.replace("_", "-"),
        option.default,
        option.metadata["metavar"],
    )
    kind: Any = bool if isinstance(default, bool) else list[str] if metavar == NAMES else str
    if kind is str and default is not None:
        default = str(default)
    declared = typer.Option(
        *_SHORT.get(option.name, []),
        f"--{flag}/--no-{flag}" if default is True else f"--{flag}",
        metavar=metavar or "",
        help=option.metadata["help"],
        rich_help_panel=option.metadata["group"],
    )
    annotation = Annotated[kind | None if default is None else kind, declared]  # type: ignore[valid-type]
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
