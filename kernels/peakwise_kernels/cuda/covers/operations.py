"""`Covers` on a GPU."""

from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Index, Route
from ...covers import FEW_ROWS
from ...cpu.covers.walking import walk
from ..kdtree import Tree
from ..searches import CudaIndex

if TYPE_CHECKING:
    from ..backend import CudaBackend


class CudaCovers:
    def __init__(self, backend: "CudaBackend") -> None:
        self.backend, self.xp = backend, backend.xp

    def count_within(self, index: Index, points: Array, limits: Array) -> Array:
        index, n_rows = cast(CudaIndex, index), len(index.order)
        route: Route = "kdtree" if n_rows > FEW_ROWS else "tiles"
        order, queries = self.backend._arrange(points, route)
        found, counts = self.xp.empty(len(points), np.int64), self.xp.empty(len(points), np.int64)
        fields = n_rows, 1 << cast(Tree, index.tree).height, limits.take(order), found
        self.backend.search(index, "CoverCount", fields, None, queries)
        counts[order] = found
        return counts

    def boxes(self, index: Index) -> tuple[Array, Array]:
        tree = cast(Tree, cast(CudaIndex, index).tree)
        return tree.lows, tree.highs

    def walk(self, is_near: Array) -> Array:
        return self.backend.asarray(walk(is_near.get()))

    def pick_lists(self, starts: Array, items: Array, picks: Array, total: int) -> tuple[Array, Array]:
        firsts, new_starts = starts.take(picks), self.xp.zeros(len(picks) + 1, starts.dtype)
        new_starts[1:] = (starts.take(picks + 1) - firsts).cumsum()
        if not total:
            return new_starts, items[:0]
        places = self.xp.arange(total, dtype=starts.dtype)
        rows = self.xp.searchsorted(new_starts, places, side="right") - 1
        return new_starts, items.take((firsts - new_starts[:-1]).take(rows) + places)
