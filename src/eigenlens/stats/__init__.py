"""Statistics of a decomposition and its data."""
