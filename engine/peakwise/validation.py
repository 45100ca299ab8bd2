"""Checks on users' arrays and options, with errors that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from peakwise_kernels import Array, borrowed, gpu_of, move
from peakwise_kernels.backend import MAX_ROWS
from peakwise_kernels.budget import budget, require_room
from peakwise_kernels.residence import room_on

_NARROW_TYPES = {"bool", "boolean", "int8", "uint8", "float16", "float32"}
# Magnitudes whose squared differences, summed over any number of columns, stay normal numbers.
_SAFE_MAGNITUDES = {np.dtype(np.float32): (1e-8, 1e15), np.dtype(np.float64): (1e-130, 1e150)}

SMALL_BYTES = 1 << 24  # no machine is asked whether it has so little
_FEWER_ROWS = "Fit a sample and predict the other rows, which goes in blocks, or use KMeans."


def check_memory(
    X: Any, copies: float, row_bytes: float, remedy: str = _FEWER_ROWS, *, more: float = 0
) -> None:
    """Refuse a job that cannot fit, from the shape and type of `X` alone, so call it before any other check.

    The job takes so many `copies` of the checked rows, `row_bytes` for each row and `more`. The copy that
    checking makes is added here. Rows on a GPU are left to `Backend.require_memory`.
    """
    shape = getattr(X, "shape", ())
    if len(shape) != 2 or gpu_of(X) is not None:
        return
    if hasattr(X, "nnz"):
        n_bytes = 12 * X.nnz * copies
    else:
        n_bytes = math.prod(shape) * point_type(X).itemsize * (copies + (not is_ready(X)))
    require_host_memory(n_bytes + shape[0] * row_bytes + more, remedy)


def require_host_memory(n_bytes: float, remedy: str) -> None:
    if not fits_host(n_bytes):
        require_room(n_bytes, room_on("cpu"), "memory", remedy)


def fits_host(n_bytes: float) -> bool:
    return n_bytes <= min(SMALL_BYTES, budget()) or n_bytes <= room_on("cpu")


def point_type(X: Any) -> np.dtype[Any]:
    """What `check_points` makes of X, unless its values are extreme."""
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        return np.dtype(np.float32 if X.itemsize <= 4 else np.float64)
    return np.dtype(_float_types(X)[0])


def is_ready(X: Any) -> bool:
    """Whether kernels can read X where it lies."""
    return isinstance(X, np.ndarray) and X.flags.c_contiguous and X.dtype == point_type(X)


def check_points(X: ArrayLike, estimator: Any = None, *, reset: bool = True) -> Array:
    """`X` as finite C-ordered rows, float32 if it came so or narrower and its distances fit, else float64.

    With an estimator, its columns are recorded or, when not `reset`, compared with those it was fitted on.
    An array on a GPU stays there, as CuPy's.
    """
    if not reset and _needs_no_conversion(X, estimator):
        return _check_values(X, reset)
    if gpu_of(X) is not None:
        with borrowed(X) as array:
            points = _device_points(array)
            if estimator is not None:
                validate_data(estimator, points, reset=reset, skip_check_array=True)
            return _check_values(points, reset)
    options = {"dtype": _float_types(X), "order": "C", "ensure_all_finite": False}
    return _check_values(_check_table(X, estimator, reset, **options), reset)


def _needs_no_conversion(X: Any, estimator: Any) -> bool:
    """scikit-learn takes as long to find this out as a stream takes to cluster a small chunk."""
    fitted = vars(estimator) if estimator is not None else {}
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and is_ready(X)
    return is_table and fitted.get("n_features_in_") == X.shape[1] and "feature_names_in_" not in fitted


def check_sparse(X: Any, estimator: Any, formats: list[str], *, reset: bool) -> Any:
    """`X` as finite floats in one of these formats. The estimator is treated as in `check_points`."""
    return _check_table(X, estimator, reset, accept_sparse=formats, dtype=[np.float64, np.float32])


def _check_table(X: Any, estimator: Any, reset: bool, **options: Any) -> Any:
    if estimator is None:
        return check_array(X, input_name="X", **options)
    return validate_data(estimator, X, reset=reset, **options)


def _float_types(X: Any) -> list[Any]:
    """The types that X may keep. Any other becomes the first."""
    kinds = X.dtypes if hasattr(X, "columns") and hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return (
        [np.float32]
        if all(str(kind).lower() in _NARROW_TYPES for kind in kinds)
        else [np.float64, np.float32]
    )


def on_host(values: Any) -> Any:
    """For what is small beside the points: a device array is copied, and anything else left as it is."""
    with borrowed(values) as array:
        return move(array, None)


def _device_points(array: Array) -> Array:
    if array.ndim != 2 or array.size == 0:
        raise ValueError(
            f"X must be a 2D array with at least one row and column, not of shape {array.shape}."
        )
    if array.dtype.kind == "c":
        raise ValueError("X holds complex numbers. Pass their real and imaginary parts as columns.")
    return array.astype(_float_types(array)[0], order="C", copy=False)


def _check_values(points: Array, reset: bool) -> Array:
    if len(points) > MAX_ROWS:
        raise ValueError(f"X has {len(points):,} rows; the limit is {MAX_ROWS:,}.")
    magnitude = max(-float(points.min()), float(points.max()))
    if not math.isfinite(magnitude):
        row, column = divmod(int(np.isfinite(points).argmin()), points.shape[1])
        value = "NaN" if math.isnan(points[row, column]) else "infinity"
        raise ValueError(f"X contains {value} at row {row}, column {column}. Drop or fill such values.")
    for dtype in (points.dtype, np.dtype(np.float64)):
        smallest, largest = _SAFE_MAGNITUDES[dtype]
        if magnitude <= largest and (magnitude >= smallest or magnitude == 0 or not reset):
            return points.astype(dtype, copy=False)
    fault = "overflow" if magnitude > 1 else "underflow"
    raise ValueError(
        f"The largest magnitude in X is {magnitude:.3g}, so squared distances would {fault}. "
        f"Rescale X to between {smallest:g} and {largest:g}."
    )


def check_weights(sample_weight: ArrayLike | None, n_rows: int, *, signed: bool = False) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        on_host(sample_weight), dtype=np.float64, ensure_2d=False, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0 and not signed:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    sizes = np.abs(weights) if signed else weights
    if sizes.max() == 0:
        raise ValueError("Every sample weight is zero, which leaves nothing to cluster.")
    if sizes.max() > 1e100 or sizes[sizes > 0].min() < 1e-100:
        raise ValueError("sample_weight must be 0 or between 1e-100 and 1e100. Rescale it.")
    return weights


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_count(name: str, value: object, *, optional: bool = True) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_not_negative(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
