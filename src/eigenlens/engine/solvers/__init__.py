"""Plain functions that find eigenpairs, and the one that chooses among them."""
