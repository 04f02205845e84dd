"""Tables, engine, statistics and charts, joined for one data set."""

from eigenlens.analysis.result import Analysis
from eigenlens.analysis.run import analyze

__all__ = ["Analysis", "analyze"]
