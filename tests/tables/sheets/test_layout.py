"""Headers that are absent, short, repeated or made of numbers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError

pytestmark = pytest.mark.usefixtures("any_route")

_rng = np.random.default_rng(0)
FLOATS = _rng.normal(5, 1, (60, 10)).round(3)
COUNTS = _rng.integers(0, 3000, (60, 10))
LIKERT = _rng.integers(1, 6, (60, 5))
YEARS = [str(year) for year in range(2001, 2011)]


def lines(values, header=None, named=False, sep=","):
    rows = [[f"r{i}"] * named + [f"{x:g}" for x in row] for i, row in enumerate(values)]
    return "".join(sep.join(map(str, row)) + "\n" for row in ([header] if header else []) + rows)


@pytest.mark.parametrize(
    ("values", "header", "named"),
    [
        (FLOATS, YEARS, False),
        (COUNTS, YEARS, False),
        (COUNTS[:, :2], ["Land", "2019", "2020"], True),
        (FLOATS[:, :3], ["Land", "2020", "2000", "2010"], True),
        (FLOATS[:, :4], [400, 402, 404, 406], False),
        (COUNTS, np.linspace(1800.5, 400.5, 10).round(2).tolist(), False),
        (FLOATS[:, :4], ["octane", 900, 902, 904], False),
        (FLOATS[:, :3], [0, 1, 2], False),
        (COUNTS, list(range(10)), False),
        (COUNTS[:, :3], ["gene", 1043, 877, 2210], True),
        (COUNTS[:, :3], ["", 1043, 877, 2210], True),
        (FLOATS[:, :4], [0, 0.5, 5, 10], False),
        (COUNTS[:, :4], [450, 550, 670, 800], False),
        (COUNTS[:, :3], ["Mouse", 7, 14, 42], True),
        (COUNTS[:, :4] % 200 + 1900, YEARS[:4], False),
        (COUNTS[:, :4], [0, 1, 2, 3], False),
        (FLOATS[:, :3], ["100m", "400m", "1500m"], False),
        (FLOATS[:, :3], ["1/22/20", "1/23/20", "1/24/20"], False),
        (FLOATS[:, :3], ["kg", "cm", "Na"], False),
    ],
)
def test_a_header_of_numbers_is_a_header(values, header, named, read_text):
    result = read_text(lines(values, header, named))
    assert result.names == [str(name) for name in header[named:]]
    assert_array_equal(result.values, values)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "values",
    [FLOATS, COUNTS, LIKERT, np.sort(FLOATS), FLOATS[:2, :2], np.arange(12).reshape(4, 3) ** 2],
)
def test_no_header(values, named, read_text):
    result = read_text("Made on Monday\n\n" + lines(values, named=named))
    assert result.names == [f"V{j + 1 + named}" for j in range(values.shape[1])]
    assert_array_equal(result.values, values)


def test_a_first_row_of_gaps_is_data_without_a_header(read_text):
    assert len(read_text("NA,NA,NA\n,,1.5\n" + lines(FLOATS[:, :3])).values) == 62


def test_a_doubtful_first_row_needs_the_option(read_text):
    content = lines(LIKERT, [1, 2, 3, 4, 5])
    with pytest.raises(InputError, match=r"line 1 .*\n.*--header yes"):
        read_text(content)
    assert_array_equal(read_text(content, header="yes").values, LIKERT)
    assert_array_equal(read_text(content, header=False).values[1:], LIKERT)


def test_the_header_can_be_named_by_its_line(read_text):
    content = "a,b,c\n1,2,3\n4,5,6\n7,8,9\n1,1,1\nx,y,z\n" + lines(FLOATS[:, :3])
    result = read_text(content, header="6")
    assert result.names == ["x", "y", "z"]
    assert_array_equal(result.values, FLOATS[:, :3])


@pytest.mark.parametrize("header", [["a", "b", "c"], YEARS[:3]])
@pytest.mark.parametrize("sep", [" ", "\t", ","])
def test_r_leaves_out_the_name_of_the_row_names(header, sep, read_text):
    result = read_text(lines(FLOATS[:, :3], header, named=True, sep=sep))
    assert result.names == header
    assert result.extras[result.roles.id][:2].to_list() == ["r0", "r1"]
    assert_array_equal(result.values, FLOATS[:, :3])


@pytest.mark.parametrize("above", ["Births,,,\n", ",Births,Births,Births\n", "Year,2020,,\n"])
def test_titles_and_units_around_years(above, read_text):
    header, body = lines(FLOATS[:, :3], ["Land", *YEARS[:3]], named=True).split("\n", 1)
    result = read_text(f"{above}{header}\n,kg,kg,kg\n{body}")
    assert result.names == YEARS[:3]
    assert_array_equal(result.values, FLOATS[:, :3])


def test_a_header_of_years_that_comes_again_is_skipped(read_text):
    content = lines(FLOATS, ["Land", *YEARS], named=True)
    assert_array_equal(read_text(content * 2).values, np.vstack([FLOATS, FLOATS]))


def test_details_above_a_narrow_table(read_text):
    result = read_text("Operator,Ann\nGain,5\nRuns,60\nx,y\n" + lines(FLOATS[:, :2]))
    assert result.names == ["x", "y"]
    assert_array_equal(result.values, FLOATS[:, :2])


def test_repeated_and_missing_names(read_text):
    result = read_text(lines(FLOATS[:, :5], ["a", "a", "a_2", "", "a"]))
    assert result.names == ["a", "a_3", "a_2", "V4", "a_4"]
    assert_array_equal(result.values, FLOATS[:, :5])


@pytest.mark.parametrize("names", ["gene,WT,WT,KO,KO", "gene,WT,,KO,"])
def test_replicate_numbers_below_the_names(names, read_text):
    content = f"{names}\n,1,2,1,2\n" + lines(COUNTS[:, :4], named=True)
    assert_array_equal(read_text(content).values, COUNTS[:, :4])


def test_a_short_header_above_classes(read_text):
    content = "a,b,c\n" + "".join(f"sky,{line}\n" for line in lines(FLOATS[:, :3]).split())
    assert read_text(content).names == ["a", "b", "c"]


def test_each_level_of_an_unnamed_index_is_set_aside(read_text):
    content = lines(np.c_[LIKERT[:, :2], FLOATS[:, :2]], ["", "", "a", "b"])
    assert read_text(content).names == ["a", "b"]


def test_a_first_sample_may_count_up(read_text):
    values = np.r_[[[1, 2, 3]], FLOATS[:, :3]]
    assert_array_equal(read_text(lines(values, ["a", "b", "c"])).values, values)


@pytest.mark.parametrize(("least", "names"), [(800_000, ["V2", "V3"]), (1000, ["V1", "V2", "V3"])])
def test_case_numbers_without_a_header(least, names, read_text):
    first = least + _rng.permutation(60) * 13
    assert read_text(lines(np.c_[first, FLOATS[:, :2]])).names == names


def test_a_long_preamble(read, tmp_path, monkeypatch):
    monkeypatch.undo()
    preamble = "".join(f"# note {i}, with 3, 4, 5\n@setting {i} on\n" for i in range(300))
    (tmp_path / "long.csv").write_text(preamble + lines(FLOATS[:, :3], ["a", "b", "c"]))
    result = read(tmp_path / "long.csv")
    assert result.names == ["a", "b", "c"]
    assert_array_equal(result.values, FLOATS[:, :3])


def beside(right):
    left = lines(FLOATS[:, :3], ["site", "a", "b", "c"], named=True).splitlines()
    right += [",,"] * (len(left) - len(right))
    return "".join(f"{ours},,{theirs}\n" for ours, theirs in zip(left, right, strict=True))


@pytest.mark.parametrize("header", ["group,a,b", "group,low,high"])
def test_a_second_table_on_the_right_is_set_aside(header, read_text):
    content = beside([header, "x,1.5,2", "y,3,4.5", "x,5,6"])
    result = read_text(content)
    assert_array_equal(result.values, FLOATS[:, :3])
    assert result.roles.set_aside["group"] == "in a second table"
    assert_array_equal(read_text(content, transpose=True).values, FLOATS[:, :3].T)
    assert read_text(content, columns=list(result.roles.set_aside)[1:]).values[0].tolist() == [
        1.5,
        2,
    ]


def test_columns_beyond_an_empty_one_may_have_gaps(read_text):
    content = beside(lines(FLOATS[:50, 3:6], ["d", "e", "f"]).splitlines())
    assert read_text(content).names == list("abcdef")
