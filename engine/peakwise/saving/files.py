"""Saving and loading estimators."""

import inspect
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import select_backend

from .. import __version__
from ..distributed import is_dask, require_local
from ..io.destination import check_destination
from ..registry import METHODS, locate
from .archive import ModelFileError, read_archive, reporting_damage, write_archive
from .checks import require
from .values import Arrays, UnsavableError, decode, encode

# A file names its class, and only these are ever imported.
CLASSES = {
    place.partition(":")[2]: place
    for place in (
        *METHODS.values(),
        ".neighbors.transformer:KNeighborsTransformer",
        ".peaks.compact:CompactPeaks",
        ".tables.model:TableModel",
        ".tables.scaling:TableScaler",
    )
}
# These belong to the machine and the run, not to the model.
_NOT_SAVED = ("device", "n_jobs", "progress")
_NESTED = "$model"


def save(model: Any, path: str | PathLike[str], extra: Mapping[str, Any] | None = None) -> None:
    """`extra` is the caller's own data, of the same kinds as a state, which `load_with_extra` gives back."""
    check_destination(Path(path))
    arrays: Arrays = {}
    try:
        header = _encode_model(model, "", arrays) | {"extra": encode(extra or {}, "extra", arrays)}
    except UnsavableError as error:
        raise TypeError(
            f"This {type(model).__name__} cannot be saved: {error}, which a file cannot hold. Use pickle."
        ) from None
    write_archive(Path(path), {"release": __version__, **header}, arrays)


def load(path: str | PathLike[str], *, device: str = "auto") -> Any:
    """Read a model that `save` wrote, in this release or an earlier one. Nothing in the file is run.

    Its fitted arrays are NumPy's, wherever it was fitted. It computes on `device` from now on.
    """
    return load_with_extra(path, device=device)[0]


def load_with_extra(path: str | PathLike[str], *, device: str = "auto") -> tuple[Any, dict[str, Any]]:
    path = Path(path)
    header, arrays = read_archive(path)
    device_used = select_backend(device).device

    def decode_all(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: restore(value[_NESTED])
            if isinstance(value, dict) and _NESTED in value
            else decode(value, arrays)
            for name, value in values.items()
        }

    def restore(saved: dict[str, Any]) -> Any:
        model = _make_model(
            saved["class"], decode_all(saved["params"]), f"{path} is from Peakwise {header['release']}"
        )
        if "device" in vars(model):
            model.device = device
        if saved is header or saved["state"] is not None:
            state = decode_all(saved["state"])
            taken = [key for key in state if key in vars(model) or callable(getattr(type(model), key, None))]
            require(not taken, f"its state holds {taken}")
            model._restore(state | {"device_": device_used} if "device_" in state else state)
        return model

    with reporting_damage(path):
        return restore(header), dict(decode(header["extra"], arrays))


def _encode_model(model: Any, prefix: str, arrays: Arrays, *, with_state: bool = True) -> dict[str, Any]:
    name = type(model).__name__
    if name not in CLASSES or locate(CLASSES[name]) is not type(model):
        raise TypeError(f"Only Peakwise's own estimators can be saved, and {name} is not one. Use pickle.")

    def encode_one(part: str, key: str, value: Any) -> Any:
        if isinstance(value, BaseEstimator):
            nested = _encode_model(value, f"{prefix}{part}.{key}.", arrays, with_state=part == "state")
            return {_NESTED: nested}
        return encode(value, f"{prefix}{part}.{key}", arrays)

    params: dict[str, Any] = {}
    state = None
    for key, value in model.get_params(deep=False).items():
        try:
            params |= {} if key in _NOT_SAVED else {key: encode_one("params", key, value)}
        except UnsavableError as error:
            if key not in model._fit_only_params:
                raise
            message = f"{error}, so the saved model has the default {key}. Only a new fit would differ."
            warnings.warn(message, stacklevel=4)
    if with_state:
        require_local(model)
        check_is_fitted(model)
        # Of a fit on Dask, what the workers hold stays there.
        state = {
            key: encode_one("state", key, value)
            for key, value in model._state().items()
            if not is_dask(value)
        }
    return {"class": name, "params": params, "state": state}


def _make_model(name: str, params: dict[str, Any], origin: str) -> Any:
    unknown = f"the class {name!r}"
    if name in CLASSES:
        kind = locate(CLASSES[name])
        if not (others := sorted(set(params) - set(inspect.signature(kind).parameters))):
            return kind(**params)
        unknown = f"the parameter {others[0]!r} of {name}"
    raise ModelFileError(
        f"{origin} and needs {unknown}, which this release ({__version__}) does not have. Upgrade Peakwise."
    )
