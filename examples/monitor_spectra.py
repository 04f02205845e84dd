"""Learn what good spectra look like, save the model, and check new samples against it."""

import numpy as np
import polars as pl

import eigenlens

rng = np.random.default_rng(0)
wavelengths = np.arange(900, 1700, 4)


def peak(centre, width=40):
    return np.exp(-(((wavelengths - centre) / width) ** 2))


def spectra(count):
    """Made-up mixtures of three compounds."""
    mixed = rng.normal(1, 0.2, (count, 3)) @ [peak(1050), peak(1200), peak(1450)]
    return mixed + rng.normal(0, 0.003, mixed.shape)


def table(values):
    return pl.DataFrame(values, schema=[str(nm) for nm in wavelengths])


# The columns share a unit, so they are not standardised.
good = eigenlens.analyze(table(spectra(80)), standardize=False, components=3, level=0.99)
good.model.save("spectra.npz")

new = spectra(6)
new[4] += 0.05 * peak(1600, width=6)  # A contaminant.
model = eigenlens.load("spectra.npz")
checked = model.transform(table(new), outliers=True)
print("Flagged rows:", checked["outlier"].arg_true().to_list())
_, blame = model.contributions(table(new))
print("Blamed wavelength:", max(blame.row(4, named=True).items(), key=lambda cell: cell[1])[0])
