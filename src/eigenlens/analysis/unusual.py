"""The tally of outliers: how many, and the worst few with the variable to blame."""

from dataclasses import dataclass, field

import numpy as np

from eigenlens.engine import Array
from eigenlens.model.model import LimitPair
from eigenlens.model.scoring import Scored
from eigenlens.stats import outliers

# As many as a person will look up; the scores file marks them all.
_WORST = 10


@dataclass(frozen=True)
class Outlier:
    """One row beyond a limit."""

    number: int  #: Its place in the data, from 0.
    name: str | None
    t2: float
    q: float
    severity: float  #: The larger of T² and Q, each over its limit.
    blamed: str  #: The measurement whose correction would make the row the most ordinary.
    t2_contributions: Array
    q_contributions: Array


@dataclass
class Unusual:
    """The outliers among the rows seen so far."""

    limits: LimitPair
    level: float  #: The share of clean rows that pass both limits.
    id: str | None
    count: int = 0
    n_scored: int = 0
    worst: list[Outlier] = field(default_factory=list)

    def add(self, block: Scored) -> None:
        t2, q = block.distances
        severity = outliers.severity(t2, q, *self.limits)
        flagged = np.flatnonzero(severity > 1)
        self.count += len(flagged)
        self.n_scored += int(np.count_nonzero(~np.isnan(severity)))

        rows = flagged[np.argsort(-severity[flagged], kind="stable")[:_WORST]]
        fit, values = block.model.decomposition, block.values[rows]
        blamed = outliers.blame(fit, values, *self.limits)
        t2_parts, q_parts = outliers.contributions(fit, values)
        for place, row in enumerate(rows.tolist()):
            name = None if self.id is None else block.batch.extras[self.id][row]
            found = Outlier(
                number=block.start + row,
                name=None if name is None else str(name),
                t2=float(t2[row]),
                q=float(q[row]),
                severity=float(severity[row]),
                blamed=block.model.names[blamed[place]],
                t2_contributions=t2_parts[place],
                q_contributions=q_parts[place],
            )
            self.worst.append(found)
        self.worst = sorted(self.worst, key=lambda outlier: -outlier.severity)[:_WORST]
