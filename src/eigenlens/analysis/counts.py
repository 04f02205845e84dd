"""How many components each of the usual rules would keep."""

from dataclasses import dataclass
from typing import Self

from eigenlens.engine import Array, share_rule
from eigenlens.model import Model
from eigenlens.stats.imputation import spectrum_of
from eigenlens.stats.parallel import parallel_count, parallel_thresholds
from eigenlens.stats.retention import kaiser_count

SHARES = (0.8, 0.9, 0.95)
# The scree plot shows this many eigenvalues, or a few past the cut if that is more.
_SHOWN, _PAST_THE_CUT = 12, 3
# No table or chart shows more thresholds than this.
_MOST_SHOWN = 100


@dataclass(frozen=True)
class Counts:
    """Each count is None if it is more than the `known` leading eigenvalues can tell."""

    known: int
    parallel: int | None
    kaiser: int | None
    for_share: dict[float, int | None]
    noise: Array  #: The leading eigenvalues that unrelated columns reach 1 time in 20.

    @classmethod
    def of(cls, model: Model) -> Self:
        spectrum = spectrum_of(model.decomposition, model.imputer)
        known = len(spectrum.variances)

        def settled(count: int) -> int | None:
            return count if spectrum.complete or count < known else None

        shown = min(max(_SHOWN, model.n_components + _PAST_THE_CUT), _MOST_SHOWN, known)
        return cls(
            known,
            settled(parallel_count(spectrum)),
            settled(kaiser_count(spectrum)),
            {share: settled(share_rule(share)(spectrum)) for share in SHARES},
            parallel_thresholds(spectrum, shown),
        )
