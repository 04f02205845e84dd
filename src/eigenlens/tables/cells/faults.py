"""Report a cell that cannot be used, with its place and the way out."""

from collections.abc import Callable, Sequence

import numpy as np

from eigenlens.errors import InputError
from eigenlens.tables.cells.grid import DASHES, UNCALCULATED, Form, Grid
from eigenlens.tables.part import Flags, Floats, Request
from eigenlens.tables.wording import quoted, shell_word


def check_cells(
    grid: Grid,
    columns: Sequence[int],
    request: Request,
    faults: Flags,
    place: Callable[[int], str],
) -> None:
    """Raise an error about the first of the flagged cells, if there is one."""
    if not faults.any():
        return
    i, j = divmod(int(faults.argmax()), faults.shape[1])
    name, at, form = request.numbers[j], place(grid.lines[i]), grid.form[i, columns[j]]
    text = grid.row(i)[columns[j]]
    cell, otherwise = quoted(text), _otherwise(name, request)
    if text == UNCALCULATED:
        raise InputError(
            f"column {quoted(name)} has a formula on {at} whose result was not saved.\n"
            f"Recalculate and save the workbook in a spreadsheet program{otherwise}."
        )
    if np.isinf(grid.value[i, columns[j]]):
        raise _infinite_value(name, at, otherwise)
    if form >= Form.EITHER_POINT and (grid.unit[:, columns[j]] == grid.unit[i, columns[j]]).all():
        raise InputError(
            f"column {quoted(name)} has {cell} on {at}, which may be a decimal or thousands.\n"
            "Name the decimal mark with --decimal . or --decimal , (or correct the cell)."
        )
    if text in DASHES:
        raise InputError(
            f"column {quoted(name)} has {cell} on {at}, which may be a zero or a gap.\n"
            f"Write 0 or NA for it{otherwise}."
        )
    if len(grid) > 1 and not grid.numbers[:, columns[j]].any():
        raise InputError(
            f"column {quoted(name)} holds text, such as {cell} on {at}, not numbers.\n"
            + (
                f"Make it the --label or --id{otherwise}."
                if otherwise
                else "The model needs numbers."
            )
        )
    if otherwise and faults[:, j].sum() > 1:
        otherwise += ". If it names or groups the rows, make it the --id or --label"
    raise InputError(
        f"column {quoted(name)} is numeric except for {cell} on {at}.\nCorrect the cell{otherwise}."
    )


def check_values(values: Floats, request: Request, place: Callable[[int], str]) -> None:
    """Raise an error about the first infinite value, or the first gap where none is allowed."""
    if np.isfinite(values).all():
        return
    faults = np.isinf(values)
    faults[:, : request.n_required] |= np.isnan(values[:, : request.n_required])
    if faults.any():
        i, j = divmod(int(faults.argmax()), faults.shape[1])
        name = request.numbers[j]
        if np.isinf(values[i, j]):
            raise _infinite_value(name, place(i), _otherwise(name, request))
        raise _missing_value(name, place(i))


def _otherwise(name: str, request: Request) -> str:
    """Return the other way out, where there is one."""
    return "" if request.fixed else f", or leave the column out with --exclude {shell_word(name)}"


def _missing_value(name: str, at: str) -> InputError:
    """Return the error for a gap where none is allowed."""
    return InputError(
        f"column {quoted(name)} has a missing value on {at}.\n"
        "Fill it in, or use --missing impute or --missing drop."
    )


def _infinite_value(name: str, at: str, otherwise: str) -> InputError:
    """Return the error for an infinite value."""
    return InputError(
        f"column {quoted(name)} has an infinite value on {at}.\n"
        f"Correct or empty the cell{otherwise}."
    )
