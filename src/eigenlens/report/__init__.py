"""The report: one HTML file, with interactive charts, that works offline."""

from eigenlens.report.page import write_report

__all__ = ["write_report"]
