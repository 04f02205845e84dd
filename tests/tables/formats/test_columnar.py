"""How the row groups of a Parquet file are cut into slices."""

import numpy as np
import polars as pl
import pytest

from eigenlens.tables.formats import columnar


@pytest.mark.parametrize(("group", "height"), [(40, 80), (120, 120), (240, 120), (480, 120)])
def test_a_row_group_is_cut_as_seldom_as_it_can_be(group, height, tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "SLICE_CELLS", 800)
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(960, 8)))
    frame.write_parquet(tmp_path / "d.parquet", row_group_size=group)
    slices = list(columnar.slices(pl.scan_parquet(tmp_path / "d.parquet"), len(frame), "d"))
    assert {len(rows) for rows in slices} == {height}
    assert pl.concat(slices).equals(frame)


def test_a_giant_row_group_is_read_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "SLICE_CELLS", 80)
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(960, 8)))
    frame.write_parquet(tmp_path / "d.parquet", row_group_size=960)
    slices = list(columnar.slices(pl.scan_parquet(tmp_path / "d.parquet"), len(frame), "d"))
    assert len(slices) == 8
    assert pl.concat(slices).equals(frame)
