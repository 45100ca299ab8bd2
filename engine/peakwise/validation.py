"""Checks on users' arrays and options, with errors that name the cause."""

import contextlib
import math
import warnings
from collections.abc import Collection, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from peakwise_kernels import Array, DeviceError, borrowed, gpu_of, move, spill
from peakwise_kernels.budget import budget, describe_size, require_room
from peakwise_kernels.inputs import safe_type
from peakwise_kernels.residence import room_on

from .distributed import refuse_dask

_NARROW_TYPES = {"bool", "boolean", "int8", "uint8", "float16", "float32"}

_WHOLE, _REAL = (int, Integral), (float, int, Real)  # the abstract types are slow to ask

_SMALL_BYTES = 1 << 24  # no machine is asked whether it has so little
_LEAST_ROOM = 1 << 18  # below this, blocks would be a handful of rows
_LEAST_SHARE = 0.4  # of its estimate, what a job takes on the easiest data
FEWER_ROWS = "Fit a sample and predict the other rows, which goes in blocks, or use KMeans."


def check_memory(
    X: Any, copies: float, row_bytes: float, remedy: str = FEWER_ROWS, *, more: float = 0, device: str = "cpu"
) -> None:
    """Refuse a job that cannot fit, from the shape and type of `X` alone, so call it before any other check.

    The job takes so many `copies` of the checked rows, `row_bytes` for each row and `more`. The copy that
    checking makes is added here. Rows that are on a GPU already are left to `Backend.require_memory`.

    A budget must cover that estimate. The machine may hold a job for which it seems too small, so where the
    data could decide, the job goes on with a warning.
    """
    n_bytes = table_bytes(X, copies, row_bytes) + more
    if str(device).startswith("cuda"):
        require_room(n_bytes, room_on_gpu(device), f"free memory on {device}", remedy)
    elif not fits_host(n_bytes):
        room = room_on("cpu")
        if (
            n_bytes > budget()
            or table_bytes(X, copies * _LEAST_SHARE, row_bytes * _LEAST_SHARE) + more > room
        ):
            require_room(n_bytes, room, "memory", remedy)
        message = f"This may need {describe_size(n_bytes)} of memory; there are {describe_size(room)}."
        warnings.warn(f"{message} {remedy}", stacklevel=2)


def room_on_gpu(device: object) -> float:
    """Infinite for what names no working GPU: choosing the backend says what is wrong, or does without."""
    if isinstance(device, str) and device.partition(":")[0] == "cuda":
        with contextlib.suppress(DeviceError, ValueError):
            return room_on(device)
    return math.inf


def require_host_memory(n_bytes: float, remedy: str) -> None:
    if not fits_host(n_bytes):
        require_room(n_bytes, room_on("cpu"), "memory", remedy)


def fits_host(n_bytes: float) -> bool:
    return n_bytes <= min(_SMALL_BYTES, budget()) or n_bytes <= room_on("cpu")


@contextlib.contextmanager
def within_memory(
    n_bytes: float, fixed: float = 0, remedy: str = "Blocks can be no smaller."
) -> Iterator[bool]:
    """For work that takes `n_bytes` at once, or else can go in blocks. Gives whether it is `spilling`.

    Either way it takes `fixed` bytes more, and the remedy is for those.
    """
    if spill.block_bytes() is not None or fits_host(n_bytes + fixed):
        yield spill.block_bytes() is not None
        return
    require_host_memory(fixed + _LEAST_ROOM, remedy)
    with spill.spilling(room_on("cpu") - fixed):
        yield True


def table_shape(X: Any) -> tuple[int, int] | None:
    """Its rows and columns, if X has such a shape before it is checked."""
    shape: Any = getattr(X, "shape", ())
    return shape if len(shape) == 2 else None


def table_bytes(X: Any, copies: float, row_bytes: float) -> float:
    """So many copies of the checked rows and bytes a row, and the copy that checking makes, on the host."""
    if (shape := table_shape(X)) is None or gpu_of(X) is not None:
        return 0
    if hasattr(X, "nnz"):
        return float(12 * X.nnz * copies + shape[0] * row_bytes)
    return float(shape[0] * (shape[1] * point_type(X).itemsize * (copies + (not is_ready(X))) + row_bytes))


def slice_rows(X: Any, rows: slice) -> Any:
    return getattr(X, "iloc", X)[rows]


@contextlib.contextmanager
def counting_from(start: int) -> Iterator[None]:
    """For work on a block, whose errors name rows by their place in it."""
    try:
        yield
    except ValueError as error:
        if start and type(error) is ValueError:
            raise ValueError(f"In the block that starts at row {start:,}: {error}") from error
        raise


def point_type(X: Any) -> Any:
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
    if _needs_no_conversion(X, estimator, reset):
        if reset and estimator is not None:
            estimator.n_features_in_ = np.shape(X)[1]
        return _check_values(X, reset)
    refuse_dask(X, "This method")
    if gpu_of(X) is not None:
        with borrowed(X) as array:
            points = _device_points(array)
            if estimator is not None:
                validate_data(estimator, points, reset=reset, skip_check_array=True)
            return _check_values(points, reset)
    options = {"dtype": _float_types(X), "order": "C", "ensure_all_finite": False}
    if spill.block_bytes() and (shape := table_shape(X)) and all(shape) and not is_ready(X):
        if estimator is not None:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        points = spill.by_rows(
            lambda rows: check_array(slice_rows(X, rows), input_name="X", **options), shape[0], 32 * shape[1]
        )
    else:
        check_memory(X, 0, 0, "That is X as floats in C order. Pass it so, which needs no copy.")
        points = _check_table(X, estimator, reset, **options)
    return _check_values(points, reset)


def convert(array: Array, dtype: Any) -> Array:
    if array.dtype == dtype or not isinstance(array, np.ndarray):
        return array.astype(dtype, copy=False)
    return spill.by_rows(lambda rows: array[rows].astype(dtype), len(array), 8 * array[:1].size)


def _needs_no_conversion(X: Any, estimator: Any, reset: bool) -> bool:
    """scikit-learn takes as long to find this out as a stream takes to cluster a small chunk."""
    fitted = vars(estimator) if estimator is not None else {}
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and is_ready(X)
    return (
        is_table
        and (reset or fitted.get("n_features_in_") == X.shape[1])
        and "feature_names_in_" not in fitted
    )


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
    return convert(points, safe_type(points, reset))


def check_weights(sample_weight: ArrayLike | None, n_rows: int, *, signed: bool = False) -> Array | None:
    if sample_weight is None:
        return None
    refuse_dask(sample_weight, "sample_weight beside local rows")
    if isinstance(sample_weight, Real):
        sample_weight = spill.full(n_rows, float(sample_weight))
    elif (
        isinstance(sample_weight, np.ndarray)
        and sample_weight.ndim == 1
        and sample_weight.dtype.kind in "biuf"
    ):
        sample_weight = convert(sample_weight, np.float64)
    weights = check_array(
        on_host(sample_weight), dtype=np.float64, ensure_2d=False, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0 and not signed:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    if (largest := max(weights.max(), -weights.min())) == 0:
        raise ValueError("Every sample weight is zero, which leaves nothing to cluster.")
    sizes = (np.abs(weights[rows]) for rows in spill.runs(n_rows, 16))
    if largest > 1e100 or any(((block > 0) & (block < 1e-100)).any() for block in sizes):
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
    if isinstance(value, bool) or not isinstance(value, _WHOLE) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def check_not_negative(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
