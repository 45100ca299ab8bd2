"""Refuses a job that cannot fit in memory, or sends it through blocks, before it starts."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from typing import Any

from peakwise_kernels import DeviceError, gpu_of, spill
from peakwise_kernels.budget import budget, describe_size, require_room
from peakwise_kernels.residence import room_on

from .unchecked import is_ready, point_type, table_shape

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


def table_bytes(X: Any, copies: float, row_bytes: float) -> float:
    """So many copies of the checked rows and bytes a row, and the copy that checking makes, on the host."""
    if (shape := table_shape(X)) is None or gpu_of(X) is not None:
        return 0
    if hasattr(X, "nnz"):
        return float(12 * X.nnz * copies + shape[0] * row_bytes)
    return float(shape[0] * (shape[1] * point_type(X).itemsize * (copies + (not is_ready(X))) + row_bytes))
