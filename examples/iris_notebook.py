"""Iris in a notebook. Each `# %%` is a cell, whose last value a notebook displays."""

# %% The summary. Tables come back in pandas, since the data came in pandas.
from sklearn.datasets import load_iris

import eigenlens

iris = load_iris(as_frame=True)
flowers = iris.data.assign(species=iris.target_names[iris.target])
result = eigenlens.analyze(flowers)
print(result)

# %% What each component is made of.
print(result.loadings)

# %% Flowers and measurements in one picture.
result.plot.biplot().figure.savefig("iris-biplot.png")
