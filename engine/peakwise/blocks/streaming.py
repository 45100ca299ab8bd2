"""Decides when host rows are too many for a GPU, and how many go there at a time."""

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.residence import room_on

_PINNED_SHARE = 1 / 16  # of the host's memory, for each of two buffers


def outgrows(backend: Backend, X: Array, row_bytes: float) -> bool:
    """Whether X would have to move to a device that lacks so many bytes for each of its rows."""
    return isinstance(X, np.ndarray) and backend.xp is not np and len(X) * row_bytes > room_on(backend.device)


def rows_per_block(backend: Backend, X: Array, row_bytes: float, fixed: float, largest: int) -> int:
    """`row_bytes` and `fixed` are what work on a block takes there. A block has at most `largest` bytes."""
    row = X[0].nbytes
    # Half of what is free stays so, for the gaps in the device's pool.
    backend.require_memory(int(2 * (fixed + row_bytes + 2 * row)), "Use device='cpu'.")
    fitting = (room_on(backend.device) / 2 - fixed) / (row_bytes + 2 * row)
    return max(1, int(min(fitting, min(room_on("cpu") * _PINNED_SHARE, largest) / row)))
