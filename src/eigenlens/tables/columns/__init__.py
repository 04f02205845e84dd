"""The role of each column."""
