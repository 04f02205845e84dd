"""Files and data frames in, named numeric blocks out, with a note of each decision taken."""

from eigenlens.tables.batches import Batch
from eigenlens.tables.cells.grid import MISSING
from eigenlens.tables.cells.notation import as_numbers
from eigenlens.tables.columns.roles import Roles
from eigenlens.tables.new_data import open_new_data
from eigenlens.tables.opening import open_table
from eigenlens.tables.options import ReadOptions, RoleOptions
from eigenlens.tables.table import Table
from eigenlens.tables.writing import TableWriter, check_format, write_table

__all__ = [
    "MISSING",
    "Batch",
    "ReadOptions",
    "RoleOptions",
    "Roles",
    "Table",
    "TableWriter",
    "as_numbers",
    "check_format",
    "open_new_data",
    "open_table",
    "write_table",
]
