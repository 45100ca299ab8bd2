"""`Memberships` on a GPU."""

from typing import TYPE_CHECKING

import numpy as np

from ...backend import Array
from ...cpu.memberships import projected
from ...memberships import Absorbing, Blend, MicroClusters, Walk
from .blend import CudaBlend

if TYPE_CHECKING:
    from ..backend import CudaBackend


class CudaMemberships:
    def __init__(self, backend: "CudaBackend") -> None:
        self.launch, self.xp = backend.launch, backend.xp

    def blend(self, X: Array, weights: Array | None, m: float, negligible: float) -> Blend:
        return CudaBlend(self.launch, self.xp.ascontiguousarray(X), weights, m, negligible)

    def table(self, X: Array, centers: Array, m: float) -> Array:
        table = self.xp.empty((len(X), len(centers)), X.dtype)
        for shares in CudaBlend(self.launch, self.xp.ascontiguousarray(X), None, m, 0).shares(centers):
            table[shares.rows] = shares.memberships.T
        return table

    def nearest_projected(self, X: Array, means: Array, shares: Array, limits: Array) -> Array:
        X, labels = self.xp.ascontiguousarray(X), self.xp.empty(len(X), np.int32)
        clusters = *(self.xp.asarray(values) for values in (means, shares, limits)), len(means)
        self.launch("nearest_projected", np.float64, len(X), X, *X.shape, *clusters, labels)
        return labels

    def absorb(
        self, X: Array, clusters: MicroClusters, has_varied: Array, walk: Walk, rule: Absorbing
    ) -> tuple[Array, Walk]:
        labels, walk = projected.absorb(X.get(), clusters, has_varied, walk, rule)
        return self.xp.asarray(labels), walk
