"""The report, as a file and in a browser."""

import shutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, load_wine

from eigenlens import analyze

AWKWARD = ["</script>", "<b>", "cost_$ per_$", "_hidden", "größe", "%{x} &amp; <!--"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


def table(names, groups, n_rows):
    rng, codes = np.random.default_rng(0), np.arange(n_rows) % len(groups)
    values = (
        rng.normal(size=(n_rows, len(names))) + rng.normal(size=(len(groups), len(names)))[codes]
    )
    return pl.DataFrame(values, names, orient="row").with_columns(kind=np.array(groups)[codes])


@pytest.fixture(scope="module")
def result():
    data = table(AWKWARD, AWKWARD, 90).rename({"kind": "<i>kind</i>"})
    data = data.with_columns(name=np.array([f"<u>{i}</u>" for i in range(90)]))
    return analyze(data, components=3, id="name", label="<i>kind</i>", classify="<i>kind</i>")


@pytest.fixture(scope="module")
def opened(result, tmp_path_factory):
    """The page, and every error and request that the browser has seen on it."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    path, trouble = tmp_path_factory.mktemp("report") / "report.html", []
    result.report(path)

    def requested(request):
        if request.url != path.as_uri():
            trouble.append(request.url)

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on("pageerror", trouble.append)
        page.on("request", requested)
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn", timeout=60_000)
        yield page, trouble
        browser.close()


@pytest.fixture
def page(opened):
    page, trouble = opened
    yield page
    assert trouble == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_every_chart_draws(page):
    names = page.eval_on_selector_all("figure", "all => all.map(figure => figure.id)")
    assert set(names) >= {"scree", "scores", "biplot", "scores-3d", "outliers", "classes"}
    for name in names:
        assert page.locator(f"#{name} :is(.point, .hm image, canvas)").count(), name
    assert page.locator("#heatmap .heatmap-label").count() == len(AWKWARD) ** 2
    assert page.locator("#biplot .point").count() == 90 + len(AWKWARD)


def test_names_appear_literally(page):
    assert sorted(texts(page, "#scores .legendtext")) == sorted(AWKWARD)
    assert texts(page, "#scores .legendtitletext") == ["<i>kind</i>"]
    assert sorted(texts(page, "#circle .textpoint")) == sorted(AWKWARD)
    assert texts(page, "#heatmap .ytick") == AWKWARD
    assert texts(page, "#scatter .xtitle")[0].removesuffix(" (standardised)") in AWKWARD
    assert set(AWKWARD) <= set(texts(page, "td"))
    assert page.locator("main :is(b, i, u)").count() == 0


def test_hover_names_the_row_and_its_group(page):
    point = page.locator("#outliers .point").last
    point.hover(force=True)
    page.wait_for_selector("#outliers .hovertext")
    assert texts(page, "#outliers .hovertext .line")[0].startswith("<u>")
    page.locator("#classes .point").first.hover(force=True)
    page.wait_for_selector("#classes .hovertext")
    assert texts(page, "#classes .hovertext .line")[1] in AWKWARD


def test_the_chooser_changes_the_components(page, result):
    page.select_option("#scores select", label="PC2 × PC3")
    page.wait_for_selector("#scores .ytitle:has-text('PC3')")
    heights = page.eval_on_selector_all(
        "#scores .point",
        "all => all.map(point => point.getBoundingClientRect().y)",
    )
    expected = result.scores.filter(pl.col("<i>kind</i>") == min(AWKWARD))["PC3"]
    assert np.corrcoef(heights[:15], expected)[0, 1] == pytest.approx(-1, abs=1e-4)


def test_dragging_zooms(page):
    before = texts(page, "#biplot .xtick")
    area = page.locator("#biplot .nsewdrag")
    area.hover()
    box = area.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.7 * box["height"], steps=3)
    page.mouse.up()
    assert texts(page, "#biplot .xtick") != before
    page.click("#biplot [aria-label='Reset axes']")
    assert texts(page, "#biplot .xtick") == before


@pytest.mark.parametrize("width", [360, 1100])
def test_it_fits_the_screen_with_labels_clear_of_each_other(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_selector(f"#scatter .plot[data-width='{min(700, width - 28)}']")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    boxes = [label.bounding_box() for label in page.locator("#circle .textpoint").all()]
    frame = page.locator("#circle .nsewdrag").bounding_box()
    low, size = (
        np.array([[box[a], box[b]] for box in [frame, *boxes]])
        for a, b in ("xy", ("width", "height"))
    )
    high = low + size
    assert ((low >= low[0]) & (high <= high[0])).all()
    overlaps = ((low[1:, None] < high[1:]) & (low[1:] < high[1:, None])).all(axis=2)
    assert_allclose(overlaps, np.eye(len(AWKWARD)))


def test_the_same_analysis_gives_the_same_file(tmp_path):
    for name in "ab":
        analyze(table(list("xyz"), list("pq"), 30)).report(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_large_analysis_gives_a_small_page(tmp_path):
    data = table([f"column {i}" for i in range(30)], [f"site {i}" for i in range(40)], 50_000)
    data = data.with_columns(name=pl.format("Größenprobe number {}", pl.int_range(50_000)))
    analyze(data, components=25, id="name", label="kind", classify="kind").report(
        tmp_path / "report.html"
    )
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert "of 50,000 rows" in (tmp_path / "report.html").read_text(encoding="utf-8")


STRUCK_PERCENTAGES = """() => {
  const all = (selector) => [...document.querySelectorAll(`#scree ${selector}`)];
  const points = all(".cartesianlayer .js-line").flatMap((line) =>
    Array.from({ length: line.getTotalLength() }, (_, along) =>
      line.getPointAtLength(along).matrixTransform(line.getScreenCTM())));
  return all(".bartext").map((text) => {
    const { left, right, top, bottom } = text.getBoundingClientRect();
    return points.some(({ x, y }) => left < x && x < right && top < y && y < bottom);
  });
}"""


@pytest.mark.parametrize(("load", "n_bars"), [(load_iris, 4), (load_wine, 10)])
def test_no_line_crosses_the_scree_plots_percentages(page, tmp_path, load, n_bars):
    analyze(load().data).report(path := tmp_path / "report.html")
    with page.context.browser.new_page() as other:
        other.goto(path.as_uri())
        other.wait_for_selector("body.drawn", timeout=60_000)
        assert other.evaluate(STRUCK_PERCENTAGES) == [False] * n_bars
