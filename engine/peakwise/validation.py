"""Checks on users' arrays and options, with errors that name the cause."""

import contextlib
import math
from collections.abc import Collection, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from peakwise_kernels import Array, borrowed, gpu_of, move, spill
from peakwise_kernels.inputs import refuse_masked, safe_type

from .distributed import refuse_dask
from .memory import check_memory
from .unchecked import float_types, is_ready, slice_rows, table_shape

_WHOLE, _REAL = (int, Integral), (float, int, Real)  # the abstract types are slow to ask


@contextlib.contextmanager
def counting_from(start: int) -> Iterator[None]:
    """For work on a block, whose errors name rows by their place in it."""
    try:
        yield
    except ValueError as error:
        if start and type(error) is ValueError:
            raise ValueError(f"In the block that starts at row {start:,}: {error}") from error
        raise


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
    refuse_masked(X, "X")
    if gpu_of(X) is not None:
        with borrowed(X) as array:
            points = _device_points(array)
            if estimator is not None:
                validate_data(estimator, points, reset=reset, skip_check_array=True)
            return _check_values(points, reset)
    options = {"dtype": float_types(X), "order": "C", "ensure_all_finite": False}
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
    return array.astype(float_types(array)[0], order="C", copy=False)


def _check_values(points: Array, reset: bool) -> Array:
    return convert(points, safe_type(points, reset))


def check_weights(sample_weight: ArrayLike | None, n_rows: int, *, signed: bool = False) -> Array | None:
    if sample_weight is None:
        return None
    refuse_dask(sample_weight, "sample_weight beside local rows")
    refuse_masked(sample_weight, "sample_weight")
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
