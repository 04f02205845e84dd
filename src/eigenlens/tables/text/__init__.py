"""Delimited text, from bytes to blocks of numbers."""
