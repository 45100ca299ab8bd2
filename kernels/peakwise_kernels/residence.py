"""Where callers' arrays live. CuPy is imported only once an array turns out to be on a GPU."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .backend import Array

if TYPE_CHECKING:
    from .cuda.gpu import Gpu

_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13


def gpu_of(array: Any) -> int | None:
    """The number of the GPU that holds a CuPy, torch or JAX array; None for anything else."""
    if type(array) is np.ndarray or not hasattr(type(array), "__dlpack_device__"):
        return None
    kind, number = array.__dlpack_device__()
    return int(number) if kind in (_DLPACK_CUDA, _DLPACK_MANAGED) else None


@contextlib.contextmanager
def borrowed(array: Any) -> Iterator[Array]:
    """A device array as CuPy's, without a copy and with its GPU current; anything else as it is.

    CuPy hands its current stream to `__dlpack__`, so the owner orders its pending work before ours.
    """
    if (number := gpu_of(array)) is None:
        yield array
        return
    from .cuda.gpu import find_gpu

    gpu = find_gpu(number)
    with gpu.activate():
        yield array if isinstance(array, gpu.cupy.ndarray) else gpu.cupy.from_dlpack(array)


def move(array: Array, number: int | None) -> Array:
    """A NumPy or CuPy array on that GPU or, for None, on the host. It is copied only if it is elsewhere."""
    if gpu_of(array) == number:
        return array
    if number is None:
        return array.get()
    from .cuda.gpu import find_gpu

    gpu = find_gpu(number)
    with gpu.activate():
        return gpu.cupy.asarray(move(array, None), order="C")


def room_on(device: str) -> float:
    """Bytes that a call may take on "cpu", "cuda" or "cuda:N"."""
    if device == "cpu":
        from .cpu.limits import usable_memory

        return usable_memory()
    return _gpu_named(device).free_memory()


def stream_rows(X: Array, device: str, size: int) -> Iterator[tuple[slice, Array]]:
    """Host rows on that GPU, `size` at a time. A block lasts until the next is asked for."""
    from .cuda.streaming import stream_blocks

    return stream_blocks(_gpu_named(device), X, size)


def _gpu_named(device: str) -> "Gpu":
    from .cuda.gpu import find_gpu

    return find_gpu(int(number) if (number := device.partition(":")[2]) else None)
