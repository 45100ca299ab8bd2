"""`Lists` on a GPU."""

from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Graph, Index
from ...lists import MOST_STEPS, SMALL_STEP, Crossings
from .. import kdtree
from ..searches import CudaIndex

if TYPE_CHECKING:
    from ...cpu.edges import Adjacency
    from ..backend import CudaBackend

_SHELLS_PER_LAUNCH = 1 << 25


class CudaLists:
    def __init__(self, backend: "CudaBackend") -> None:
        self.backend, self.launch, self.xp = backend, backend.launch, backend.xp
        self._pass_over = backend._pass_over

    def mutual(self, graph: Graph) -> Array:
        is_mutual = self.xp.empty(graph.indices.shape, np.uint8)
        self._pass_over("mutual", graph, is_mutual)
        return is_mutual != 0

    def first_named(self, graph: Graph) -> Array:
        n_rows, k = graph.indices.shape
        slots = self.xp.full(n_rows, k, np.int32)
        for slot in reversed(range(k)):
            self._pass_over("mark_named", graph, slot, slots)
        return slots

    def reverse_sums(self, graph: Graph, unit: float) -> Array:
        weights = self.xp.exp(self._real(graph.distances).ravel() / -unit)
        return self.backend.sum_per_label(graph.indices.ravel(), weights, len(graph.indices))

    def highest_listed(self, graph: Graph, values: Array, beyond: float) -> Array:
        highest = self.xp.empty(len(values))
        self._pass_over("highest_listed", graph, self._real(values), float(beyond), highest)
        return highest

    def first_above(self, graph: Graph, values: Array, floors: Array, beyond: float) -> Array:
        slots = self.xp.empty(len(values), np.int32)
        self._pass_over("first_above", graph, self._real(values), self._real(floors), float(beyond), slots)
        return slots

    def join_listed(self, graph: Graph, limits: Array, keys: Array, beyond: float) -> Array:
        parents = self._whole(self.xp.where(limits < 0, -1, self.backend._count_to(len(limits))))
        self._pass_over("join_listed", graph, self._real(limits), float(beyond), (parents, self._whole(keys)))
        return self.backend.find_roots(parents)

    def crossings(self, graph: Graph, labels: Array, values: Array) -> Crossings:
        xp, labels = self.xp, self._whole(labels)
        counts = xp.zeros(len(labels) + 1, np.int32)
        self._pass_over("count_foreign_labels", graph, labels, counts[1:])
        firsts = counts.cumsum(dtype=np.int64)
        n_items = int(firsts[-1])
        rows, foreign, counts = (xp.empty(n_items, np.int32) for _ in range(3))
        found = Crossings(rows, foreign, counts, xp.empty(n_items))
        self._pass_over("list_foreign_labels", graph, labels, self._real(values), firsts, found)
        return found

    def shared_similarity(self, graph: Graph, floor: float) -> tuple[Array, Array]:
        counts, totals = self.xp.empty(graph.indices.shape, np.int32), self.xp.empty(len(graph.indices))
        self._pass_over("shared_similarity", graph, float(floor), counts, totals)
        return counts, totals

    def cheapest_denser(self, index: Index, rank: Array, weights: Array) -> tuple[Array, Array]:
        index, weights = cast(CudaIndex, index), self.backend._as(weights, weights.dtype)
        costs, found = self.xp.empty_like(weights), self.xp.empty(len(rank), np.int32)
        ranks = self.backend._with_ranges(index, rank)[:2]
        fields = *ranks, weights, kdtree.node_lows(self.xp, weights, np.inf), costs, found
        self.backend.search(index, "CheapestDenser", fields, "parents", index.points)
        return costs, found

    def uniform_reach(self, graph: Graph, ratios: Array) -> Array:
        reach = self.xp.empty(len(graph.indices), np.int32)
        self._pass_over("uniform_reach", graph, self._real(ratios), reach)
        return reach

    def shell_corrections(self, graph: Graph, reach: Array, dimension: float) -> Array:
        n_rows, k = graph.indices.shape
        block, corrections = min(n_rows, max(1, _SHELLS_PER_LAUNCH // k)), self.xp.empty(n_rows)
        fit = self.backend._as_struct(graph), self._whole(reach), float(dimension), SMALL_STEP, MOST_STEPS
        shells, dtype = self.xp.empty((k, block)), graph.distances.dtype
        for start in range(0, n_rows, block):
            self.backend.report("density", start, n_rows)
            stop = min(start + block, n_rows)
            self.launch("shell_corrections", dtype, stop - start, *fit, start, stop, shells, corrections)
        self.backend.report("density", n_rows, n_rows)
        return corrections

    def unrivalled(self, graph: Graph, reach: Array, rank: Array) -> Array:
        is_left = self.xp.ones(len(rank), np.uint8)
        self._pass_over("strike_rivals", graph, self._whole(reach), self._whole(rank), is_left)
        return is_left != 0

    def facing_labels(self, graph: Graph, reach: Array, labels: Array, is_center: Array) -> Array:
        facing = self.xp.empty(len(labels), np.int32)
        per_row = self._whole(reach), self._whole(labels), self.backend._as(is_center, np.uint8)
        self._pass_over("facing_labels", graph, *per_row, facing)
        return facing

    def nearest_earlier(self, graph: "Adjacency", nodes: Array) -> tuple[Array, Array]:
        from ...cpu.backend import CpuBackend

        return CpuBackend(1, self.backend.progress).lists.nearest_earlier(graph, nodes)

    def _whole(self, values: Array) -> Array:
        return self.backend._as(values, np.int32)

    def _real(self, values: Array) -> Array:
        return self.backend._as(values, np.float64)
