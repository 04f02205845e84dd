"""Put the opening sentences, the charts and the summary's sections on one page."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from eigenlens import __version__
from eigenlens.analysis.document import printable
from eigenlens.charts.chart import GREY, INK
from eigenlens.charts.plotly_text import WIDTHS
from eigenlens.charts.to_plotly import Pool
from eigenlens.report.figures import figures
from eigenlens.report.opening import opening
from eigenlens.report.unkept import with_further_components

if TYPE_CHECKING:
    from eigenlens.analysis import Analysis

# These sections say what was done. The others say what was found, so they come first.
_METHOD = ("Data", "Conventions")


def write_report(analysis: "Analysis", path: Path) -> None:
    """Write the report of an analysis straight to `path`."""
    pages = Environment(
        loader=PackageLoader("eigenlens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    pool, sections = Pool(), analysis.sections()
    subject = analysis.plot.subject
    shown = list(figures(subject, with_further_components(subject, analysis.model), pool))
    page = pages.get_template("report.html").render(
        name=analysis.name,
        opening=opening(analysis),
        figures=shown,
        results=[section for section in sections if section.title not in _METHOD],
        method=[section for section in sections if section.title in _METHOD],
        version=__version__,
        plotly=Markup(get_plotlyjs()),
        data={
            "pool": pool.items,
            "figures": [figure.views for figure in shown],
            "wide": WIDTHS[1],
            "colors": {"ink": INK, "grey": GREY},
        },
    )
    path.write_bytes(page.encode())


def _printable(value: Any) -> Any:
    return printable(value) if type(value) is str else value
