"""The backend's distance operations: each sets up a reducer and runs the tile loop over an index."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..backend import Array, Graph, Index, Route
from ..metric import EUCLIDEAN, Metric
from ..rounding import first_beyond, gaussian_margin, reduced_limit, roughly_reduced
from . import kdtree
from .cluster_means import cluster_means
from .islands import SMALLEST_ISLAND, find_islands
from .listed import nearest_listed
from .machine import LANES
from .matrices import distance_matrix
from .metrics import measure_for
from .panels import LEAF, aligned, pack, padded, unpack
from .pool import Pool
from .ranking import invert
from .reducers.coded_nearest import CodedNearest, count_places
from .reducers.foreign import HighestForeign
from .reducers.many_nearest import SHORTEST_LIST, ManyNearest, waiting_room
from .reducers.nearest import Nearest
from .reducers.sums import GaussianSum, WeightWithin
from .shortlists import longest_shortlist, shortlisted_nearest
from .sieve import MIN_COLUMNS, MIN_QUERIES, sieved_scan
from .tiles import OPEN_PACKETS, STACK_DEPTH, scan_leaves, walk_tree

_NO_KEY = 2**31 - 1
_FEWEST_LISTED = 3  # so few rows enter a shorter list that each may as well be measured
_WIDE_COLUMNS, _FEWEST_WIDE_QUERIES = 512, 320  # wide rows repay the filter sooner
_TRIALS, _LARGEST_ISLAND = 32, 0.99
_TERMS_PER_BLOCK = 1 << 24  # of a scan: about a millisecond


@dataclass(frozen=True)
class CpuIndex:
    route: Route
    metric: Metric
    order: Array
    panels: Array
    boxes: Array  # of the kd-tree's nodes; none on the route through all tiles
    is_island: bool = False  # and so not divided again


class Searches:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def build_index(self, X: Array, route: Route, metric: Metric = EUCLIDEAN) -> CpuIndex:
        if route == "tiles":
            order = np.arange(len(X), dtype=np.int32)
            return CpuIndex(
                route, metric, order, pack(X, order, self.pool), np.empty((0, 2, X.shape[1]), X.dtype)
            )
        order = kdtree.spatial_order(X, self.pool)
        panels = pack(X, order, self.pool)
        return CpuIndex(route, metric, order, panels, kdtree.node_boxes(panels, len(X), np.inf, self.pool))

    def distances(self, X: Array, Y: Array | None, metric: Metric = EUCLIDEAN) -> Array:
        return distance_matrix(X, Y, measure_for(metric, X.dtype), self.pool)

    def cluster_distances(self, X: Array, sizes: Array, metric: Metric) -> tuple[Array, Array]:
        return cluster_means(X, sizes, measure_for(metric, X.dtype), self.pool)

    def neighbors(self, index: Index, k: int, *, input_order: bool = False) -> Graph:
        if (graph := self._by_shortlists(index, None, k, "neighbours")) is not None:
            return graph
        order, panels = index.order, cast(CpuIndex, index).panels
        identity = np.arange(len(order), dtype=np.int32)
        names, targets = (identity, order) if input_order else (invert(order, self.pool), identity)
        return self._nearest(index, order, names, panels, targets, order, order, k, "neighbours")

    def query(self, index: Index, points: Array, k: int) -> Graph:
        if (graph := self._by_shortlists(index, points, k, "new rows")) is not None:
            return graph
        # A packet prunes well only if its queries are close together.
        targets = kdtree.spatial_order(points, self.pool)
        queries, nothing = pack(points, targets, self.pool), np.full(len(points), -1)
        names = invert(index.order, self.pool)
        return self._nearest(index, index.order, names, queries, targets, nothing, nothing, k, "new rows")

    def _by_shortlists(self, index: Index, points: Array | None, k: int, stage: str) -> Graph | None:
        """For the points or else the index's own rows, where that is the quicker way through all tiles.

        There a row's position is its number.
        """
        index = cast(CpuIndex, index)
        order, n_queries = index.order, len(index.order if points is None else points)
        if not _can_filter(index, n_queries) or k < _FEWEST_LISTED or len(order) < 2 * longest_shortlist(k):
            return None
        found = shortlisted_nearest(unpack(index.panels, order), points, k, index.metric, self.pool, stage)
        if found is None and points is None and not index.is_island:
            found = self._by_islands(index, k)
        if found is None:
            return None
        graph, doubtful = found
        if len(doubtful):
            own = doubtful if points is None else np.full_like(doubtful, -1)
            targets = np.arange(len(doubtful), dtype=np.int32)
            rows = unpack(index.panels, doubtful) if points is None else points.take(doubtful, axis=0)
            queries = pack(rows, targets, self.pool)
            again = self._nearest(index, order, order, queries, targets, own, own, k, "close calls")
            graph.distances[doubtful], graph.indices[doubtful] = again
        return graph

    def _by_islands(self, index: CpuIndex, k: int) -> tuple[Graph, Array] | None:
        """Each row's list within its island, and the rows whose lists might reach across a gap."""
        panels, order, n_rows = index.panels, index.order, len(index.order)
        if n_rows < 2 * SMALLEST_ISLAND:
            return None
        trials = Searches(Pool(1)).query(index, unpack(panels, order[:: n_rows // _TRIALS + 1]), k + 1)
        if (reach := 1.5 * float(np.sort(trials.distances[:, -1])[-2])) == 0:
            return None
        # Twice the reach, so that no rounding brings a row across a gap within it.
        islands = find_islands(unpack(panels, order), 2 * math.sqrt(roughly_reduced(index.metric, reach)))
        if max(map(len, islands)) > _LARGEST_ISLAND * n_rows:
            return None
        graph = Graph(np.full((n_rows, k), np.inf, panels.dtype), np.empty((n_rows, k), np.int32))
        for members in (each for each in islands if len(each) > k):
            island = self.build_index(unpack(panels, members), "tiles", index.metric)
            lists = self.neighbors(replace(island, is_island=True), k)
            graph.distances[members], graph.indices[members] = lists.distances, members.take(lists.indices)
        return graph, np.flatnonzero(graph.distances[:, -1] > reach).astype(np.int32)

    def nearest_outside(
        self, index: Index, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        queries, targets = cast(CpuIndex, index).panels, np.arange(len(positions), dtype=np.int32)
        if len(positions) != len(keys) or (positions != targets).any():
            queries = pack(unpack(queries, positions), targets, self.pool)
        found = self._nearest(
            index, keys, invert(keys, self.pool), queries, targets, skip_from, skip_to, 1, "parents"
        )
        return found.distances[:, 0], found.indices[:, 0]

    def query_outside(
        self, index: Index, keys: Array, points: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        targets = kdtree.spatial_order(points, self.pool)
        queries, skipped = pack(points, targets, self.pool), (skip_from.take(targets), skip_to.take(targets))
        found = self._nearest(index, keys, invert(keys, self.pool), queries, targets, *skipped, 1, "parents")
        return found.distances[:, 0], found.indices[:, 0]

    def nearest_listed(self, queries: Array, X: Array, listed: Array, k: int, metric: Metric) -> Graph:
        return nearest_listed(queries, X, listed, k, measure_for(metric, X.dtype), self.pool)

    def weight_within(
        self, index: Index, weights: Array | None, radius: float, enough: float = math.inf
    ) -> Array:
        index = cast(CpuIndex, index)
        reducer = self._weigher(index, weights, radius, enough)
        n_rows, effort = len(index.order), 1 if enough == math.inf else 0.5
        self._search(index, index.panels, n_rows, lambda n_slots: reducer, "density", effort, sieved=True)
        return reducer.totals[:n_rows]

    def _weigher(self, index: CpuIndex, weights: Array | None, radius: float, enough: float) -> WeightWithin:
        if weights is None:
            weights = padded(np.broadcast_to(np.int32(1), len(index.order)), np.int32)
            enough = math.ceil(min(enough, _NO_KEY))
        else:
            weights, enough = padded(weights, np.float64), float(enough)
        limit = reduced_limit(index.metric, radius, index.panels.dtype, inclusive=False)
        totals = np.empty_like(weights)
        return WeightWithin(weights, kdtree.node_sums(weights), index.boxes, limit, enough, totals)

    def gaussian_sum(self, index: Index, weights: Array, radius: float) -> Array:
        index = cast(CpuIndex, index)
        dtype = index.panels.dtype
        margin = gaussian_margin(index.metric, radius, weights.sum() / weights.min(), dtype)
        weights = padded(weights, np.float64)
        totals = np.empty_like(weights)

        def reducer(n_slots: int) -> GaussianSum:
            return GaussianSum(weights, 1 / radius, margin, totals, aligned((n_slots, LANES), dtype))

        self._search(index, index.panels, len(index.order), reducer, "density")
        return totals[: len(index.order)]

    def highest_foreign_value(self, index: Index, labels: Array, values: Array, radius: float) -> Array:
        index = cast(CpuIndex, index)
        reducer = HighestForeign(
            *self._with_boxes(labels, _key_type(index), _NO_KEY),
            *self._with_boxes(values, np.float64, np.inf),
            reduced_limit(index.metric, radius, index.panels.dtype, inclusive=True),
            np.empty(len(index.panels) * LEAF),
        )
        self._search(index, index.panels, len(labels), lambda n_slots: reducer, "halo")
        return reducer.highest[: len(labels)]

    def _with_boxes(self, values: Array, dtype: Any, beyond: float) -> tuple[Array, Array]:
        """Per-row values as the loop reads them, and each node's lowest and highest."""
        column = padded(values, dtype, beyond)
        return column, kdtree.node_boxes(column.reshape(-1, 1, LEAF), len(values), beyond, self.pool)

    def _nearest(
        self,
        index: Index,
        keys: Array,
        names: Array,
        queries: Array,
        targets: Array,
        skip_from: Array,
        skip_to: Array,
        k: int,
        stage: str,
        radius: float = math.inf,
        combine: Callable[[Nearest], object] = lambda nearest: nearest,
    ) -> Graph:
        index = cast(CpuIndex, index)
        dtype, key_type = index.panels.dtype, _key_type(index)
        graph = Graph(aligned((len(targets), k), dtype), aligned((len(targets), k), np.int32))
        # Spare lanes skip every key, so they never keep a search going.
        skipped = padded(skip_from, key_type, -_NO_KEY), padded(skip_to, key_type, _NO_KEY)
        shared = (
            *self._with_boxes(keys, key_type, _NO_KEY),
            *skipped,
            np.require(names, np.int32, ["C", "W"]),
            targets,
            *graph,
        )

        beyond = first_beyond(index.metric, radius, dtype)

        def lists(n_slots: int, length: int) -> tuple[Array, Array]:
            return aligned((n_slots, length, LANES), dtype), aligned((n_slots, length, LANES), key_type)

        def reducer(n_slots: int) -> object:
            nearest = Nearest(*shared, *lists(n_slots, k), beyond)
            if index.route != "kdtree":
                return combine(nearest)
            count, n_places = np.empty(1, np.int64), count_places(index.panels.shape[1])
            if k >= SHORTEST_LIST:
                return ManyNearest(nearest, *lists(1, waiting_room(k)), count)
            aside = aligned((n_places, LANES), dtype), np.empty(n_places, key_type)
            return CodedNearest(nearest, *aside, aligned((k + 1, LANES), np.int32), count)

        self._search(index, queries, len(targets), reducer, stage, effort=1 + k // 32, sieved=True)
        return graph

    def _search(
        self,
        index: CpuIndex,
        queries: Array,
        n_queries: int,
        make_reducer: Callable[[int], Any],
        stage: str | None,
        effort: float = 1,
        sieved: bool = False,
        looks_back: bool = False,
    ) -> None:
        panels, dtype = index.panels, index.panels.dtype
        measure = measure_for(index.metric, dtype)

        def scan(start: int, stop: int) -> None:
            tile = aligned((LEAF, LANES), dtype)
            scan_leaves(make_reducer(OPEN_PACKETS), measure, queries, panels, tile, start, stop)

        def walk(start: int, stop: int) -> None:
            tile, gaps = aligned((LEAF, LANES), dtype), aligned((STACK_DEPTH, LANES), dtype)
            nodes = np.empty(STACK_DEPTH, np.int64)
            walk_tree(
                make_reducer(1),
                measure,
                queries,
                panels,
                tile,
                index.boxes,
                nodes,
                gaps,
                queries is panels,
                looks_back,
                start,
                stop,
            )

        if sieved and _can_filter(index, n_queries):
            reducer = make_reducer(-(-n_queries // LANES))
            sieved_scan(reducer, measure, queries, n_queries, panels, len(index.order), self.pool, stage)
        elif index.route == "tiles":
            # Few queries are worth several threads if each meets many values.
            leaves = max(len(queries) // 16, _TERMS_PER_BLOCK // (LEAF * panels.size), 1)
            self.pool.run(scan, n_queries, min(leaves * LEAF, OPEN_PACKETS * LANES), stage)
        else:
            # Blocks shrink as queries get dearer, which keeps Ctrl-C prompt and threads evenly loaded.
            most = math.ceil(min(512 / effort, 2048 / (panels.shape[1] * effort) ** 1.5))
            leaves = min(most, max(most // 4 + 1, len(queries) // 16))
            self.pool.run(walk, n_queries, leaves * LEAF, stage)


def _can_filter(index: CpuIndex, n_queries: int) -> bool:
    n_columns = index.panels.shape[1]
    fewest = MIN_QUERIES if n_columns < _WIDE_COLUMNS else _FEWEST_WIDE_QUERIES
    is_large = n_columns >= MIN_COLUMNS and n_queries >= fewest
    return index.route == "tiles" and index.metric.sums_squares and is_large


def _key_type(index: CpuIndex) -> str:
    """Keys are as wide as coordinates, so that one mask serves both."""
    return f"i{index.panels.itemsize}"
