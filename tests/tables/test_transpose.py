"""Tables with samples in columns, as the tools of the laboratory write them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

_rng = np.random.default_rng(0)
COUNTS = _rng.poisson(40, (30, 4))
GENES = [f"G{i}" for i in range(30)]
PLACES = _rng.integers(1000, 900_000, 30)


def table(first="gene", samples="ABCD", **annotations):
    counts = dict(zip(samples, COUNTS.T, strict=True))
    return pl.DataFrame({first: GENES} | annotations | counts).write_csv(separator="\t")


@pytest.mark.parametrize(
    "content",
    [
        table("Geneid", Chr=["1"] * 30, Start=PLACES, End=PLACES + 900, Length=PLACES % 5000),
        table("target_id", eff_length=PLACES / 7),
        table("Hugo_Symbol", Entrez_Gene_Id=PLACES),
        table("compound", **{"row m/z": PLACES / 1000, "RT [min]": PLACES / 70_000}),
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
    ],
)
def test_samples_may_sound_like_something_else(samples, read_text):
    result = read_text(table("item", samples), transpose=True)
    assert result.extras["sample"].to_list() == samples


def test_a_first_variable_may_be_the_sum_of_the_others(read_text):
    sums = "\t".join(map(str, COUNTS.sum(axis=0)))
    result = read_text(table().replace("\n", f"\nreads\t{sums}\n", 1), transpose=True)
    assert result.names == ["reads", *GENES]
