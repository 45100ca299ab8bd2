"""Checks that make a caller's array fit for the kernels, which trust what they are given."""

import math
from typing import Any

import numpy as np

from .backend import MAX_ROWS, Array
from .residence import borrowed, gpu_of

# Magnitudes whose squared differences, summed over any number of columns, stay normal numbers.
_SAFE_MAGNITUDES = {np.dtype(np.float32): (1e-8, 1e15), np.dtype(np.float64): (1e-130, 1e150)}
_SCANNED_VALUES = 1 << 17  # so few are still in the cache for a second look


def as_points(values: Any, name: str, *, sets_scale: bool = True) -> Array:
    """Checked, C-ordered rows, where they were: float32 if that type holds them and their distances."""
    refuse_masked(values, name)
    with borrowed(values) as array:
        if gpu_of(array) is None:
            array = np.asarray(array)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must be a dense array of real numbers, not of {array.dtype}.")
        if array.ndim != 2 or array.size == 0:
            raise ValueError(f"{name} must be 2D, with at least one row and column, not {array.shape}.")
        dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
        array = array.astype(dtype, order="C", copy=False)
        if isinstance(array, np.ndarray) and not array.flags.aligned:
            array = array.copy()
        return array.astype(safe_type(array, sets_scale, name), copy=False)


def refuse_masked(values: Any, name: str) -> None:
    """Converting them would drop the mask, and use whatever lies under it."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Drop or fill them.")


def safe_type(points: Array, sets_scale: bool, name: str = "X") -> Any:
    """Their type, or float64 if their distances need it. Only rows that set the scale can be too small."""
    if len(points) > MAX_ROWS:
        raise ValueError(f"{name} has {len(points):,} rows; the limit is {MAX_ROWS:,}.")
    magnitude, n_columns = 0.0, points.shape[1]
    size = 1 + _SCANNED_VALUES // n_columns if isinstance(points, np.ndarray) else len(points)
    for start in range(0, len(points), size):
        block = points[start : start + size]
        if not math.isfinite(largest := max(-float(block.min()), float(block.max()))):
            row, column = divmod(int(np.isfinite(block).argmin()), n_columns)
            value = "NaN" if math.isnan(block[row, column]) else "infinity"
            raise ValueError(
                f"{name} contains {value} at row {start + row}, column {column}. Drop or fill such values."
            )
        magnitude = max(magnitude, largest)
    for dtype in (points.dtype, np.dtype(np.float64)):
        smallest, largest = _SAFE_MAGNITUDES[dtype]
        if magnitude <= largest and (magnitude >= smallest or magnitude == 0 or not sets_scale):
            return dtype
    fault = "overflow" if magnitude > 1 else "underflow"
    raise ValueError(
        f"The largest magnitude in {name} is {magnitude:.3g}, so squared distances would {fault}. "
        f"Rescale {name} to between {smallest:g} and {largest:g}."
    )
