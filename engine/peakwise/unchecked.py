"""What can be told of a user's table before it is checked or copied."""

from typing import Any

import numpy as np

_NARROW_TYPES = {"bool", "boolean", "int8", "uint8", "float16", "float32"}


def table_shape(X: Any) -> tuple[int, int] | None:
    """Its rows and columns, if X has such a shape before it is checked."""
    shape: Any = getattr(X, "shape", ())
    return shape if len(shape) == 2 else None


def slice_rows(X: Any, rows: slice) -> Any:
    return getattr(X, "iloc", X)[rows]


def point_type(X: Any) -> Any:
    """What `check_points` makes of X, unless its values are extreme."""
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        return np.dtype(np.float32 if X.itemsize <= 4 else np.float64)
    return np.dtype(float_types(X)[0])


def is_ready(X: Any) -> bool:
    """Whether kernels can read X where it lies."""
    return isinstance(X, np.ndarray) and X.flags.c_contiguous and X.dtype == point_type(X)


def float_types(X: Any) -> list[Any]:
    """The types that X may keep. Any other becomes the first."""
    kinds = X.dtypes if hasattr(X, "columns") and hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return (
        [np.float32]
        if all(str(kind).lower() in _NARROW_TYPES for kind in kinds)
        else [np.float64, np.float32]
    )
