"""Tables with samples in columns, as the tools of the laboratory write them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError

_rng = np.random.default_rng(0)
COUNTS = _rng.poisson(40, (30, 4))
GENES = [f"G{i}" for i in range(30)]
PLACES = _rng.integers(1000, 900_000, 30)


def table(first="gene", samples="ABCD", **annotations):
    counts = dict(zip(samples, COUNTS.T, strict=True))
    return pl.DataFrame({first: GENES} | annotations | counts).write_csv(separator="\t")


def closed(**statistics):
    counts = dict(zip("ABCD", COUNTS.T, strict=True))
    return pl.DataFrame({"gene": GENES} | counts | statistics).write_csv(separator="\t")


@pytest.mark.parametrize(
    "content",
    [
        table("Geneid", Chr=["1"] * 30, Start=PLACES, End=PLACES + 900, Length=PLACES % 5000),
        table("target_id", eff_length=PLACES / 7),
        table("Hugo_Symbol", Entrez_Gene_Id=PLACES),
        table("compound", **{"row m/z": PLACES / 1000, "RT [min]": PLACES / 70_000}),
        table("ensembl_gene_id", Length=PLACES % 5000),
        table("name", mzmed=PLACES / 1000, rtmed=PLACES / 70_000),
        table("name", **{"Average Mz": PLACES / 1000, "Average Rt(min)": PLACES / 70_000}),
        table("Compound", Mass=PLACES / 1000),
        table(baseMean=COUNTS.mean(axis=1), log2FoldChange=PLACES / 1e6, padj=PLACES / 1e7),
        closed(Mean=COUNTS.mean(axis=1), SD=COUNTS.std(axis=1)),
        closed(Min=COUNTS.min(axis=1), Max=COUNTS.max(axis=1)),
        closed(All=COUNTS.sum(axis=1)),
        table() + "__no_feature\t90000\t80000\t70000\t99000\n__ambiguous\t900\t800\t700\t990\n",
        table().replace("\n", "\nN_unmapped\t9000\t8000\t7000\t9900\n", 1),
    ],
)
def test_what_describes_the_genes_is_neither_sample_nor_gene(content, read_text):
    result = read_text(content, transpose=True)
    assert result.names == GENES
    assert result.extras["sample"].to_list() == list("ABCD")
    assert_array_equal(result.values, COUNTS.T)


@pytest.mark.parametrize(
    "samples",
    [
        ["ID 1", "ID 2", "ID 3", "ID 4"],
        ["blank", "sample", "standard", "spike"],
        ["length", "width", "height", "mass"],
        ["RT_1", "RT_2", "Cold_1", "Cold_2"],
        ["Ann", "Bob", "Eve", "Max"],
        ["AML", "CLL", "CML", "ALL"],
    ],
)
def test_samples_may_sound_like_something_else(samples, read_text):
    result = read_text(table("item", samples), transpose=True)
    assert result.extras["sample"].to_list() == samples


@pytest.mark.parametrize(
    "samples",
    [["RT", "37C", "42C", "4C", "16C"], ["neg", "pos", "A", "B", "C"], [*"ABC", "ID_1", "ID_2"]],
)
def test_samples_are_known_by_their_likeness(samples, read_text, any_route):
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.lognormal(4, 2, (300, 1)) * rng.lognormal(0, 0.4, (300, 5)))
    genes = {"": [f"G{i}" for i in range(300)], "Length": rng.integers(200, 9000, 300)}
    content = pl.DataFrame(genes | dict(zip(samples, counts.T, strict=True))).write_csv()
    result = read_text(content, transpose=True)
    assert result.extras["sample"].to_list() == samples
    assert_array_equal(result.values, counts.T)


def test_one_new_sample_beside_its_annotations(read_text):
    genes = {"Geneid": GENES, "Start": PLACES, "Length": PLACES % 5000, "A": COUNTS[:, 0]}
    result = read_text(pl.DataFrame(genes).write_csv(), transpose=True)
    assert_array_equal(result.values, COUNTS.T[:1])


def test_a_first_variable_may_be_the_sum_of_the_others(read_text):
    sums = "\t".join(map(str, COUNTS.sum(axis=0)))
    result = read_text(table().replace("\n", f"\nreads\t{sums}\n", 1), transpose=True)
    assert result.names == ["reads", *GENES]


SPECTRA = _rng.random((4, 30)).round(4)
PAIR_HEADERS = ["A,,B,,C,,D,,\n" + "Wavelength (nm),Abs," * 4, "x,A,x,B,x,C,x,D,"]


def in_pairs(header, offsets):
    axes = 800 - np.arange(30) + np.array(offsets)[:, None]
    rows = np.stack([axes, SPECTRA], axis=1).reshape(8, 30).T
    return header + "\n" + "".join(",".join(map(str, row)) + ",\n" for row in rows)


@pytest.mark.parametrize("header", PAIR_HEADERS)
def test_an_axis_beside_each_spectrum_is_no_sample(header, read_text, any_route):
    result = read_text(in_pairs(header, [0, 0.004, -0.003, 0]), transpose=True)
    assert_array_equal(result.values, SPECTRA)
    assert result.extras["sample"].to_list() == list("ABCD")
    assert result.names[:2] == ["800.0", "799.0"]
    assert "come in pairs" in result.notes
    assert "did not become" not in result.notes


@pytest.mark.parametrize("header", PAIR_HEADERS)
def test_spectra_on_different_axes_are_refused(header, read_text):
    with pytest.raises(InputError, match="an axis of its own"):
        read_text(in_pairs(header, [0, 0, 100, 0]), transpose=True)


def test_samples_that_grow_evenly_are_not_axes(read_text):
    growth = np.arange(30)[:, None] * [1, 2.5, 3.5, 0.25] + [0, 1, 2, 3]
    result = read_text(pl.DataFrame(growth, schema=list("tABC")).write_csv(), transpose=True)
    assert_array_equal(result.values, growth.T[1:])


def test_an_axis_is_known_below_a_row_of_groups(read_text):
    content = pl.DataFrame({"nm": 400.5 + np.arange(30)} | dict(zip("ABCD", SPECTRA, strict=True)))
    content = content.write_csv().replace("\n", "\ngroup,ill,ill,well,well\n", 1)
    result = read_text(content, transpose=True)
    assert_array_equal(result.values, SPECTRA)
    assert result.roles.label == "group"
