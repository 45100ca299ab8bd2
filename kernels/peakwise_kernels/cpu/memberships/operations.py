"""`Memberships` on the CPU."""

from typing import TYPE_CHECKING

import numpy as np

from ...backend import Array
from ...memberships import Absorbing, Blend, MicroClusters, Walk, least_ratio
from ..machine import LANES
from ..panels import read_only
from . import projected
from .blend import TERMS_PER_BLOCK, CpuBlend
from .closeness import empty_groups, fill_table

if TYPE_CHECKING:
    from ..backend import CpuBackend


class CpuMemberships:
    def __init__(self, backend: "CpuBackend") -> None:
        self.pool = backend.pool

    def blend(self, X: Array, weights: Array | None, m: float, negligible: float) -> Blend:
        return CpuBlend(X, weights, m, negligible, self.pool)

    def table(self, X: Array, centers: Array, m: float) -> Array:
        table, floor = np.empty((len(X), len(centers)), X.dtype), least_ratio(m, 0, X.itemsize)

        def work(start: int, stop: int) -> None:
            scratch = np.empty((sum(centers.shape) + 3, LANES), X.dtype)
            fill_table(read_only(X), centers, m, floor, empty_groups(centers), scratch, table, start, stop)

        self.pool.run(work, len(X), _rows_per_block(centers), "memberships")
        return table

    def nearest_projected(self, X: Array, means: Array, shares: Array, limits: Array) -> Array:
        labels = np.empty(len(X) + LANES, np.int32)

        def work(start: int, stop: int) -> None:
            panel = np.empty((X.shape[1], LANES))
            projected.nearest_projected(read_only(X), means, shares, limits, panel, labels, start, stop)

        self.pool.run(work, len(X), _rows_per_block(means))
        return labels[: len(X)]

    def absorb(
        self, X: Array, clusters: MicroClusters, has_varied: Array, walk: Walk, rule: Absorbing
    ) -> tuple[Array, Walk]:
        return projected.absorb(X, clusters, has_varied, walk, rule)


def _rows_per_block(centers: Array) -> int:
    return int(1 + TERMS_PER_BLOCK // (len(centers) * (centers.shape[1] + 8) * LANES)) * LANES
