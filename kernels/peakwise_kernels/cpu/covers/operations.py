"""`Covers` on the CPU."""

from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Index
from ...covers import FEW_ROWS, ROWS_PER_BOX
from ..kdtree import spatial_order
from ..machine import LEAF
from ..panels import pack, padded
from ..searches import CpuIndex
from .counting import CoverCount
from .picking import pick_lists
from .walking import walk

if TYPE_CHECKING:
    from ..backend import CpuBackend


class CpuCovers:
    def __init__(self, backend: "CpuBackend") -> None:
        self.backend, self.pool = backend, backend.pool

    def count_within(self, index: Index, points: Array, limits: Array) -> Array:
        index, n_rows = cast(CpuIndex, index), len(index.order)
        is_sorted = n_rows > FEW_ROWS
        order = spatial_order(points, self.pool) if is_sorted else np.arange(len(points), dtype=np.int32)
        limits = padded(limits[order] if is_sorted else limits, np.float64, -1)
        reducer = CoverCount(index.boxes, n_rows, limits, np.zeros(len(limits), np.int64))
        queries, effort = pack(points, order, self.pool), n_rows**0.5 / 32
        self.backend._search(index, queries, len(points), lambda n_slots: reducer, None, effort)
        counts = reducer.counts[: len(points)]
        if is_sorted:
            counts[order] = counts.copy()
        return counts

    def boxes(self, index: Index) -> tuple[Array, Array]:
        boxes = cast(CpuIndex, index).boxes
        boxes = boxes[: len(boxes) * LEAF // ROWS_PER_BOX]
        return boxes[:, 0], boxes[:, 1]

    def walk(self, is_near: Array) -> Array:
        return walk(is_near)

    def pick_lists(self, starts: Array, items: Array, picks: Array, total: int) -> tuple[Array, Array]:
        return pick_lists(starts, items, picks, total)
