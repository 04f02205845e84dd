from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

import eigenlens

NAMES = {
    "short": [f"x{i}" for i in range(18)],
    "long": [f"Question {i}: how satisfied are you with the service, {i}" for i in range(40)],
}


def assert_readable(ax, names):
    ax.figure.draw_without_rendering()
    labels = [text for text in ax.texts if text.arrow_patch is not None and text.get_visible()]
    boxes, frame = [Text.get_window_extent(label) for label in labels], ax.get_window_extent()
    assert len(labels) == names
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(frame.contains(*box.min) and frame.contains(*box.max) for box in boxes)


@pytest.mark.parametrize("chart", ["loadings", "circle", "biplot"])
@pytest.mark.parametrize(("kind", "shown"), [("short", 18), ("long", 15)])
def test_labels_neither_overlap_nor_leave_the_frame(make_table, chart, kind, shown):
    assert_readable(getattr(eigenlens.analyze(make_table(NAMES[kind])).plot, chart)(), shown)


def test_arrows_that_coincide_keep_their_names_after_a_resize():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 1)) + 0.01 * rng.normal(size=(80, 15))
    figure, ax = pyplot.subplots(figsize=(9, 9))
    assert_readable(eigenlens.analyze(values).plot.circle(ax=ax), 15)
    figure.set_size_inches(3.5, 3.5)
    assert_readable(ax, 15)
