"""A field survey with gaps: `python penguins_with_gaps.py [penguins.csv]`.

Give it the Palmer penguins, or it makes up a table with some of the same columns.
"""

import sys

import numpy as np
import polars as pl

import eigenlens

if len(sys.argv) > 1:
    path = sys.argv[1]
else:
    path, rng = "penguins.csv", np.random.default_rng(0)
    kind = rng.integers(0, 3, 300)
    means = np.array([[39, 18.3, 190, 3700], [49, 18.4, 196, 3730], [47, 15, 217, 5080]])
    build = rng.normal(size=(300, 1)) + rng.normal(size=(300, 4))
    cells = means[kind] + build * [2, 0.8, 4.5, 320]
    cells[rng.random(cells.shape) < 0.08] = np.nan
    names = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    table = pl.DataFrame(cells.round(1), schema=names).fill_nan(None)
    species = np.array(["Adelie", "Chinstrap", "Gentoo"])[kind]
    table.with_columns(species=species).write_csv(path, null_value="NA")

# Gaps are estimated from the rest of their row, so a bird that lacks a measurement counts.
result = eigenlens.analyze(path, label="species", report="penguins.html")
print(result)
print("Rows used if gaps are dropped:", eigenlens.analyze(path, missing="drop").n_rows_used)
