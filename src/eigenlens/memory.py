"""Refuse an allocation that cannot succeed, before it is tried."""

from eigenlens.errors import InputError

# Anything this small is assumed to fit, which spares small jobs the look-up.
_ALWAYS_FITS = 256 * 2**20


def fits_in_memory(n_bytes: float) -> bool:
    """Return whether `n_bytes` more can be allocated now."""
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _available()


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Raise an error that names `purpose` and `remedy` unless `n_bytes` can be allocated."""
    if not fits_in_memory(n_bytes):
        raise InputError(
            f"{purpose} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {_available() / 1e9:,.1f} GB is free.\n{remedy}"
        )


def _available() -> int:
    import psutil

    return int(psutil.virtual_memory().available)
