"""Saving and loading estimators."""

import inspect
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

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
        ".tables.scaling:TableScaler",
    )
}
# These belong to the machine and the run, not to the model.
_NOT_SAVED = ("device", "n_jobs", "progress")


def save(model: Any, path: str | PathLike[str], extra: Mapping[str, Any] | None = None) -> None:
    """`extra` is the caller's own data, of the same kinds as a state, which `load_with_extra` gives back."""
    name = type(model).__name__
    if name not in CLASSES or locate(CLASSES[name]) is not type(model):
        raise TypeError(f"Only Peakwise's own estimators can be saved, and {name} is not one. Use pickle.")
    require_local(model)
    check_is_fitted(model)
    check_destination(Path(path))
    arrays: Arrays = {}
    try:
        params = _encode_params(model, arrays)
        # Of a fit on Dask, what the workers hold stays there.
        state = encode(
            {key: value for key, value in model._state().items() if not is_dask(value)}, "state", arrays
        )
        own = encode(extra or {}, "extra", arrays)
    except UnsavableError as error:
        raise TypeError(
            f"This {name} cannot be saved: {error}, which a file cannot hold. Use pickle."
        ) from None
    header = {"release": __version__, "class": name, "params": params, "state": state, "extra": own}
    write_archive(Path(path), header, arrays)


def load(path: str | PathLike[str], *, device: str = "auto") -> Any:
    """Read a model that `save` wrote, in this release or an earlier one. Nothing in the file is run.

    Its fitted arrays are NumPy's, wherever it was fitted. It computes on `device` from now on.
    """
    return load_with_extra(path, device=device)[0]


def load_with_extra(path: str | PathLike[str], *, device: str = "auto") -> tuple[Any, dict[str, Any]]:
    path = Path(path)
    header, arrays = read_archive(path)
    device_used = select_backend(device).device
    with reporting_damage(path):
        params, state, extra = (dict(decode(header[part], arrays)) for part in ("params", "state", "extra"))
        model = _make_model(path, header, params)
        if "device" in vars(model):
            model.device = device
        taken = [name for name in state if name in vars(model) or callable(getattr(type(model), name, None))]
        require(not taken, f"its state holds {taken}")
        model._restore(state | {"device_": device_used} if "device_" in state else state)
    return model, extra


def _encode_params(model: Any, arrays: Arrays) -> dict[str, Any]:
    params = {}
    for name, value in model.get_params(deep=False).items():
        if name in _NOT_SAVED:
            continue
        try:
            params[name] = encode(value, f"params.{name}", arrays)
        except UnsavableError as error:
            if name not in model._fit_only_params:
                raise
            message = f"{error}, so the saved model has the default {name}. Only a new fit would differ."
            warnings.warn(message, stacklevel=4)
    return params


def _make_model(path: Path, header: dict[str, Any], params: dict[str, Any]) -> Any:
    name = header["class"]
    unknown = f"the class {name!r}"
    if name in CLASSES:
        kind = locate(CLASSES[name])
        if not (others := sorted(set(params) - set(inspect.signature(kind).parameters))):
            return kind(**params)
        unknown = f"the parameter {others[0]!r} of {name}"
    raise ModelFileError(
        f"{path} is from Peakwise {header['release']} and needs {unknown}, which this release "
        f"({__version__}) does not have. Upgrade Peakwise."
    )
