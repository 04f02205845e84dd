"""A fitted model: what it takes to score new rows, and the file that keeps it."""

from eigenlens.model.model import Model, load

__all__ = ["Model", "load"]
