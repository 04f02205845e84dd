"""`eigenlens demo`: Iris, from the table to the report."""

from pathlib import Path

from eigenlens.analysis.options import Options
from eigenlens.analysis.run import run
from eigenlens.cli.terminal import ProgressBar, show, tell
from eigenlens.datasets import IRIS, IRIS_CREDIT
from eigenlens.errors import InputError
from eigenlens.files import Outputs


def run_demo(folder: Path) -> None:
    """Write the data, its credit, the charts and the report into `folder`."""
    data, report = folder / IRIS.name, folder / "report.html"
    # People edit the sample to see what happens, and their edits are theirs.
    if data.exists() and data.read_bytes() != IRIS.read_bytes():
        raise InputError(
            f"{data} has been changed, and the demo would overwrite it.\n"
            "Move it, or run the demo in another folder."
        )
    with Outputs() as outputs, ProgressBar() as progress:
        draft = outputs.folder(folder)
        analysis = run(IRIS, Options(plots=draft, report=draft / report.name), progress)
        (draft / data.name).write_bytes(IRIS.read_bytes())
        (draft / "CREDIT.txt").write_text(IRIS_CREDIT + "\n", encoding="utf-8")
    show(analysis.summary())
    tell(
        f"\nWrote the data and the charts into {folder}/. Open {report}.\n"
        "For a table of your own:  eigenlens fit FILE --report report.html"
    )
