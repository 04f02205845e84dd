"""What each chart shows, as plain data, and the renderers that draw it."""

from eigenlens.charts.plots import Plots
from eigenlens.charts.rows import Rows, sample_rows
from eigenlens.charts.subject import Subject

__all__ = ["Plots", "Rows", "Subject", "sample_rows"]
