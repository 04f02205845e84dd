import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from eigenlens import InputError

N = 40
_rng = np.random.default_rng(0)
BASE = {name: _rng.normal(size=N).round(4) for name in "abc"}
SHUFFLED = _rng.permutation(N) * 7 + 100


@pytest.fixture(params=["csv", "frame"])
def read_columns(request, read, read_text):
    def read_columns(cells, **options):
        frame = pl.DataFrame(cells | BASE)
        if request.param == "csv":
            return read_text(frame.write_csv(), **options)
        return read(frame, **options)

    return read_columns


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[
            (name, SHUFFLED)
            for name in [
                "id",
                "ID",
                "PassengerId",
                "user_id",
                "Sample number",
                "sample",
                "Unnamed: 0",
                "",
                "Unnamed: 0.1",
                "...1",
                "No.",
                "Entrez",
                "Element Code",
                "Area Code (M49)",
                "Sample name",
                "Probennummer",
                "Proben-Nr.",
                "Lfd. Nr.",
                "Numéro",
                "N° échantillon",
                "Identifiant",
                "Code commune",
            ]
        ],
        ("Sample code number", SHUFFLED // 50),
        ("year", 2000 + SHUFFLED % 3),
        ("TIME_PERIOD", 2000 + SHUFFLED % 3),
        ("SEQN", 83_000 + SHUFFLED),
        ("eid", 1_000_000 + SHUFFLED * 997),
        ("InvoiceNo", [f"{'C' * (i % 9 == 0)}{536_365 + i // 3}" for i in range(N)]),
        ("model year", 70 + SHUFFLED % 9),
        ("Date", 45000.0 + SHUFFLED),
        ("order_date", 20240000 + SHUFFLED),
        ("No", np.sort(SHUFFLED)),
        ("index", (SHUFFLED - 100) // 7),
        ("Year", 2000 + SHUFFLED / 8),
        ("X", np.sort(SHUFFLED)),
        ("X", (SHUFFLED - 100) // 5),
        ("id", np.arange(N) // 4 + (np.arange(N) % 4 + 1) / 10),
        ("Sample ID", SHUFFLED + 0.1),
        ("x", np.arange(N)),
        ("x", np.arange(N) + 1001.0),
        ("x", [f"{i:05d}" for i in SHUFFLED]),
        ("x", [f"2024-01-{i % 28 + 1:02d}" for i in range(N)]),
        ("x", [f"{i % 28 + 1}.01.2024" for i in range(N)]),
        ("x", [f"{i % 28 + 1} Jan" if i % 2 else f"{i} Feb" for i in range(N)]),
        ("x", [f"S{i}" for i in range(N)]),
        ("x", [i % 2 == 0 for i in range(N)]),
        ("x", ["1 male", "2 female"] * (N // 2)),
        ("x", ["<18", "18-25", "26-40", ">40"] * (N // 4)),
    ],
)
def test_these_are_not_measurements(name, values, read_columns):
    assert read_columns({name: values}).names == ["a", "b", "c"]


@pytest.mark.parametrize(
    "name",
    [
        "acid",
        "lipid",
        "PID",
        "ID1",
        "NO",
        "index",
        "years",
        "sample_size",
        "sample 1",
        "income_per_year",
        "number of rooms",
        "heading date",
        "area",
        "time",
        "case",
        "Número de hojas",
        "N° de hojas",
        "seed nr",
        "code size",
    ],
)
def test_these_are_measurements(name, read_columns):
    assert read_columns({name: SHUFFLED}).names[0] == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, np.sort(SHUFFLED)) for name in ["area", "NO", "ID score", "lines of code"]],
        ("age", np.arange(N) + 18),
        ("date", SHUFFLED / 8),
        ("ID", SHUFFLED / 8),
        ("X", SHUFFLED),
        ("X", np.sort(SHUFFLED) / 8),
    ],
)
def test_sorted_or_oddly_named_measurements_are_kept(name, values, read_columns):
    assert read_columns({name: values}).names[0] == name


def test_the_rest_of_a_date_follows_its_year(read_columns):
    date = {"YEAR": 2000 + SHUFFLED % 3, "MO": SHUFFLED % 12 + 1, "DY": SHUFFLED % 28 + 1}
    elements = {"Cu": SHUFFLED, "Mo": SHUFFLED % 12 + 1, "Dy": SHUFFLED % 28 + 1}
    assert read_columns(date | elements).names == [*elements, *BASE]


@pytest.mark.parametrize(
    ("date", "name", "values"),
    [
        ({"Day": SHUFFLED % 5 + 1}, "HR", 60 + SHUFFLED % 50),
        ({"Year": 2000 + SHUFFLED % 3}, "HR", SHUFFLED % 20),
        ({"Year": 2000 + SHUFFLED % 3}, "Mn", 300 + SHUFFLED),
        ({"Month": SHUFFLED % 12 + 1}, "mm", SHUFFLED % 11),
    ],
)
def test_a_measurement_may_follow_a_date(date, name, values, read_columns):
    assert read_columns(date | {name: values}).names[0] == name


def test_a_rising_first_column_gets_a_hint(read_columns):
    assert "may be an id: use --id Tunnus" in read_columns({"Tunnus": np.sort(SHUFFLED)}).notes
    assert "may be an id" not in read_columns({"Tunnus": SHUFFLED}).notes


def test_an_x_beside_a_y_is_a_coordinate(read_columns):
    assert read_columns({"X": np.sort(SHUFFLED), "Y": SHUFFLED}).names[:2] == ["X", "Y"]


def test_columns_overrides_every_guess(read_columns):
    result = read_columns({"id": np.arange(N), "ok": SHUFFLED > 200}, columns="id,ok,a")
    assert_array_equal(result.values, np.c_[np.arange(N), SHUFFLED > 200, BASE["a"]])
    assert result.roles.set_aside == {"b": "not chosen", "c": "not chosen"}


def test_default_label_and_id(read_columns):
    texts = {"unit": ["m"] * N, "site": list("pq") * 20, "who": [f"w{i}" for i in range(N)]}
    roles = read_columns(texts | {"Species": list("wxyz") * 10}).roles
    assert (roles.label, roles.id) == ("Species", "who")
    assert roles.set_aside == {"unit": "text", "site": "text"}
    assert read_columns(texts, exclude="site,who").roles.label is None


def test_doses_beside_a_control_are_groups(read_columns):
    assert read_columns({"dose": ["control", "5mg", "10mg", "20mg"] * 10}).roles.label == "dose"
    with pytest.raises(InputError, match='"dose" is numeric except for "lost"'):
        read_columns({"dose": ["5mg", "10mg"] * 19 + ["lost"] * 2})


def test_class_codes_are_kept_with_a_hint(read_columns):
    result = read_columns({"cultivar": SHUFFLED % 3})
    assert "cultivar" in result.names
    assert "--label cultivar" in result.notes


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("a..c", "abc"),
        ("c..b", "bc"),
        (["c", "A"], "ca"),
        ("b, a", "ba"),
        ("x,y", ["x,y"]),
        (["p..q", "a"], ["p..q", "a"]),
        ("p..q..a", ["p..q", "a"]),
    ],
)
def test_lists_and_ranges(columns, expected, read_columns):
    odd = {"x,y": BASE["a"], "p..q": BASE["b"], "text": ["t"] * N}
    assert read_columns(odd, columns=columns).names == list(expected)


def test_an_unknown_column_gets_a_suggestion(read_columns):
    with pytest.raises(InputError, match=r'--label names "speces".*\nDid you mean "species"'):
        read_columns({"species": ["x"] * N}, label="speces")


def test_text_named_as_a_measurement_is_refused(read_columns):
    with pytest.raises(InputError, match='"species" holds text'):
        read_columns({"species": ["x"] * N}, columns="a,species")


@pytest.mark.parametrize("n_words", [1, 30])
def test_words_among_numbers_never_drop_the_column(n_words, read_columns):
    cells = {"lead": [str(x) for x in SHUFFLED[n_words:]] + ["<LOD"] * n_words}
    with pytest.raises(InputError, match='"lead" is numeric except for "<LOD"'):
        read_columns(cells)
    assert read_columns(cells, exclude="lead").names == ["a", "b", "c"]


def test_other_roles_take_no_part_as_measurements(read_columns):
    extra = {"w": SHUFFLED, "s": SHUFFLED / 2, "t": list("uv") * 20, "k": ["p", "NA"] * 20}
    result = read_columns(extra, weights="w", supplementary="s,t", classify="k")
    assert result.names == ["a", "b", "c"]
    assert_array_equal(result.extras["s"], SHUFFLED / 2)
    assert result.extras["t"].to_list() == extra["t"]
    assert result.extras["k"][:2].to_list() == ["p", "NA"]


def test_a_negative_weight_is_placed(read_columns):
    with pytest.raises(InputError, match=r'"w" is negative or missing in data row 3 '):
        read_columns({"w": [1, 1, -1] + [1] * (N - 3)}, weights="w")


def test_two_encodings_of_an_accent_are_one_group(read_columns):
    result = read_columns({"g": ["\u00e9", "e\u0301", "o", "o"] * 10})
    assert result.extras["g"].n_unique() == 2
