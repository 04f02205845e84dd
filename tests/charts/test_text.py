from hypothesis import given
from hypothesis import strategies as st

from eigenlens.charts.text import shorten


def test_long_names_keep_the_part_that_tells_them_apart():
    names = [f"How satisfied are you with the {it} at your local branch?" for it in ("food", "tea")]
    food, tea, plain = shorten([*names, "age"])
    assert ("food" in food, "tea" in tea, plain) == (True, True, "age")


@given(st.lists(st.text("ab ", max_size=70).map(lambda text: f"{'a' * 20}{text}{'b' * 20}")))
def test_names_are_never_too_long(names):
    shortened = shorten(names)
    assert len(shortened) == len(names)
    assert all(len(name) <= 30 for name in shortened)
