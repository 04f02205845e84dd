"""Remake the manual's pictures: python docs/images/make.py"""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib import pyplot

import eigenlens

HERE = Path(__file__).parent
IRIS = Path(eigenlens.__file__).parent / "datasets" / "iris.csv"


def save(name, axes):
    np.ravel(axes)[0].figure.savefig(HERE / f"{name}.png", dpi=100)
    pyplot.close()


iris = eigenlens.analyze(IRIS, label="species", classify="species").plot
for name in "biplot", "classes", "heatmap", "scores", "scree":
    save(f"iris-{name}", getattr(iris, name)())
save("iris-geometry", iris.geometry(["petal_length", "sepal_length"]))

points = np.random.default_rng(0).uniform(-2, 2, (6000, 2))
inside = points[eigenlens.Ellipse.from_quadratic_form(2, -4, 3).contains(points)]
cloud = eigenlens.analyze(pl.DataFrame(inside, ["x", "y"]), standardize=False)
# Points spread evenly in an ellipse reach two standard deviations, which is this normal level.
save("ellipse", cloud.plot.geometry(["x", "y"], level=round(1 - np.exp(-2), 3)))
