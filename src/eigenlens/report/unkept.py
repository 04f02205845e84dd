"""The first components past the cut, so that a reader can look at what was left out."""

from dataclasses import replace

import numpy as np

from eigenlens.charts import Subject
from eigenlens.engine import Settings, as_source, decompose
from eigenlens.model import Model
from eigenlens.stats.interpretation import deviations

# Enough for a choice of planes and of 3-D views when only two components are kept.
_OFFERED = 4


def with_further_components(subject: Subject, model: Model) -> Subject:
    """Return the subject with a few more components, if they need no new pass over the data."""
    fit, rows, k = subject.decomposition, subject.cloud.rows, subject.n_components
    wanted = min(_OFFERED, int(np.count_nonzero(fit.spectrum)))
    if not 2 <= k < wanted or subject.rotation or rows.values is None:
        return subject
    if fit.covariance is None and len(rows) < subject.n_rows:
        return subject
    values = deviations(fit, model.filler.fill(rows.values))
    # The covariance matrix has the same principal directions as the rows that it came from.
    matrix, weights = (values, rows.weights) if fit.covariance is None else (fit.covariance, None)
    left_over = matrix - matrix @ fit.components.T @ fit.components
    left_over /= np.abs(left_over).max() or 1.0  # A covariance's squares can leave the floats.
    more = decompose(as_source(left_over, weights), Settings(wanted - k, center=False)).components
    return replace(
        subject,
        decomposition=replace(
            fit, components=np.vstack([fit.components, more]), variances=fit.spectrum[:wanted]
        ),
        rows=replace(rows, scores=np.hstack([rows.scores, values @ more.T])),
    )
