"""What eigenlens raises and warns about."""


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the way out."""


class ConvergenceWarning(UserWarning):
    """An estimate was still changing when its iteration stopped."""
