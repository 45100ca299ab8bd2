"""`Lists` on the CPU."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from ...backend import Array, Graph, Index
from ...lists import Crossings
from ...metric import Metric
from ..communities import tally_block
from ..edges import Adjacency
from ..panels import padded
from ..paths import nearest_by_path
from ..pool import Pool
from ..searches import _NO_KEY, CpuIndex, _key_type
from . import adaptive, passes
from .denser import CheapestDenser

if TYPE_CHECKING:
    from ..backend import CpuBackend

_ENTRIES_PER_BLOCK = 1 << 18
# Each block of path searches sets up scratch arrays for the whole graph, so there are few.
_PATH_BLOCKS, _FEWEST_SOURCES = 16, 256


def _reduced_bound(metric: Metric) -> tuple[float, bool]:
    """A factor on a distance, and whether to square it then, which together give at least the reduced one."""
    factor = (2 if metric.name == "haversine" else 1) / metric.scaling[0]
    return factor * 1.0001, metric.name in ("euclidean", "periodic", "haversine")


class CpuLists:
    def __init__(self, backend: "CpuBackend") -> None:
        self.backend, self.pool = backend, backend.pool

    def mutual(self, graph: Graph) -> Array:
        is_mutual = np.empty(graph.indices.shape, np.uint8)
        self._pass_over(graph, lambda *block: passes.mutual(graph.indices, is_mutual, *block))
        return is_mutual.view(bool)

    def first_named(self, graph: Graph) -> Array:
        slots = np.full(len(graph.indices), graph.indices.shape[1], np.int32)
        # One thread here and below, because any list may write to any row.
        Pool(1).map(passes.first_named, len(slots), graph.indices, slots)
        return slots

    def reverse_sums(self, graph: Graph, unit: float) -> Array:
        sums = np.zeros(len(graph.indices))
        Pool(1).map(passes.reverse_sums, len(sums), *graph, unit, sums)
        return sums

    def highest_listed(self, graph: Graph, values: Array, beyond: float) -> Array:
        highest = np.empty(len(values))
        self._pass_over(graph, lambda *block: passes.highest_listed(*graph, values, beyond, highest, *block))
        return highest

    def first_above(self, graph: Graph, values: Array, floors: Array, beyond: float) -> Array:
        slots = np.empty(len(values), np.int32)
        self._pass_over(
            graph, lambda *block: passes.first_above(*graph, values, floors, beyond, slots, *block)
        )
        return slots

    def join_listed(self, graph: Graph, limits: Array, keys: Array, beyond: float) -> Array:
        forest = np.where(limits < 0, -1, np.arange(len(limits), dtype=np.int32))
        self._pass_over(
            graph, lambda *block: passes.join_listed(*graph, limits, beyond, forest, keys, *block)
        )
        return self.backend.find_roots(forest)

    def crossings(self, graph: Graph, labels: Array, values: Array) -> Crossings:
        parts = {}

        def list_block(start: int, stop: int) -> None:
            most = graph.indices[start:stop].size
            items, highest = np.empty((most, 3), np.int32), np.empty(most)
            count = passes.crossings(graph.indices, labels, values, items, highest, start, stop)
            parts[start] = *items[:count].T.copy(), highest[:count].copy()

        self._pass_over(graph, list_block)
        return Crossings(*map(np.concatenate, zip(*(parts[start] for start in sorted(parts)), strict=True)))

    def shared_similarity(self, graph: Graph, floor: float) -> tuple[Array, Array]:
        n_rows, k = graph.indices.shape
        counts, totals = np.empty((n_rows, k), np.int32), np.empty(n_rows)

        def count_block(start: int, stop: int) -> None:
            scratch = np.zeros(n_rows, np.int32), np.empty(k + 1, np.int32)
            passes.shared_similarity(*graph, floor, *scratch, counts, totals, start, stop)

        self.pool.run(count_block, n_rows, tally_block(n_rows) // 4, "shared neighbours")
        return counts, totals

    def cheapest_denser(self, index: Index, rank: Array, weights: Array) -> tuple[Array, Array]:
        index, backend, n_rows = cast(CpuIndex, index), self.backend, len(rank)
        own_ranks = padded(rank, _key_type(index))
        reducer = CheapestDenser(
            *backend._with_boxes(rank, own_ranks.dtype, _NO_KEY),
            *backend._with_boxes(weights, weights.dtype, np.inf),
            own_ranks,
            *_reduced_bound(index.metric),
            np.full(len(own_ranks), np.inf, weights.dtype),
            np.full_like(own_ranks, -1),
        )
        backend._search(index, index.panels, n_rows, lambda n_slots: reducer, "parents", sieved=True)
        by_rank = np.append(backend.positions(rank, n_rows), np.int32(-1))
        return reducer.costs[:n_rows], by_rank.take(reducer.found[:n_rows])

    def uniform_reach(self, graph: Graph, ratios: Array) -> Array:
        reach = np.empty(len(graph.indices), np.int32)
        self._pass_over(graph, lambda *block: adaptive.uniform_reach(*graph, ratios, reach, *block))
        return reach

    def shell_corrections(self, graph: Graph, reach: Array, dimension: float) -> Array:
        corrections = np.empty(len(reach))

        def fit_block(start: int, stop: int) -> None:
            scratch = np.zeros((2, graph.indices.shape[1] + 1))
            adaptive.shell_corrections(graph.distances, reach, dimension, scratch, corrections, start, stop)

        self._pass_over(graph, fit_block, "density")
        return corrections

    def unrivalled(self, graph: Graph, reach: Array, rank: Array) -> Array:
        is_left = np.ones(len(rank), np.uint8)
        self._pass_over(
            graph, lambda *block: adaptive.strike_rivals(graph.indices, reach, rank, is_left, *block)
        )
        return is_left.view(bool)

    def facing_labels(self, graph: Graph, reach: Array, labels: Array, is_center: Array) -> Array:
        facing, per_row = np.empty(len(labels), np.int32), (reach, labels, is_center)
        self._pass_over(graph, lambda *block: adaptive.facing_labels(graph.indices, *per_row, facing, *block))
        return facing

    def nearest_earlier(self, graph: Adjacency, nodes: Array) -> tuple[Array, Array]:
        numbers = np.full(len(graph.starts) - 1, -1, np.int32)
        lengths, found = np.full(len(nodes), np.inf), np.full(len(nodes), -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        # Nodes that are stored together are near each other, so their searches share the cache.
        sources = np.sort(nodes[1:])

        def search(start: int, stop: int) -> None:
            asking = numbers.take(sources[start:stop])
            paths = nearest_by_path(
                graph, numbers, sources[start:stop], asking, np.full_like(asking, len(nodes))
            )
            lengths[asking], found[asking] = paths.distances[:, 0], paths.indices[:, 0]

        self.pool.run(search, len(sources), max(_FEWEST_SOURCES, len(sources) // _PATH_BLOCKS + 1), "paths")
        return lengths, found

    def _pass_over(self, graph: Graph, work: Callable[[int, int], object], stage: str | None = None) -> None:
        n_rows, k = graph.indices.shape
        self.pool.run(work, n_rows, max(1, _ENTRIES_PER_BLOCK // k), stage)
