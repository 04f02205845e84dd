"""Every pair of options, on every kind of input, against textbook formulas."""

import json
from functools import cache
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import eigenlens
from eigenlens.cli import main

N = 80
CHOICES = {
    "components": ["auto", 3, 0.9, "all"],
    "standardize": [True, False],
    "center": [True, False],
    "ddof": [1, 0],
    "gaps": [None, "impute", "drop"],
    "weights": [None, "whole", "relative"],
    "selection": ["columns", "exclude"],
    "label": [None, "kind"],
    "supplementary": [None, "extra"],
    "rotate": [None, "varimax", "promax"],
    "outliers": [False, True],
    "classify": [None, "kind"],
    "bootstrap": [None, 20],
}
MEASUREMENTS = list("abcde")
FILES = ["csv", "transposed", "several", "parquet", "folder", "xlsx"]
IN_MEMORY = ["polars", "pandas", "arrow", "array"]


def covering(seed):
    """Return a few sets of options in which every pair of choices appears."""
    random = np.random.default_rng(seed)
    each = [[(name, value) for value in values] for name, values in CHOICES.items()]
    uncovered = {pair for a, b in combinations(each, 2) for pair in product(a, b)}
    cases = []
    while uncovered:
        draws = random.integers([len(choices) for choices in each], size=(100, len(each)))
        candidates = [[c[i] for c, i in zip(each, draw, strict=True)] for draw in draws]
        best = max(candidates, key=lambda case: len(uncovered.intersection(combinations(case, 2))))
        uncovered.difference_update(combinations(best, 2))
        cases.append(dict(best))
    return cases


@cache
def data(gaps):
    random = np.random.default_rng(3)
    kind = random.integers(2, size=N)
    factors = random.normal(size=(N, 2)) + np.outer(kind, [2, 0])
    values = factors @ [[2, 1.5, 1, 0.2, 0], [0, 0.3, -0.4, 1.5, 1]] + [1, -2, 0.5, 1, 0]
    values += random.normal(size=(N, 5)) * [0.3, 0.5, 0.7, 0.4, 0.6]
    if gaps:
        values[[3, 9, 9, 20, 41, 77], [0, 1, 4, 2, 3, 0]] = np.nan
    return pl.DataFrame(values, schema=MEASUREMENTS, nan_to_null=True).with_columns(
        whole=random.integers(1, 4, N),
        relative=random.uniform(0.5, 2, N),
        extra=factors[:, 0] + random.normal(size=N),
        kind=kind,
    )


def expected_moments(values, weights):
    """Return the mean, the covariance (divisor n) and the filled rows, by plain EM."""
    filled, lacking = np.nan_to_num(values), 0
    for _ in range(60 if np.isnan(values).any() else 1):
        mean = np.average(filled, axis=0, weights=weights)
        covariance, lacking = np.cov(filled.T, aweights=weights, ddof=0) + lacking, np.zeros((5, 5))
        for row in np.flatnonzero(np.isnan(values).any(axis=1)):
            gap = np.isnan(values[row])
            slopes = np.linalg.solve(covariance[~gap][:, ~gap], covariance[~gap][:, gap])
            filled[row, gap] = mean[gap] + (values[row] - mean)[~gap] @ slopes
            left = covariance[gap][:, gap] - covariance[gap][:, ~gap] @ slopes
            lacking[np.ix_(gap, gap)] += left * weights[row] / weights.sum()
    return mean, covariance, filled


def textbook(case, frame):
    values = frame.select(MEASUREMENTS).to_numpy()
    used = ~np.isnan(values).any(axis=1) | (case["gaps"] != "drop")
    weights = (frame[case["weights"]].to_numpy() if case["weights"] else np.ones(N))[used]
    n = weights.sum() ** 2 / (weights @ weights) if case["weights"] == "relative" else weights.sum()
    mean, matrix, rows = expected_moments(values[used], weights)
    if case["center"]:
        rows = rows - mean
    else:
        matrix = matrix + np.outer(mean, mean)
    matrix = matrix * n / (n - case["ddof"])
    scale = np.sqrt(matrix.diagonal()) if case["standardize"] else np.ones(5)
    vectors, variances, _ = np.linalg.svd(matrix / np.outer(scale, scale))
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(5)])
    return SimpleNamespace(
        used=used, weights=weights, n=n, rows=rows / scale, variances=variances, vectors=vectors
    )


def prepare(kind, frame, folder):
    """Return the input, any options that it needs, and what each column is called in it."""
    names, path = {name: name for name in frame.columns}, folder / f"data.{kind}"
    match kind:
        case "csv" | "parquet":
            getattr(frame, f"write_{kind}")(path)
        case "xlsx":
            frame.write_excel(path)
        case "transposed":
            path, samples = folder / "data.csv", [f"s{row}" for row in range(N)]
            frame.cast(pl.String).transpose(include_header=True, column_names=samples).write_csv(
                path
            )
            return [path], {"transpose": True}, names
        case "several":
            frame.head(30).write_csv(folder / "1.csv")
            frame.tail(-30).select(reversed(frame.columns)).write_parquet(folder / "2.parquet")
            return [folder / "1.csv", folder / "2.parquet"], {}, names
        case "folder":
            path.mkdir(exist_ok=True)
            for number, part in enumerate(frame.iter_slices(30)):
                part.write_parquet(path / f"{number}.parquet")
        case "array":
            return frame.to_numpy(), {}, {name: f"V{i + 1}" for i, name in enumerate(names)}
        case _:
            return frame if kind == "polars" else getattr(frame, f"to_{kind}")(), {}, names
    return [path], {}, names


def options_of(case, names):
    options = {name: value for name, value in case.items() if value is not None}
    options["missing"] = options.pop("gaps", "error")
    roles = {r: case[r] for r in ["weights", "label", "supplementary", "classify"] if case[r]}
    spare = [name for name in names if name not in [*MEASUREMENTS, *roles.values()]]
    chosen = {"columns": MEASUREMENTS, "exclude": spare}[options.pop("selection")]
    options[case["selection"]] = ",".join(names[name] for name in chosen)
    return options | {role: names[name] for role, name in roles.items()}


def flags(options):
    for name, value in options.items():
        if value is False and name in ("center", "standardize"):
            yield f"--no-{name}"
        elif value is not False:
            yield f"--{name}" if value is True else f"--{name}={value}"


def through_the_command_line(paths, reading, options, folder, capsys):
    paths, model = list(map(str, paths)), str(folder / "m.npz")
    fitted, new = folder / "fitted.parquet", folder / "new.parquet"
    outputs = {"scores": fitted, "model": model, "json": True}
    assert main(["fit", *paths, *flags(reading | options | outputs)]) == 0, capsys.readouterr().err
    record = json.loads(capsys.readouterr().out)
    assert main(["transform", model, *paths, *flags(reading), "-o", str(new)]) == 0
    return record, pl.read_parquet(fitted), pl.read_parquet(new)


def through_python(table, options, folder):
    result = eigenlens.analyze(table, **options)
    result.model.save(folder / "m.npz")
    assert "Conventions" in result.summary(details=True)
    new = eigenlens.load(folder / "m.npz").transform(table)
    return result.to_dict(), pl.DataFrame(result.scores), pl.DataFrame(new)


def check_rotation(method, rotated, loadings, scores, principal):
    """Rotated loadings and scores rebuild the same rows, and no turn improves varimax's."""
    assert_allclose(scores @ rotated.T, principal @ loadings.T, atol=1e-4)
    if method == "varimax":
        assert_allclose(rotated @ rotated.T, loadings @ loadings.T, atol=1e-4)
        unit = rotated / np.linalg.norm(rotated, axis=1, keepdims=True)
        gradient = unit.T @ (unit**3 - unit * np.mean(unit**2, axis=0))
        assert_allclose(gradient, gradient.T, atol=1e-6)


def check(case, frame, names, record, fitted, new):
    book, k = textbook(case, frame), record["n_components"]
    # EM stops at a tolerance of its own; all else is exact.
    tolerance = dict.fromkeys(["rtol", "atol"], 1e-5 if case["gaps"] == "impute" else 1e-9)
    shares = book.variances / book.variances.sum()
    counts = {"auto": 2, 3: 3, "all": 5, 0.9: np.searchsorted(shares.cumsum(), 0.9) + 1}
    assert k == counts[case["components"]]
    assert record["columns"] == [names[name] for name in MEASUREMENTS]
    assert (record["n_rows"], record["n_rows_used"]) == (N, book.used.sum())
    assert_allclose(record["n_samples"], book.n)
    assert_allclose(record["eigenvalues"], book.variances[:k], **tolerance)
    assert_allclose(record["explained_variance_ratio"], shares[:k], **tolerance)
    assert_allclose(record["components"], book.vectors.T[:k], **tolerance)

    titles = [f"PC{i + 1}" for i in range(k)]
    all_scores, principal = fitted.select(titles).to_numpy(), book.rows @ book.vectors[:, :k]
    assert_allclose(new.select(titles).to_numpy(), all_scores, atol=1e-12)
    assert np.isnan(all_scores[~book.used]).all()
    scores, spreads = all_scores[book.used], np.sqrt(book.variances[:k])
    if case["rotate"]:
        rotated, loadings = (
            np.transpose(record["rotation"]["loadings"]),
            book.vectors[:, :k] * spreads,
        )
        check_rotation(case["rotate"], rotated, loadings, scores, principal / spreads)
    else:
        assert_allclose(scores, principal, **tolerance)

    if case["outliers"]:
        t2, q = fitted.filter(book.used).select("t2", "q").to_numpy().T
        assert_allclose(t2, np.sum((principal / spreads) ** 2, axis=1), **tolerance)
        assert_allclose(q, np.sum((book.rows @ book.vectors[:, k:]) ** 2, axis=1), **tolerance)
        limits, left = record["limits"], book.variances[k:]
        if k < 5:
            box = (
                stats.chi2.ppf(0.975, left.sum() ** 2 / (left @ left)) * (left @ left) / left.sum()
            )
            assert_allclose(limits["q"], box, **tolerance)
        else:
            assert limits["q"] is None
        beyond = (t2 > limits["t2"]) | (q > (limits["q"] or np.inf))
        assert fitted["outlier"].filter(book.used).to_list() == beyond.tolist()
        assert record["outliers"]["count"] == beyond.sum()

    kind, extra = frame.filter(book.used).select("kind", "extra").to_numpy().T
    joint = np.cov(np.c_[kind, extra, scores].T, aweights=book.weights)
    correlations = (joint / np.sqrt(np.outer(joint.diagonal(), joint.diagonal())))[:2, 2:]
    if case["label"]:
        assert_allclose(
            record["supplementary"][names["kind"]]["eta2"], correlations[0] ** 2, atol=1e-9
        )
    if case["supplementary"]:
        found = record["supplementary"][names["extra"]]["correlations"]
        assert_allclose(found, correlations[1], atol=1e-9)
    if case["classify"]:
        right = ((scores[:, 0] > scores[:, :1]) == kind) @ book.weights / book.weights.sum()
        predicted = new["predicted"].filter(book.used).cast(float).to_numpy()
        assert_allclose(
            np.average(predicted == kind, weights=book.weights), max(*right, *(1 - right))
        )
    if case["bootstrap"]:
        low, high = (record["bootstrap"]["shares"][end][0] for end in ("low", "high"))
        assert shares[0] - 0.25 < low < shares[0] < high < shares[0] + 0.25


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        pytest.param(kind, case, id="-".join(map(str, [kind, *case.values()])))
        for seed, kind in enumerate(FILES + IN_MEMORY)
        for case in covering(seed)
    ],
)
def test_options_work_together(kind, case, tmp_path, capsys):
    frame = data(bool(case["gaps"]))
    source, reading, names = prepare(kind, frame, tmp_path)
    options = options_of(case, names)
    if kind in FILES:
        results = through_the_command_line(source, reading, options, tmp_path, capsys)
    else:
        results = through_python(source, options, tmp_path)
    check(case, frame, names, *results)
