"""Checks on a state that came from a file. Kernels trust shapes and row numbers, so `_restore` must not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

State = dict[str, Any]
FLOATS = (np.float32, np.float64)
WHOLE = (np.int32, np.int64)


def public_part(state: State) -> State:
    """The fitted attributes that users see."""
    return {name: value for name, value in state.items() if name.endswith("_") and not name.startswith("_")}


def require(is_true: object, problem: str) -> None:
    """`load` reports the problem as that of a damaged file."""
    if not is_true:
        raise ValueError(problem)


def checked_array(
    state: State,
    name: str,
    types: Any,
    shape: tuple[int | None, ...],
    *,
    within: tuple[float, float] | None = None,
) -> NDArray[Any]:
    """The array of this type, or one of these, and this shape, in which None is any length.

    Its values lie `within` two limits, both included. By default they are finite.
    """
    array = state[name]
    allowed = types if isinstance(types, tuple) else (types,)
    if not isinstance(array, np.ndarray) or array.dtype not in allowed:
        raise ValueError(f"{name} is not an array of {' or '.join(np.dtype(kind).name for kind in allowed)}")
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has shape {array.shape}")
    if array.size:
        extremes = np.array([array.min(), array.max()], np.float64)
        is_inside = (
            np.isfinite(extremes) if within is None else (within[0] <= extremes) & (extremes <= within[1])
        )
        require(is_inside.all(), f"{name} holds a value that is out of range")
    return array
