"""How much a summary shows."""

from typing import NamedTuple

from eigenlens.analysis.document import Grid
from eigenlens.analysis.findings import Findings
from eigenlens.engine import Array


class Extent(NamedTuple):
    """The most of each thing that a summary shows."""

    names: int
    eigenvalues: int
    components: int
    variables: int  #: With more, each component lists its strongest instead.
    strongest: int
    rows: int


# The brief summary of any table stays within two screens.
BRIEF = Extent(names=16, eigenvalues=10, components=6, variables=30, strongest=5, rows=5)
FULL = Extent(names=100, eigenvalues=25, components=10, variables=100, strongest=10, rows=25)


def component_grid(found: Findings, rows: dict[str, Array], form: str, extent: Extent) -> Grid:
    """Return named rows of one number for each component."""
    titles = found.model.component_names[: extent.components]
    cells = [[name, *(format(v, form) for v in row[: len(titles)])] for name, row in rows.items()]
    if len(cells) > extent.variables:
        cells[extent.variables :] = [["...", *[""] * len(titles)]]
    return Grid(["", *titles], cells)
