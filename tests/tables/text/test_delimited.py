"""A file as people save it gives the clean file's numbers, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from eigenlens import InputError
from eigenlens.tables import part
from eigenlens.tables.text import bulk, delimited, file

pytestmark = pytest.mark.usefixtures("any_route")

N = 90
_rng = np.random.default_rng(0)
X = np.c_[
    _rng.normal(5, 1, N).round(2), _rng.normal(0, 3000, N).round(1), _rng.integers(500, 9000, N)
]
NAMES = ["width", "gain", "mass"]
SITES = [["Zürich", "Genève", "St. Gallen"][i % 3] for i in range(N)]


def table(sep=",", spell=lambda x: f"{x:g}", header=("site", *NAMES), quote='"{}"'.format):
    rows = [[quote(site), *map(spell, row)] for site, row in zip(SITES, X, strict=True)]
    return "".join(sep.join(row) + "\n" for row in ([header] if header else []) + rows)


def insert(line, at, content=None):
    lines = (content or CLEAN).splitlines(keepends=True)
    return "".join([*lines[:at], line + "\n", *lines[at:]])


def with_cell(cell, content=None, sep=",", row=70):
    """Put `cell` in the width column of line `row` + 1."""
    lines = [line.split(sep) for line in (content or CLEAN).splitlines()]
    lines[row][1] = cell
    return "".join(sep.join(line) + "\n" for line in lines)


def swap_marks(number):
    return number.translate(str.maketrans(",.", ".,"))


def grouped(x):
    return f"{x:,g}"


CLEAN = table(quote=str)
GERMAN = table(";", lambda x: swap_marks(f"{x:g}"), quote=str)
SUMS = ",".join(f"{x:.2f}" for x in X.sum(axis=0))
MEANS = ",".join(f"{x:.2f}" for x in X.mean(axis=0))
SPREADS = ",".join(f"{x:.2f}" for x in X.std(axis=0))

FORMS = {
    "clean": CLEAN,
    "semicolons": table(";"),
    "tabs": table("\t", quote=str),
    "bars": table("|", quote=str),
    "single spaces": table(" "),
    "aligned spaces": table(" ", lambda x: f"{x:9g}", quote='  "{}"'.format),
    "spaces and a tab": table("  ", quote='"{}"\t'.format),
    "spaces and decimal commas": table(" ", lambda x: swap_marks(f"{x:g}")),
    "repeated tabs": table("\t", lambda x: "\t" * int(x < 0) + f"{x:g}", quote=str),
    "space after comma": table(", "),
    "padded cells": table(" , ", quote=str),
    "padded quotes": table(" , "),
    "all quoted": table(spell='"{:g}"'.format),
    "exponents": table(spell="{:.6E}".format),
    "Fortran exponents": table(spell=lambda x: f"{x:.6E}".replace("E", "D")),
    "plus signs": table(spell="{:+g}".format),
    "Unicode minus": CLEAN.replace("-", "−"),
    "negatives in brackets": table(spell=lambda x: f"({-x:g})" if x < 0 else f"{x:g}"),
    "trailing minus": table(spell=lambda x: f"{-x:g}-" if x < 0 else f"{x:g}"),
    "decimal commas": GERMAN,
    "decimal commas in quotes": table(spell=lambda x: swap_marks(f'"{x:g}"')),
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "thousands commas": table(spell=lambda x: f'"{grouped(x)}"'),
    "thousands commas and tabs": table("\t", grouped),
    "thousands points": table(";", lambda x: swap_marks(grouped(x))),
    "thousands spaces": table(";", lambda x: grouped(x).replace(",", " ").replace(".", ",")),
    "thousands thin spaces": table("\t", lambda x: grouped(x).replace(",", "\u202f")),
    "thousands apostrophes": table(";", lambda x: grouped(x).replace(",", "'")),
    "dollars": table(spell=lambda x: f'"${x:,.2f}"'.replace("$-", "-$")),
    "euros": table(";", lambda x: swap_marks(f"{x:,.2f} €")),
    "percent": table(spell="{:g}%".format),
    "units in cells": table(spell="{:g} kg".format),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("0\n", "0\r\n").replace("1\n", "1\r"),
    "no last line end": CLEAN.rstrip(),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": table("\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(GERMAN.encode("utf-16")),
    "sep line": "sep=;\n" + GERMAN,
    "titles": "Survey of 2024, part 2\n\nRows,90\n" + CLEAN,
    "padded titles": "Survey,,,\nRows,90,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n# a, b, c, d\n" + insert("# second day", 50),
    "commented header": "# " + table(" "),
    "group names": ",Size,,Weight\n" + CLEAN,
    "full group names": "Where,Size,Size,Weight\n" + CLEAN,
    "units row": insert(",cm,%,kg", 1),
    "sparse units row": insert(",,,[kg]", 1),
    "blank rows": insert("", 1, insert(",,,", 40, insert("   ", 60))) + "\n\n",
    "rows of separators": CLEAN + ",,,\n" * 30,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": "site,width,gain,mass\n" + table(header=()).replace("\n", ",\n"),
    "header one long": table(header=("site", *NAMES, "")),
    "header with a spare name": table(header=("site", *NAMES, "remark")),
    "offset": ",,,,\n," + CLEAN.replace("\n", "\n,"),
    "Markdown": insert("|---|---|---|---|", 1, re.sub("(?m)^(.+)$", r"| \1 |", table(" | "))),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "repeated header": insert("site,width,gain,mass", 45),
    "total": CLEAN + "Total,1,2,3\n",
    "summary block": CLEAN + "\nMean,5,1,2\nSD,1,2,3\nMax,9,9,9\n",
    "German total": GERMAN + "Summe;1,5;2;3\n",
    "unlabelled total": CLEAN + f",{SUMS}\n",
    "total in another language": CLEAN + f"Yhteensä,{SUMS}\n",
    "unlabelled mean": CLEAN + f",{MEANS}\n",
    "mean in another language": CLEAN + f"Keskiarvo,{MEANS}\n",
    "mean": CLEAN + f"Mean,{MEANS}\n",
    "unlabelled mean and spread": CLEAN + f"\n,{MEANS}\n,{SPREADS}\n",
    "unlabelled sum, mean and spread": CLEAN + f",{SUMS}\n,{MEANS}\n,{SPREADS}\n",
    **{
        f"statistics ending in {name}": CLEAN + f"Mean,{MEANS}\n{name},5,20,3000\n"
        for name in ["CV%", "CV (%)", "%RSD", "Std. Error", "S.E.", "LSD (0.05)", "Kurtosis", "Q3"]
    },
    "numbered footnotes": CLEAN + "\nNotes:,,,\n1,Provisional,,\n2,Estimated,,\n",
    "a key to marks": CLEAN + "\nSpecial value\n:,not available\n",
    "Eurostat's second header": insert("GEO (Labels),,,", 1),
    "detection limits": insert("Detection limit,0.01,0.1,1", 1),
    "comments with numbers": "!title,a study\n!channels,1,1,1\n!rows,90,90,90\n!begin\n" + CLEAN,
    "commented header and units": "# site width gain mass\n# - cm % kg\n" + table(" ", header=()),
    "column numbers": insert("1,2,3,4", 1),
    "units with a pure number": insert(",cm,1,kg", 1),
    "footnotes": CLEAN + "Total:,1,2,3\n\nSource: the survey office\n* estimated,,,\n",
    "subtotals": insert("Subtotal,1,2,3", 88) + "Total,1,2,3\n",
    "total on top": insert("Total,1,2,3", 1),
    "mean with a long label": CLEAN + "Average of all sites,1,2,3\n",
    "count of rows": CLEAN + "(90 rows)\n",
    "questions below the names": insert("Where?,How wide?,How much more?,How heavy?", 1),
    "three header rows": insert("day,,,", 2, insert("Ticker,A,A,A", 1)),
    "closing details": CLEAN + "\nRows exported,90\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_result(form, read_text):
    result = read_text(FORMS[form])
    assert result.names == NAMES
    assert_array_equal(result.values, X)
    assert result.extras["site"].to_list() == SITES


@pytest.mark.parametrize(
    "gap",
    [
        "",
        " ",
        "NA",
        "N/A",
        "n/a",
        "NaN",
        "nan",
        "null",
        "NULL",
        "?",
        "#N/A",
        ".",
        '""',
        "-",
        "#WERT!",
    ],
)
def test_spellings_of_missing(gap, read_text):
    expected = X.copy()
    expected[[2, 69], 0] = np.nan
    assert_array_equal(read_text(with_cell(gap, with_cell(gap, row=3))).values, expected)
    with pytest.raises(InputError, match='"width" has a missing value on line 71 '):
        read_text(with_cell(gap), allow_missing=False)


FAULTS = {
    '"width" is numeric except for "bad" on line 2 ': insert("Bern,bad,bad,3", 1),
    '"width" is numeric except for "12 kg" on line 71 ': with_cell("12 kg"),
    '"width" is numeric except for "about 5" on line 2 ': with_cell("about 5", row=1),
    '"width" is numeric except for "n.d." on line 91 ': with_cell("n.d.", row=90),
    '"-" on line 71 .* a zero or a gap': with_cell("-", FORMS["dollars"]),
    '"width" is numeric except for "<0.1" on line 71 ': with_cell("<0.1").replace("\n", "\r"),
    '"width" is numeric except for "5 g" on line 71 ': with_cell("5 g", FORMS["units in cells"]),
    '"width" is numeric except for "0.05" on line 71 ': with_cell("0.05", FORMS["percent"]),
    '"width" is numeric except for "x" on line 73 ': insert('"a\nb",1,2,3', 9, with_cell("x")),
    '"width" has an infinite value on line 71 ': with_cell("-inf"),
    '"5,123" on line 71 .*\n.*--decimal': with_cell('"5,123"'),
    '"5.123" on line 71 .*\n.*--decimal': with_cell("5.123", GERMAN, ";"),
    "line 51 of data.csv has 3 cells where others have 4": insert("Bern,1,2", 50),
    "line 91 of data.csv has 2 cells": CLEAN[: CLEAN.rindex(",", 0, CLEAN.rindex(","))],
    "line 51 of data.csv has 1 cell.*\n.*--header LINE": insert("End of settings", 50),
    '"mass" holds text, such as .*;': table(spell="{:.1f}".format)
    .replace("\n", ";\n")
    .replace(";", "", 1),
    '"width" is numeric except for "low".*\n.*--label': with_cell(
        "low", with_cell("low", row=2), row=3
    ),
    "line 71 of data.csv has 5 cells": with_cell("5,1"),
    "line 51 of data.csv has a quote that does not close": insert('"Bern,1,2,3', 50),
    "line 1 of data.csv has 4 names": table(spell=lambda x: swap_marks(f"{x:.2f}")),
    "data.csv is empty": " \n\n",
    "no data rows below the header": "a,b,c\n",
    "no numeric column": "a,b\nx,y\nz,w\n",
    "not text in utf-8.\n.*utf-16-le": CLEAN.replace("ü", "u")
    .replace("è", "e")
    .encode("utf-16-le"),
    "line 1 of data.csv has 5 names": table(" ", header=("site name", *NAMES)),
    '"width" holds text, such as .*± 0.1': re.sub(r"(?m)^([^,]+,[\d.]+)", r"\1 ± 0.1", CLEAN),
    "line 2 of data.csv looks like a second header": "a,b,c,d\n400,410,420,430\n"
    + "1,2,1,3\n2,1,1,2\n" * 40,
    "is damaged": gzip.compress(CLEAN.encode())[:-40],
    "is not text in .*\n.*--encoding": bytes(range(256)) * 9,
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named_with_their_place(message, read_text):
    with pytest.raises(InputError, match=message) as error:
        read_text(FAULTS[message])
    assert len(str(error.value).splitlines()) <= 2


def test_one_typed_comma_does_not_rescale_a_column(read_text):
    expected = X.copy()
    expected[69, 0] = 5.1
    assert_array_equal(read_text(with_cell("5,1", table(";"), ";")).values, expected)
    assert_array_equal(read_text(with_cell("5.1", GERMAN, ";")).values, expected)


@pytest.mark.parametrize("sep", [",", ";", "\t"])
def test_one_typed_comma_does_not_turn_three_decimals_into_thousands(sep, read_text):
    x = np.random.default_rng(2).uniform(2, 9, (60, 3)).round(3)
    rows = [[f"{value:.3f}" for value in row] for row in x]
    rows[4][0], x[4, 0] = '"5,1"', 5.1
    assert_array_equal(read_text("".join(sep.join(r) + "\n" for r in ["abc", *rows])).values, x)


def test_one_typed_comma_does_not_turn_thousands_into_decimals(read_text):
    rows = [f'"{1000 + 37 * i:,}",{i * i % 7}.5\n' for i in range(60)]
    with pytest.raises(InputError, match="--decimal"):
        read_text('a,b\n"5,1",1\n' + "".join(rows))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n5,123;6,001\n4,200;7,500\n", {}, [[5.123, 6.001], [4.2, 7.5]]),
        ("a;b\n5.123;6.001\n4.200;7.500\n", {}, [[5.123, 6.001], [4.2, 7.5]]),
        ('a,b\n"5,123",6\n950,7\n', {}, [[5123, 6], [950, 7]]),
        ("a;b\n5.123;6,5\n950;7\n", {}, [[5123, 6.5], [950, 7]]),
        ("a;b\n5.123;6,5\n0.5;7\n", {}, [[5.123, 6.5], [0.5, 7]]),
        ('a,b\n"12,34,567",1\n"1,234",2\n', {}, [[1234567, 1], [1234, 2]]),
        ("a;b\n5.123;6\n950;7\n", {}, None),
        ("a;b\n5.120;6\n950;7.001\n2.500;8\n", {}, [[5120, 6], [950, 7001], [2500, 8]]),
        ("a\tb\n5,120\t6\n950\t7\n2,500\t8\n", {}, [[5120, 6], [950, 7], [2500, 8]]),
        ("a\n5,12\n6\n7,5\n", {}, [[5.12], [6], [7.5]]),
        ("5,12\n6,05\n7,5\n", {}, [[5.12], [6.05], [7.5]]),
        ("5,12\n6,15\n7,5\n", {}, [[5, 12], [6, 15], [7, 5]]),
        ("a;b\n5.123;6\n950;7\n", {"decimal": ","}, [[5123, 6], [950, 7]]),
        ("a;b\n5.123;6\n950;7\n", {"decimal": "."}, [[5.123, 6], [950, 7]]),
        ("a\tb\n5,123\t6\n4,200\t7\n", {}, None),
    ],
)
def test_three_digits_after_a_mark(content, options, expected, read_text):
    if expected is None:
        with pytest.raises(InputError, match="--decimal"):
            read_text(content, **options)
    else:
        assert_array_equal(read_text(content, **options).values, expected)


@pytest.mark.parametrize(("sep", "cell"), [(",", "0.1234567890123"), (";", "0,1234567890123")])
def test_a_late_first_decimal_is_exact(sep, cell, read_text):
    whole = table(sep, lambda x: f"{x:.0f}")
    assert read_text(with_cell(cell, whole, sep)).values[69, 0] == 0.1234567890123


def test_a_column_that_starts_empty_is_measured(read_text):
    rows = [f"{i * i},{i % 7},{i / 4 if i > 150 else ''},\n" for i in range(300)]
    result = read_text("a,b,late,never\n" + "".join(rows))
    assert result.names == ["a", "b", "late"]
    assert result.roles.set_aside == {"never": "empty"}
    assert_array_equal(result.values[151:, 2], np.arange(151, 300) / 4)


def test_a_column_that_starts_with_words_is_not_dropped(read_text):
    rows = [f"{i * i},{i % 7},{i / 4 if i > 150 else 'off'}\n" for i in range(300)]
    with pytest.raises(InputError, match=r'"late".*\n.*--exclude late'):
        read_text("a,b,late\n" + "".join(rows))


def test_a_row_of_marked_gaps_is_counted(read_text):
    assert len(read_text("a,b\n" + "1.5,2\n3,1\n" * 99 + "NA,NA\n" + "2,2\n" * 50).values) == 249


def test_tabs_around_a_gap_are_not_merged(read_text):
    assert np.isnan(read_text(with_cell("", table("\t"), "\t", row=3)).values[2, 0])


def test_average_as_a_category_is_data(read_text):
    assert len(read_text(CLEAN.replace("St. Gallen", "Average")).values) == N


def test_an_unknown_statistic_below_a_mean_is_known_by_its_values(read_text, monkeypatch):
    monkeypatch.setattr(delimited, "TAIL_BYTES", 600)
    assert_array_equal(read_text(CLEAN + f"Mean,{MEANS}\nHajonta,0.1,99999,7\n").values, X)


def test_samples_below_a_mean_are_data(read_text):
    result = read_text(CLEAN + f"Mean,{MEANS}\nBern,5.5,100,4000\nSion,4.5,-90,3000\n")
    assert_array_equal(result.values, np.r_[X, [[5.5, 100, 4000], [4.5, -90, 3000]]])


def test_a_sum_on_top_is_never_measured(read_text, request):
    content = insert(f"All sites,{SUMS}", 1)
    if request.node.callspec.params["any_route"] == "whole":
        assert_array_equal(read_text(content).values, X)
    else:
        with pytest.raises(InputError, match=r"first row of data\.csv is the sum"):
            read_text(content)


def test_a_person_called_max_is_data(read_text):
    assert len(read_text(CLEAN + "Max,1,2,3\nTotal,1,2,3\n").values) == N + 1


def test_a_dash_among_counts_is_a_gap_only_where_zero_is_written(read_text):
    content = "a,b\n3,12\n-,40\n25,7\n"
    with pytest.raises(InputError, match="a zero or a gap"):
        read_text(content)
    assert np.isnan(read_text(content + "0,9\n").values[1, 0])


@pytest.mark.parametrize("label", ["Total", "Soma", "Count of Monte Cristo"])
@pytest.mark.parametrize("line", [1, N + 1])
def test_an_ordinary_row_is_data_whatever_it_is_called(label, line, read_text, monkeypatch):
    monkeypatch.undo()
    assert len(read_text(insert(f"{label},6.1,-2500,7000", line)).values) == N + 1


@pytest.mark.parametrize("levels", [(1, 3, 5), (10.25, 20.25, 30.25)])
def test_a_last_row_in_the_middle_of_every_scale_is_data(levels, read_text):
    low, middle, high = levels
    rows = [*product((low, high), repeat=4), [middle] * 4]
    content = "a,b,c,d\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert_array_equal(read_text(content).values, rows)


def test_ids_stay_as_typed(read_text):
    ids = [f"{i:04d}" if i % 9 else "NA" for i in range(N)]
    rows = [f"{id_},{a},{b}\n" for id_, (a, b, _) in zip(ids, X, strict=True)]
    assert read_text("id,a,b\n" + "".join(rows)).extras["id"].to_list() == ids


def test_options_override_the_guesses(read_text):
    content = table(":", quote=str).replace("Zürich", "Łódź").encode("cp1250", "replace")
    result = read_text(content, delimiter=":", encoding="cp1250")
    assert_array_equal(result.values, X)
    assert result.extras["site"][0] == "Łódź"


@pytest.mark.parametrize(
    "option",
    [
        {"encoding": "ascii"},
        {"encoding": "hex"},
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"header": 0},
    ],
)
def test_a_wrong_option_is_named(option, read_text):
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        read_text(CLEAN, **option)


def test_the_encoding_is_noted_unless_it_is_utf8(read_text):
    assert "cp1252" in read_text(FORMS["Windows-1252"]).notes
    assert read_text(FORMS["BOM"]).notes == ""


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["°C", "€", "µg/m³", "été à", "™®©", "Ñandú"])
def test_symbols_in_a_short_file(name, encoding, read_text):
    assert read_text(f"{name};b\n1,5;2\n3;4\n".encode(encoding)).names == [name, "b"]


def test_standard_input(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_array_equal(read("-").values, X)


def test_limits(read_text, monkeypatch):
    monkeypatch.setattr(part, "MAX_COLUMNS", 3)
    with pytest.raises(InputError, match="has 4 columns, and the limit is 3"):
        read_text(CLEAN)
    monkeypatch.setattr(file, "MAX_LINE_BYTES", 2000)
    with pytest.raises(InputError, match="line longer than the limit"):
        read_text("1" * 9000)


def test_sixty_thousand_columns(read_text):
    counts = np.random.default_rng(1).poisson(4, (6, 60_000))
    lines = [",".join(f"g{j}" for j in range(60_000))] + [",".join(map(str, r)) for r in counts]
    assert_array_equal(read_text("\n".join(lines)).values, counts)


_label = st.text(st.sampled_from("ab ,;\"\n'é|\t"), max_size=6).map(lambda text: f"x{text}y")
_number = st.none() | st.floats(allow_nan=False, allow_infinity=False, width=64)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(st.tuples(_label, _number, _number), min_size=1), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(read_text, rows, sep):
    rows = ([("first", 0.25, 1.5), *rows] * 80)[:80]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=sep).writerows([("who", "a", "b"), *rows])
    result = read_text(buffer.getvalue(), label="who", columns="a,b")
    assert_array_equal(result.values, np.array([row[1:] for row in rows], dtype=float))
    assert result.extras["who"].to_list() == [row[0] for row in rows]


@pytest.mark.parametrize(
    "form", ["clean", "all quoted", "CRLF", "CR", "aligned spaces", "thousands points", "euros"]
)
@pytest.mark.usefixtures("streamed")
def test_regular_files_take_the_fast_route(form, read_text, monkeypatch):
    results, original = [], bulk.BulkReader.read

    def spy(*arguments):
        results.append(original(*arguments))
        return results[-1]

    monkeypatch.setattr(bulk.BulkReader, "read", spy)
    read_text(FORMS[form])
    assert sum(len(rows.values) for rows in results if rows) > N - 10
    # A wasted attempt is not free: to Polars, a piece with CR line ends is one enormous row.
    assert all(results)
