"""The answers of R, through `analyze`."""

import json

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze


@pytest.fixture
def reference(shared):
    def load(name):
        folder = shared / "reference"
        return folder / f"{name}.csv", json.loads((folder / f"{name}.json").read_text())

    return load


def numbers(table):
    return table.select(cs.matches(r"^PC\d+$")).to_numpy()


def signs(ours, theirs):
    return np.sign(np.sum(ours * np.array(theirs), axis=0))


def same(ours, theirs, tolerance=1e-10):
    assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "scaling"),
    [("usarrests", "scaled"), ("usarrests", "unscaled"), ("airquality", "scaled")],
)
def test_prcomp(reference, name, scaling):
    path, r = reference(name)
    result = analyze(path, components="all", standardize=scaling == "scaled", missing="drop")
    assert (result.columns, result.n_rows_used) == (r["variables"], r["n"])
    r = r[scaling]
    flip = signs(numbers(result.components), r["rotation"])
    same(result.eigenvalues["eigenvalue"], r["eigenvalues"])
    same(result.eigenvalues["share"], r["explained_ratio"])
    same(numbers(result.components) * flip, r["rotation"])
    same(numbers(result.scores.drop_nulls()) * flip, r["scores"])


def test_airquality_counts_its_gaps_and_scores_every_row(reference):
    path, r = reference("airquality")
    result = analyze(path)
    assert "44 cells (7.2%), in Ozone (37), Solar.R (7)." in str(result)
    assert np.isfinite(numbers(result.scores)).all()
    assert result.n_rows_used == r["n_total"]


@pytest.mark.parametrize("weighting", ["unweighted", "weighted"])
def test_factominer(reference, weighting):
    data, r = reference("decathlon")
    r, options = r[weighting], {}
    if weighting == "weighted":
        data, options = (
            pl.read_csv(data).with_columns(w=pl.Series(r["row_weights"])),
            {"weights": "w"},
        )
    result = analyze(data, components=10, ddof=0, supplementary="Rank..Competition", **options)
    flip = signs(numbers(result.loadings), r["var"]["coord"])
    same(result.eigenvalues["cumulative"] * 100, r["eig"]["cumulative_percent"])
    same(numbers(result.correlations) * flip, r["var"]["coord"])
    same(numbers(result.cos2), r["var"]["cos2"])
    same(numbers(result.contributions) * 100, r["var"]["contrib"])
    same(numbers(result.scores) * flip, r["ind"]["coord"])
    same(numbers(result.row_cos2), r["ind"]["cos2"])
    same(numbers(result.row_contributions) * 100, r["ind"]["contrib"])
    same(
        numbers(result.supplementary.filter(statistic="correlation")) * flip,
        r["quanti_sup"]["coord"],
    )
    same(numbers(result.supplementary.filter(statistic="eta2")), r["quali_sup"]["eta2"])
    for ours, theirs, sign in [
        ("mean", "coord", flip),
        ("v_test", "v_test", flip),
        ("cos2", "cos2", 1),
    ]:
        rows = [result.groups.filter(group=level)[ours] for level in r["quali_sup"]["levels"]]
        same(np.array(rows) * sign, r["quali_sup"][theirs])


def test_gasoline_outliers(reference):
    path, r = reference("gasoline")
    result = analyze(
        path, components=3, standardize=False, label="octane", outliers=True, level=0.9
    )
    assert result.columns == r["variables"]
    same(result.scores["t2"], r["t2"])
    same(result.scores["q"], r["q"])
    limits = result.to_dict()["limits"]
    same(limits["t2"], r["t2_limit_beta"])
    same(limits["t2_new"], r["t2_limit_new_rows"])
    same(limits["q"], r["q_limit_box"])
    over = r["over_limit_rows_0based"]
    flagged = sorted({*over["t2_limit_beta"], *over["q_limit_box"]})
    assert result.scores["outlier"].arg_true().to_list() == flagged
    for name in ["t2_contributions", "q_contributions"]:
        same(
            getattr(result, name).select(result.columns).row(r[name]["row_0based"]),
            r[name]["values"],
        )


def test_psych(reference):
    path, r = reference("bfi")
    result = analyze(path, rotate="varimax")
    assert (result.columns, result.n_components) == (r["variables"], 5)
    assert result.counts.kaiser == r["parallel"]["kaiser_n_components"]
    same(result.spectrum["eigenvalue"], r["eigenvalues"])
    same(result.adequacy.kmo, r["kmo"]["overall"])
    same(result.adequacy.kmo_by_column, r["kmo"]["per_variable"])
    same(result.adequacy.chi_square, r["bartlett"]["chisq"])

    loadings, psych = numbers(result.loadings), r["principal_varimax"]
    tight = np.array(r["varimax_tight"]["loadings"])
    tight = tight[:, np.argsort(-np.sum(tight**2, axis=0))]
    same(loadings * signs(loadings, tight), tight, 1e-6)
    same(result.communalities["communality"], psych["communalities"])
    same(result.rotated_variances["variance"], psych["ss_loadings"], 2e-3)
    scores = numbers(result.scores)[:10] * signs(loadings, psych["loadings"])
    same(scores, psych["scores_first_10_rows"], 2e-3)
