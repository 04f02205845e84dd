"""The findings in words and small tables."""

from collections.abc import Iterable

from eigenlens.analysis.document import Grid, Section
from eigenlens.analysis.findings import Findings
from eigenlens.analysis.summary import loadings, method, rows, variance
from eigenlens.analysis.summary.extent import BRIEF, FULL
from eigenlens.analysis.wording import counted, percent


def headline(found: Findings) -> str:
    """Return the summary in one sentence."""
    fit, k = found.fit, found.model.n_components
    size = f"{counted(len(fit.mean), 'measurement')} on {counted(fit.n_rows, 'row')}"
    if not k:
        return f"{found.name}: no component is kept from {size}."
    return (
        f"{found.name}: {counted(k, 'component keeps', 'components keep')} "
        f"{percent(float(fit.shares.sum()))} of the variance in {size}."
    )


def sections(found: Findings, details: bool) -> list[Section]:
    """Return the sections that have something to say."""
    extent, outliers = FULL if details else BRIEF, found.options.outliers
    parts: dict[str, Iterable[str | Grid]] = {
        "Uncertainty": loadings.interval_parts(found, extent),
        "Correlations between the components": loadings.correlation_parts(found, extent),
        "Contributions": loadings.contribution_parts(found, extent) if details else [],
        "Other columns": rows.related_parts(found, extent),
        "Outliers": rows.outlier_parts(found.survey.unusual, extent) if outliers else [],
        "Classification": rows.classification_parts(found, extent),
        "Suitability": method.adequacy_parts(found) if details else [],
        "Conventions": method.convention_parts(found) if details else [],
    }
    result = [method.data_section(found, extent), variance.variance_section(found, extent)]
    if found.model.n_components:
        result.append(loadings.loadings_section(found, extent))
    result += [Section(title, list(items)) for title, items in parts.items()]
    return [section for section in result if section.parts]
