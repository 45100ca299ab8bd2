"""A round of fuzzy c-means on a GPU. Memberships exist for one batch of rows at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from ...cpu.memberships.stepping import step_from
from ...memberships import Step, least_ratio
from ..launcher import Launcher

# Fixed, so that free memory never changes a sum.
_ENTRIES_PER_BATCH, _PIECE = 1 << 24, 256


class Shares(NamedTuple):
    rows: slice
    batch: tuple[Any, ...]  # the kernels' struct
    memberships: Array  # (centres, rows)
    powers: Array
    objectives: Array


class CudaBlend:
    def __init__(
        self, launch: Launcher, X: Array, weights: Array | None, m: float, negligible: float
    ) -> None:
        self.launch, self.X, self.weights = launch, X, weights
        self.m, self.floor = m, least_ratio(m, negligible, X.itemsize)
        self.labels, self.costs = launch.xp.empty(len(X), np.int32), launch.xp.empty(len(X), X.dtype)

    def step(self, centers: Array) -> Step:
        xp, (k, n_columns) = self.launch.xp, centers.shape
        sums, piece = xp.zeros((k + 1, n_columns + 2)), max(_PIECE, 2 * n_columns)
        for rows, batch, memberships, powers, objectives in self.shares(centers):
            weights = None if self.weights is None else self.weights[rows]
            parts = xp.empty((-(-len(objectives) // piece), k, n_columns + 2))
            arguments = batch, weights, memberships, powers, piece, parts
            self.launch("sum_shares", self.X.dtype, parts.size, *arguments)
            sums[:k] += parts.sum(axis=0)
            totals = xp.stack([self.costs[rows].astype(np.float64), objectives])
            sums[k, n_columns:] += (totals if weights is None else totals * weights).sum(axis=1)
        return step_from(sums.get(), centers)

    def shares(self, centers: Array) -> Iterator[Shares]:
        xp, k = self.launch.xp, len(centers)
        on_device, size = xp.asarray(centers), max(_ENTRIES_PER_BATCH // k, _PIECE)
        for start in range(0, len(self.X), size):
            rows = slice(start, start + size)
            X = self.X[rows]
            batch, objectives = (X, *X.shape, on_device, k), xp.empty(len(X))
            tables = xp.empty((k, len(X)), X.dtype), xp.empty((k, len(X)), X.dtype)
            per_row = self.labels[rows], self.costs[rows], objectives
            self.launch("share_rows", X.dtype, len(X), batch, self.m, self.floor, *tables, *per_row)
            yield Shares(rows, batch, *tables, objectives)
