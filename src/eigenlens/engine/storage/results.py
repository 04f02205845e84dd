"""Hand results back in the input's precision, array library and device."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from eigenlens.engine.storage.kinds import (
    Array,
    Matrix,
    Precision,
    is_on_device,
    namespace,
    result_precision,
)


class Converter(NamedTuple):
    """Copies NumPy arrays into another library. It names that library, so that it pickles."""

    dtype: Precision
    library: str | None = None
    device: Any = None

    def __call__(self, array: Array) -> Matrix:
        copy = array.astype(self.dtype)
        if self.library is None:
            return copy
        return import_module(self.library).asarray(copy, device=self.device)


def converter(values: Matrix) -> Converter:
    """Return the conversion that gives results like `values`."""
    if type(values) is np.ndarray or not is_on_device(values):
        return Converter(result_precision(values))
    return Converter(result_precision(values), namespace(values).__name__, values.device)
