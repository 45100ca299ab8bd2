"""Brings host rows to a GPU block by block, while it works on the block before."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..backend import Array
from .gpu import Gpu


def stream_blocks(gpu: Gpu, X: Array, size: int) -> Iterator[tuple[slice, Array]]:
    """Two pinned buffers and two on the device take turns. Copies have a stream of their own.

    A thread fills them, because the caller's work waits for the device.
    """
    cupy, shape = gpu.cupy, (min(size, len(X)), X.shape[1])
    n_bytes = shape[0] * shape[1] * X.itemsize
    pinned = [np.ndarray(shape, X.dtype, cupy.cuda.alloc_pinned_memory(n_bytes)) for _ in range(2)]
    buffers, copying = [cupy.empty(shape, X.dtype) for _ in range(2)], cupy.cuda.Stream(non_blocking=True)

    def fetch(start: int) -> tuple[slice, Array]:
        turn, count = start // size % 2, min(size, len(X) - start)
        pinned[turn][:count] = X[start : start + count]
        with gpu.activate():
            block = buffers[turn][:count]
            block.set(pinned[turn][:count], stream=copying)
            copying.synchronize()
        return slice(start, start + count), block

    # Before a buffer is written, whatever was queued on its memory must be done.
    gpu.synchronize()
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(fetch, 0)
        for start in range(size, len(X), size):
            arrived, coming = coming.result(), thread.submit(fetch, start)
            yield arrived
            gpu.synchronize()
        yield coming.result()
