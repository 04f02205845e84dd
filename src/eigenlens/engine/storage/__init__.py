"""Block arithmetic: the only code that tells dense from sparse from device arrays."""
