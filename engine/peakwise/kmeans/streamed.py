"""k-means on host rows that outgrow the GPU: it assigns them as they stream through.

The rest of a round reads each row at most once, which the host does sooner than it could send them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from peakwise_kernels import Array, Backend, Partition, spill
from peakwise_kernels.residence import room_on, stream_rows

from ..blocks.streaming import rows_per_block
from .problem import Problem

_LARGEST_BLOCK = 1 << 28
_CENTER_COPIES = 5
_TRIAL_BYTES = 300  # what k-means++ holds for each row that it judges on


def device_row_bytes(X: Array) -> int:
    """What a fit holds on a GPU for each row: its copies, in leaves and as a sketch, labels and sort keys."""
    return int(3.5 * X.shape[1] * X.dtype.itemsize) + 128


@dataclass
class StreamedProblem(Problem):
    """Its `backend` is the host's."""

    helper: Backend = field(kw_only=True)

    @cached_property
    def partition(self) -> Partition:
        return cast(Partition, _Streaming(self.backend.partition(self.X, self.weights), self.X, self.helper))

    @property
    def device(self) -> str:
        return self.helper.device

    def seeding_backend(self, n_rows: int) -> Backend:
        fits = n_rows * (device_row_bytes(self.X) + _TRIAL_BYTES) <= room_on(self.device)
        return self.helper if fits else self.backend


class _Streaming:
    """The host's Partition, but for `assign`."""

    def __init__(self, host: Partition, X: Array, helper: Backend) -> None:
        self.host, self.X, self.helper = host, X, helper
        self.labels = spill.zeros(len(X), np.int32)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.host, name)

    def assign(self, centers: Array) -> Array:
        X, helper = self.X, self.helper
        fixed = _CENTER_COPIES * (len(centers) + 32) * X[0].nbytes
        size = rows_per_block(helper, X, device_row_bytes(X), fixed, _LARGEST_BLOCK)
        for rows, block in stream_rows(X, helper.device, size):
            self.labels[rows] = helper.to_host(helper.partition(block, None).assign(centers))
        return self.labels
