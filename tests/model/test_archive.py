import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from eigenlens import InputError, Model, analyze, load
from eigenlens.datasets import IRIS
from eigenlens.engine import Settings, as_source, decompose

# analyze(IRIS, rotate="varimax", classify="species").model.save(...), by eigenlens 0.1.0.
# Never rewrite it: it stands for the files that users have.
VERSION_1 = Path(__file__).with_name("version-1.npz")


def rewritten(path, metadata=(), **arrays):
    with np.load(VERSION_1) as old:
        parts = dict(old) | arrays
    parts["metadata"] = json.dumps(json.loads(str(parts["metadata"])) | dict(metadata))
    np.savez(path, **{name: part for name, part in parts.items() if part is not None})
    return path


def test_format_1_still_opens_and_scores_as_its_documentation_says():
    iris = pl.read_csv(IRIS)
    with np.load(VERSION_1, allow_pickle=False) as file:
        metadata = json.loads(str(file["metadata"]))
        rows = (iris.select(metadata["columns"]).to_numpy() - file["mean"]) / file["scale"]
        whitened = rows @ file["components"].T / np.sqrt(file["variances"])
        rotated, cuts = whitened @ np.linalg.inv(file["rotation"]).T, file["cuts"]
        assert_allclose(file["variances"], [2.91849782, 0.91403047])
    scores = load(VERSION_1).transform(iris, outliers=True)
    assert scores.columns == ["species", "PC1", "PC2", "t2", "q", "outlier", "predicted"]
    assert_allclose(scores.select("PC1", "PC2"), rotated, atol=1e-12)
    assert_allclose(scores["t2"], np.sum(whitened**2, axis=1))
    limits = metadata["limits"]
    assert scores["outlier"].equals(
        (scores["t2"] > limits["t2_new"]) | (scores["q"] > limits["q_new"])
    )
    classes = np.array(metadata["classifier"]["classes"])[np.searchsorted(cuts, rotated[:, 0])]
    assert scores["predicted"].to_list() == classes.tolist()


def test_todays_files_have_the_parts_of_format_1(tmp_path):
    analyze(IRIS, rotate="varimax", classify="species", model=tmp_path / "m.npz")
    with np.load(VERSION_1) as old, np.load(tmp_path / "m.npz") as new:
        assert old.files == new.files
        assert json.loads(str(old["metadata"])).keys() == json.loads(str(new["metadata"])).keys()


@given(
    shape=st.sampled_from([(40, 1), (40, 5), (8, 30)]),
    gaps=st.booleans(),
    options=st.fixed_dictionaries(
        {
            "components": st.sampled_from([1, "auto", "all"]),
            "standardize": st.booleans(),
            "center": st.booleans(),
            "rotate": st.sampled_from([None, "varimax", "promax"]),
            "classify": st.sampled_from([None, "kind"]),
        }
    ),
)
def test_a_loaded_model_gives_exactly_the_same_results(tmp_path_factory, shape, gaps, options):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("model") / "any name"
    values = random.normal(size=shape).cumsum(axis=1)
    new = np.where(random.random(shape) < 0.1, np.nan, values)
    names, kind = [f'größe "{i}"\n' for i in range(shape[1])], np.arange(shape[0]) % 2
    frame = pl.DataFrame(new if gaps else values, schema=names).with_columns(kind=kind, flat=0.1)
    model = analyze(frame, label="kind", **options).model
    model.save(path)
    new = pl.DataFrame(new * 1.1, schema=names).with_columns(flat=0.1)
    expected = model.transform(new, outliers=True)
    assert_frame_equal(
        load(path).transform(new, outliers=True), expected, abs_tol=1e-12, rel_tol=1e-12
    )

    first = path.read_bytes()
    load(path).save(path)
    assert path.read_bytes() == first


def test_whitening_and_the_lack_of_names_are_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 3)) * [5, 2, 1]
    Model(decompose(as_source(values), Settings(2)), whiten=True).save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    assert model.columns is None
    assert_allclose(np.cov(model.transform(values).to_numpy().T), np.eye(2), atol=1e-12)


def test_damage_is_noticed_or_changes_nothing(tmp_path):
    whole, path, n_refused = VERSION_1.read_bytes(), tmp_path / "m.npz", 0
    load(VERSION_1).save(tmp_path / "expected.npz")
    for place in range(0, len(whole), 13):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            try:
                load(path).save(path)
            except InputError:
                n_refused += 1
            else:
                assert path.read_bytes() == (tmp_path / "expected.npz").read_bytes()
    assert n_refused > 1.7 * len(whole) / 13


@pytest.mark.parametrize(
    ("metadata", "arrays", "cause"),
    [
        ({"format_version": 2}, {"mean": None}, "newer.*\nUpgrade"),
        ({"format_version": "1"}, {}, "format_version"),
        ({"format": "other"}, {}, "not an eigenlens model"),
        ({"columns": ["a", "b"]}, {}, "columns"),
        ({"columns": ["a", "a", "b", "c"]}, {}, "columns"),
        ({"limits": {"level": 0.95}}, {}, "t2"),
        ({"missing": []}, {}, "missing"),
        ({"classifier": {"classes": ["a", "b", "c"], "type": "integer"}}, {}, "classes"),
        ({}, {"scale": None}, "no scale"),
        ({}, {"scale": np.zeros(4)}, "scale"),
        ({}, {"mean": np.zeros(3)}, "mean"),
        ({}, {"mean": np.full(4, np.nan)}, "mean"),
        ({}, {"mean": np.array([{}] * 4)}, "damaged"),
        ({}, {"variances": np.array([1.0, -1.0])}, "variances"),
        ({}, {"components": np.ones((2, 4))}, "components"),
        ({}, {"rotation": np.ones((2, 2))}, "rotation"),
        ({}, {"cuts": np.array([1.0, 0.0])}, "cuts"),
    ],
)
def test_a_file_that_cannot_be_right_is_refused(tmp_path, metadata, arrays, cause):
    with pytest.raises(InputError, match=cause):
        load(rewritten(tmp_path / "m.npz", metadata, **arrays))


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    np.save(tmp_path / "array.npy", np.ones(3))
    for path in [
        tmp_path / "arrays.npz",
        tmp_path / "array.npy",
        tmp_path / "absent",
        tmp_path,
        IRIS,
    ]:
        with pytest.raises(InputError, match=path.name):
            load(path)
