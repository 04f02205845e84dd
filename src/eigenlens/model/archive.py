"""The model file, as docs/model-format.md describes it.

Every field is named here, and none is found by inspection, so that a change to a record cannot
change the format. A change to the format needs a new version, and the old one must still open.
"""

import io
import json
import lzma
import math
import re
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from eigenlens import __version__
from eigenlens.engine import Array, Decomposition
from eigenlens.errors import InputError
from eigenlens.files import StrPath
from eigenlens.memory import require_memory
from eigenlens.model.model import MISSING, Model
from eigenlens.stats.imputation import Imputer
from eigenlens.stats.limits import Limits
from eigenlens.stats.rotation import METHODS, Rotation
from eigenlens.stats.threshold import Thresholds

FORMAT, VERSION = "eigenlens-model", 1

_NONE = type(None)
_LIMITS = ("level", "t2", "q", "t2_new", "q_new")
_CLASS_TYPES = {
    "text": "(?s).*",
    "integer": r"-?[0-9]+",
    "float": r"-?([0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?|inf)",
    "boolean": "true|false",
}
# What zipfile, NumPy and json raise on bytes that are not what they claim to be.
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, TokenError, SyntaxError),
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError, MemoryError),
)


def write_model(model: Model, path: Path) -> None:
    """Write `model` to exactly this path."""
    fit, imputer = model.decomposition, model.filler
    rotation, limits, thresholds = model.rotation, model.limits, model.thresholds
    metadata = {
        "format": FORMAT,
        "format_version": VERSION,
        "written_by": __version__,
        "columns": None if model.columns is None else model.names,
        "id": model.id,
        "label": model.label,
        "standardized": fit.scale is not None,
        "centered": bool(fit.centered),
        "ddof": int(fit.ddof),
        "n_samples": float(fit.n_samples),
        "n_rows": int(fit.n_rows),
        "solver": fit.solver,
        "reason": fit.reason,
        "residual": float(fit.residual),
        "whiten": bool(model.whiten),
        "missing": model.missing,
        "imputer": {
            "form": "full" if imputer.factors is None else "low-rank",
            "n_empty_rows": int(imputer.n_empty_rows),
            "information": float(imputer.information),
            "n_iterations": int(imputer.n_iterations),
            "converged": bool(imputer.converged),
        },
        "rotation": rotation and rotation.method,
        "limits": limits and {name: getattr(limits, name) for name in _LIMITS},
        "classifier": thresholds and {"classes": thresholds.classes, "type": model.class_type},
    }
    arrays: dict[str, Any] = {
        "mean": fit.mean,
        "scale": fit.scale,
        "components": fit.components,
        "variances": fit.variances,
        "spectrum": fit.spectrum,
        "column_variances": fit.column_variances,
        "imputer_mean": imputer.mean,
        "imputer_scale": imputer.scale,
        "imputer_noise": imputer.noise,
        "imputer_correlation": imputer.correlation,
        "imputer_factors": imputer.factors,
        "missing_cells": imputer.missing_cells,
        "rotation": rotation and rotation.matrix,
        "cuts": thresholds and thresholds.cuts,
    }
    arrays = {name: np.asarray(a, "<f8") for name, a in arrays.items() if a is not None}
    with path.open("wb") as stream:
        np.savez(stream, metadata=np.array(json.dumps(metadata, allow_nan=False)), **arrays)


def read_model(path: StrPath) -> Model:
    """Return the model in a file, after checking every part of it."""
    try:
        stream = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}.\nCheck the name.") from error
    try:
        with stream:
            metadata, arrays = _unpack(stream, path)
        return _assemble(_Fields(metadata), _Fields(arrays))
    except InputError:
        raise
    except _UNREADABLE as error:
        cause = f" ({error})" if isinstance(error, _Invalid) else ""
        raise InputError(
            f"{path} is damaged, or is not an eigenlens model{cause}.\n"
            "Give a file that `eigenlens fit --model` or Model.save wrote."
        ) from error


class _Invalid(ValueError):
    """The file can be read, but a part of it is absent or impossible."""


class _Fields:
    """Named parts of a file, checked as they are taken."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def take(self, name: str, *kinds: type) -> Any:
        if name not in self._parts:
            raise _Invalid(f"it has no {name}")
        _require(type(self._parts[name]) in kinds, name)
        return self._parts[name]

    def choice(self, name: str, *choices: str | None) -> Any:
        _require(self.take(name, str, _NONE) in choices, name)
        return self._parts[name]

    def number(self, name: str, *other_kinds: type) -> Any:
        number = self.take(name, int, float, *other_kinds)
        _require(number is None or (math.isfinite(number) and number >= 0), name)
        return number

    def names(self, name: str) -> tuple[str, ...]:
        names = tuple(self.take(name, list))
        _require(all(isinstance(n, str) for n in names) and len(set(names)) == len(names), name)
        return names

    def array(self, name: str, *shape: int | None, least: float = -np.inf) -> Array:
        """Return finite numbers of this shape, where None stands for any length."""
        array: Array = self.take(name, np.ndarray)
        _require(array.dtype == "<f8" and array.ndim == len(shape), name)
        _require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        _require(bool(np.isfinite(array).all() and (array >= least).all()), name)
        return array


def _require(condition: bool, name: str) -> None:
    if not condition:
        raise _Invalid(f"its {name} cannot be right")


def _unpack(stream: io.BufferedReader, path: StrPath) -> tuple[dict[str, Any], dict[str, Any]]:
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(2 * size, f"Opening {path}", "If it is a model, use a larger machine.")

        def read(member: str) -> Array:
            # Reading a member to its end is what verifies its checksum.
            return np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)

        if "metadata.npy" not in archive.namelist():
            raise _Invalid("it has no metadata")
        metadata = json.loads(str(read("metadata.npy")))
        _require(isinstance(metadata, dict) and metadata.get("format") == FORMAT, "metadata")
        version = _Fields(metadata).take("format_version", int)
        if version > VERSION:
            raise InputError(
                f"{path} has model format {version}, which is newer than eigenlens {__version__} "
                "can open.\nUpgrade eigenlens."
            )
        _require(version >= 1, "format_version")
        return metadata, {name.removesuffix(".npy"): read(name) for name in archive.namelist()}


def _assemble(metadata: _Fields, arrays: _Fields) -> Model:
    fit = _decomposition(metadata, arrays)
    k, p = fit.components.shape
    columns = rotation = limits = thresholds = None
    class_type = "text"
    if metadata.take("columns", list, _NONE) is not None:
        columns = metadata.names("columns")
        _require(len(columns) == p, "columns")
    if method := metadata.choice("rotation", None, *METHODS):
        rotation = Rotation(method, arrays.array("rotation", k, k))
        _require(np.linalg.matrix_rank(rotation.matrix) == k, "rotation")
    if (found := metadata.take("limits", dict, _NONE)) is not None:
        limits = Limits(**{name: _Fields(found).number(name, _NONE) for name in _LIMITS})
        _require(0 < (limits.level or 0) < 1, "level")
    if (found := metadata.take("classifier", dict, _NONE)) is not None:
        classes = _Fields(found).names("classes")
        class_type = _Fields(found).choice("type", *_CLASS_TYPES)
        _require(all(re.fullmatch(_CLASS_TYPES[class_type], name) for name in classes), "classes")
        thresholds = Thresholds(classes, arrays.array("cuts", len(classes) - 1))
        _require(k > 0 and bool((np.diff(thresholds.cuts) >= 0).all()), "cuts")
    return Model(
        fit,
        columns,
        imputer=_imputer(_Fields(metadata.take("imputer", dict)), arrays, p),
        whiten=metadata.take("whiten", bool),
        missing=metadata.choice("missing", *MISSING),
        rotation=rotation,
        limits=limits,
        thresholds=thresholds,
        class_type=class_type,
        id=metadata.take("id", str, _NONE),
        label=metadata.take("label", str, _NONE),
    )


def _decomposition(metadata: _Fields, arrays: _Fields) -> Decomposition:
    components = arrays.array("components", None, None)
    k, p = components.shape
    _require(p > 0 and np.allclose(np.linalg.norm(components, axis=1), 1, atol=1e-3), "components")
    standardized = metadata.take("standardized", bool)
    return Decomposition(
        mean=arrays.array("mean", p),
        scale=arrays.array("scale", p, least=math.ulp(0)) if standardized else None,
        components=components,
        variances=arrays.array("variances", k, least=0),
        spectrum=arrays.array("spectrum", None, least=0),
        column_variances=arrays.array("column_variances", p, least=0),
        n_samples=metadata.number("n_samples"),
        n_rows=metadata.take("n_rows", int),
        ddof=metadata.take("ddof", int),
        centered=metadata.take("centered", bool),
        solver=metadata.take("solver", str),
        reason=metadata.take("reason", str),
        residual=metadata.number("residual"),
    )


def _imputer(metadata: _Fields, arrays: _Fields, p: int) -> Imputer:
    full = metadata.choice("form", "full", "low-rank") == "full"
    return Imputer(
        mean=arrays.array("imputer_mean", p),
        scale=arrays.array("imputer_scale", p, least=0),
        noise=arrays.array("imputer_noise", p, least=math.ulp(0)),
        correlation=arrays.array("imputer_correlation", p, p) if full else None,
        factors=None if full else arrays.array("imputer_factors", p, None),
        missing_cells=arrays.array("missing_cells", p, least=0).astype(np.int64),
        n_empty_rows=metadata.take("n_empty_rows", int),
        information=metadata.number("information"),
        n_iterations=metadata.take("n_iterations", int),
        converged=metadata.take("converged", bool),
    )
