import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.patches import FancyArrowPatch
from numpy.testing import assert_allclose
from scipy.stats import chi2

from eigenlens import InputError, analyze
from eigenlens.charts.plots import CHARTS, available

AWKWARD = ["</script>", "<b>", "cost_$ per_$", "_hidden", "größe"]


@pytest.fixture(scope="module")
def result(iris):
    return analyze(iris, classify="species", label="species")


@pytest.fixture(scope="module")
def exact(iris):
    """Standardised Iris by a plain SVD, with the largest entry of each component positive."""
    values = iris[:, :4].to_numpy()
    z = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    components = np.linalg.svd(z, full_matrices=False)[2]
    components *= np.sign(components[range(4), np.abs(components).argmax(axis=1)])[:, None]
    return z, z @ components.T, components


def points(ax, n_groups=3):
    return np.vstack([np.asarray(dots.get_offsets()) for dots in ax.collections[:n_groups]])


def tips(ax):
    return {text.get_text(): text.xy for text in ax.texts if getattr(text, "arrow_patch", None)}


def note(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.texts)


def dashed(ax):
    return [line for line in ax.lines if line.is_dashed()]


def test_scree(result):
    ax, shares = result.plot.scree(), [72.962445, 22.850762, 3.668922, 0.517871]
    assert_allclose([bar.get_height() for bar in ax.patches], shares, atol=1e-6)
    assert_allclose(ax.lines[0].get_ydata(), np.cumsum(shares), atol=1e-5)
    assert [text.get_text() for text in ax.texts[:4]] == ["73.0%", "22.9%", "3.7%", "0.52%"]
    noise, cut = dashed(ax)
    assert 25 < noise.get_ydata()[0] < 35
    assert cut.get_xdata()[0] == 2.5
    assert ax.texts[1].xy[1] > noise.get_ydata()[1] > shares[1]


def test_scores_with_ellipses_and_centroids(result, exact):
    ax, scores = result.plot.scores(), exact[1][:, :2]
    assert_allclose(points(ax), scores, atol=1e-9)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_aspect()) == ("PC1 (73.0%)", "PC2 (22.9%)", 1)
    for group, rim, centroid in zip(
        np.split(scores, 3), ax.patches, ax.collections[3:], strict=True
    ):
        assert_allclose(centroid.get_offsets()[0], group.mean(axis=0), atol=1e-9)
        offsets = rim.get_xy() - group.mean(axis=0)
        distances = np.sum(offsets @ np.linalg.inv(np.cov(group.T)) * offsets, axis=1)
        assert_allclose(distances, chi2.ppf(0.95, 2))


def test_any_two_components(iris, exact):
    ax = analyze(iris, components=4).plot.scores((4, 2), level=None)
    assert_allclose(points(ax), exact[1][:, [3, 1]], atol=1e-9)
    assert not ax.patches


def test_one_component_is_a_strip(iris, exact, tmp_path):
    plot = analyze(iris, components=1).plot
    ax = plot.scores()
    assert_allclose(points(ax)[:, 0], exact[1][:, 0], atol=1e-9)
    assert np.array_equal(np.round(points(ax)[:, 1]), np.arange(150) // 50)
    assert len(plot.loadings().patches) == 4
    with pytest.raises(InputError, match="needs 2 components"):
        plot.biplot()


def test_a_numeric_label_gets_a_colour_scale(iris):
    ax = analyze(iris.drop("species"), label="petal_width").plot.scores()
    bar = ax.figure.axes[1]
    assert (bar.get_ylabel(), bar.get_ylim(), ax.get_legend()) == ("petal_width", (0.1, 2.5), None)


@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"rotate": "promax"}])
def test_the_circle_shows_correlations_within_its_rim(iris, options):
    result = analyze(iris, **options)
    ax, scores = result.plot.circle(), result.scores.select("PC1", "PC2")
    for name, tip in tips(ax).items():
        assert_allclose(tip, np.corrcoef(iris[name], scores.to_numpy().T)[0, 1:], atol=1e-9)
    assert len(tips(ax)) == sum(isinstance(p, FancyArrowPatch) for p in ax.patches) == 4
    rim = ax.lines[2].get_xydata()
    assert_allclose(np.sum(rim @ np.linalg.inv(scores.corr().to_numpy()) * rim, axis=1), 1)


@pytest.mark.parametrize("rotate", [None, "varimax", "promax"])
def test_points_times_arrows_rebuild_the_table(iris, exact, rotate):
    ax = analyze(iris, rotate=rotate).plot.biplot()
    stretch = float(note(ax).split("× ")[1].split()[0].rstrip("."))
    arrows = np.array([tips(ax)[name] for name in iris.columns[:4]]) / stretch
    _, scores, components = exact
    assert_allclose(points(ax) @ arrows.T, scores[:, :2] @ components[:2], rtol=5e-3, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_biplot_does_not_depend_on_units(iris, unit):
    rescaled = iris.with_columns(pl.col(pl.Float64) * unit)
    a, b = (analyze(table, standardize=False).plot.biplot() for table in (iris, rescaled))
    assert_allclose(points(a), points(b), atol=1e-9)
    assert_allclose(list(tips(a).values()), list(tips(b).values()))


def test_contributions_are_sorted(result, exact):
    ax = result.plot.contributions(1)
    widths = [bar.get_width() for bar in sorted(ax.patches, key=lambda bar: bar.get_y())]
    assert_allclose(widths, np.sort(100 * exact[2][0] ** 2)[::-1])
    assert ax.get_yticklabels()[0].get_text() == "petal_length"


@pytest.mark.parametrize(("standardize", "matrix"), [(True, np.corrcoef), (False, np.cov)])
@pytest.mark.parametrize("shape", [(50, 6), (8, 700)])
def test_heatmap(standardize, matrix, shape):
    values = np.random.default_rng(0).normal(5, 3, shape)
    ax = analyze(values, standardize=standardize).plot.heatmap()
    shown = [int(label.get_text()[1:]) - 1 for label in ax.get_yticklabels()]
    assert len(set(shown)) == min(shape[1], 36)
    assert_allclose(ax.images[0].get_array(), matrix(values[:, shown].T), atol=1e-9)


@pytest.mark.parametrize("p", [4, 7, 13])
@pytest.mark.parametrize("unit", [1e-100, 1e-3, 1e3, 1e100])
def test_the_heat_maps_numbers_stay_apart_in_any_units(p, unit):
    values = np.random.default_rng(0).normal(size=(50, p)) * unit
    ax = analyze(values, standardize=False).plot.heatmap()
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts[: p * p]]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    note = " ".join(text.get_text() for text in ax.texts[p * p :])
    factor = note.removeprefix("Numbers are in units of ").removesuffix(".") or "1"
    shown = (ax.texts[0].get_text(), factor)
    first, factor = (float(text.replace("−", "-").replace(",", "")) for text in shown)
    assert first * factor == pytest.approx(values[:, 0].var(ddof=1), rel=0.02, abs=0)


def test_scatter_is_standardised(result, exact):
    ax = result.plot.scatter(["sepal_width", "petal_length"])
    assert_allclose(points(ax), exact[0][:, [1, 2]], atol=1e-9)


def test_tied_points_are_spread_and_it_says_so():
    answers = np.random.default_rng(0).integers(1, 6, (400, 3)).astype(float)
    ax = analyze(answers, standardize=False).plot.scatter(["V1", "V2"])
    assert len(np.unique(points(ax, 1), axis=0)) == 400
    assert_allclose(np.round(points(ax, 1)), answers[:, :2])
    assert "Tied points" in note(ax)


def test_geometry_turns_the_data_onto_its_axes(result):
    before, after = (points(ax) for ax in result.plot.geometry(["petal_length", "sepal_width"]))
    turn = np.linalg.lstsq(before, after)[0]
    assert_allclose(turn @ turn.T, np.eye(2), atol=1e-9)
    assert np.linalg.det(turn) == pytest.approx(1)
    variances = np.linalg.eigvalsh(np.cov(before.T))[::-1]
    assert_allclose(np.cov(after.T), np.diag(variances), atol=1e-9)


def test_outliers_with_both_limits(result):
    ax, table, limits = result.plot.outliers(), result.outliers, result.model.limits
    assert_allclose(ax.collections[1].get_offsets(), table.filter("outlier").select("t2", "q"))
    across, up = dashed(ax)
    assert (across.get_xdata()[0], up.get_ydata()[0]) == (limits.t2, limits.q)


def test_outliers_when_nothing_is_left_over(iris):
    ax = analyze(iris, components="all").plot.outliers()
    assert (ax.get_ylabel(), len(dashed(ax))) == ("T²", 1)


def test_classes_with_their_cuts(result):
    ax = result.plot.classes()
    assert [line.get_xdata()[0] for line in dashed(ax)] == list(result.model.thresholds.cuts)
    assert [t.get_text() for t in ax.get_yticklabels()] == ["setosa", "versicolor", "virginica"]


@pytest.mark.parametrize("name", [lambda i: f"{900 + 2 * i}", lambda i: f"band_{900 + 2 * i}"])
def test_a_spectrum_gets_lines(name):
    rng, bands = np.random.default_rng(0), np.arange(80)
    peaks = np.exp(-(((bands - np.array([[20], [55]])) / 9) ** 2))
    values = rng.normal(size=(30, 2)) @ peaks + 0.01 * rng.normal(size=(30, 80))
    result = analyze(pl.DataFrame(values, [name(i) for i in bands]), standardize=False)
    line = result.plot.loadings().lines[1]
    assert_allclose(line.get_xydata().T, [900 + 2 * bands, result.loadings["PC1"]])


def test_many_unordered_variables_get_the_strongest_arrows(make_table):
    result = analyze(make_table([f"gene{i}" for i in range(2000)], n_rows=20), components=2)
    ax, loadings = result.plot.loadings(), result.loadings
    longest = loadings.top_k(15, by=pl.col("PC1") ** 2 + pl.col("PC2") ** 2)
    assert set(tips(ax)) == set(longest[:, 0])
    assert "15 strongest of 2,000" in note(ax)


def test_forty_groups_all_look_different_and_a_sample_is_declared(make_table):
    table = make_table("xyz", n_rows=20_000, groups=[f"site {i}" for i in range(40)])
    ax = analyze(table, label="group").plot.scores()
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [f"site {i}" for i in range(40)]
    assert len({(key.get_color(), key.get_marker()) for key in legend.legend_handles}) == 40
    assert f"sample: {len(points(ax, 40)):,} of 20,000 rows" in note(ax)


@pytest.mark.parametrize("name", CHARTS)
def test_each_chart_draws_on_the_given_axes_and_changes_no_setting(result, name):
    figure, ax = pyplot.subplots()
    before = dict(matplotlib.rcParams)
    drawn = getattr(result.plot, name)(ax=ax)
    assert drawn == (ax.child_axes if name == "geometry" else ax)
    assert dict(matplotlib.rcParams) == before
    assert pyplot.get_fignums() == [figure.number]


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saving_is_repeatable(tmp_path, kind, start):
    plot = analyze(np.array([[1.0], [2], [4], [8]])).plot
    first, second = plot.save(tmp_path / "a", kind), plot.save(tmp_path / "b", kind)
    assert first[0].name == f"scree.{kind}"
    assert all(path.read_bytes().startswith(start) for path in first)
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert not pyplot.get_fignums()


def test_names_appear_literally(make_table, tmp_path):
    table = make_table(AWKWARD, groups=AWKWARD).rename({"group": "$x^$ <i>"})
    plot = analyze(table, classify="$x^$ <i>", label="$x^$ <i>").plot
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="error"):
        paths = plot.save(tmp_path, "svg")
    texts = {path.stem: set(ElementTree.parse(path).getroot().itertext()) for path in paths}
    assert list(texts) == list(CHARTS)
    for name in "scores", "loadings", "circle", "biplot", "contributions", "heatmap", "classes":
        assert set(AWKWARD) <= texts[name], name
    assert "$x^$ <i>" in texts["scores"]


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda plot: plot.scores((0, 1)), "numbered from 1 to 2"),
        (lambda plot: plot.scores((1, 1)), "different components"),
        (lambda plot: plot.scores(level=95), "between 0 and 1"),
        (lambda plot: plot.biplot(top=0), "1 or more"),
        (lambda plot: plot.scatter(["petal_width", "stem"]), '"stem" is not one'),
        (lambda plot: plot.save("unused", "gif"), "png, svg or pdf"),
    ],
)
def test_bad_requests_name_their_cause(result, draw, cause):
    with pytest.raises(InputError, match=cause):
        draw(result.plot)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("file", "options", "n_arrows"),
    [
        ("reference/gasoline.csv", {"label": "octane"}, 0),
        ("reference/bfi.csv", {}, 15),
        ("tables/gene_counts.csv", {"transpose": True}, 15),
    ],
)
def test_of_real_data_only_spectra_get_lines(shared, file, options, n_arrows):
    assert len(tips(analyze(shared / file, **options).plot.loadings())) == n_arrows


@pytest.mark.parametrize(
    "values",
    [[[1, 2, 4], [3, 1, 0]], np.outer(np.arange(9), [1, 2, 0]), np.tile(np.eye(3), (40, 1))],
    ids=["two rows", "one line and a constant", "three distinct rows"],
)
def test_degenerate_data_still_has_its_charts(values):
    subject = analyze(np.array(values, dtype=float), components="all").plot.subject
    for name in "scree", "scores", "loadings", "circle", "biplot", "heatmap", "scatter":
        (chart,) = available(subject, name)
        assert 0 < chart.x.span * chart.y.span < np.inf, name
