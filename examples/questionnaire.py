"""A made-up questionnaire: how many traits does it measure, and which items belong to each?"""

import numpy as np
import polars as pl

import eigenlens

rng = np.random.default_rng(0)
traits = {trait: rng.normal(size=600) for trait in ("calm", "social", "tidy")}
answers = pl.DataFrame(
    {
        f"{trait}_{item}": np.clip(np.round(3 + level + rng.normal(size=600)), 1, 5)
        for trait, level in traits.items()
        for item in range(1, 6)
    }
)

result = eigenlens.analyze(answers, components="parallel", rotate="varimax")
print("Components:", result.n_components)
print(f"KMO: {result.adequacy.kmo:.2f}")
with pl.Config(tbl_rows=15, float_precision=2):
    print(result.loadings)
