"""Turn the fields of `Options` into a command's flags, and list them by group in its help."""

from dataclasses import Field, fields
from itertools import groupby
from typing import Any

import click

from eigenlens.analysis.options import NAMES, Options

_SHORT = {"components": ["-k"]}


class Flag(click.Option):
    """An option that belongs under a heading of the help."""

    def __init__(self, *names: str, group: str, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.group = group


class GroupedCommand(click.Command):
    """A command whose help has a section for each group of flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (p for p in self.get_params(ctx) if isinstance(p, click.Option))
        for heading, members in groupby(options, lambda p: getattr(p, "group", "Options")):
            with formatter.section(heading):
                formatter.write_dl([row for p in members if (row := p.get_help_record(ctx))])


def flags(group: str | None = None) -> list[click.Parameter]:
    """Return the flags for the options of one group, or for all of them."""
    return [
        _flag(option) for option in fields(Options) if group in (None, option.metadata["group"])
    ]


def _flag(option: Field[Any]) -> Flag:
    """Values stay text here, so that `Options` reads and checks them in one place."""
    name, default = option.name.replace("_", "-"), option.default
    switch, several = isinstance(default, bool), option.metadata["metavar"] == NAMES
    return Flag(
        *_SHORT.get(option.name, []),
        f"--{name}/--no-{name}" if default is True else f"--{name}",
        is_flag=switch or None,
        multiple=several,
        default=default if switch or default is None else str(default),
        show_default=True,
        callback=(lambda _, __, names: list(names) or None) if several else None,
        **option.metadata,
    )
