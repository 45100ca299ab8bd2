"""The backend's distance operations: each fills a reducer's struct and runs a search over an index."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ..backend import Array, Cells, Cone, Graph, Index, Progress, Route
from ..metric import EUCLIDEAN, Metric
from ..rounding import first_beyond, gaussian_margin, reduced_limit
from . import kdtree
from .catalog import FAMILY_OF
from .filter import Filter, Sketch, build_filter, filter_arguments, ring_bytes, suits_filter
from .launcher import Launcher
from .points import LEAF, Points, pack, select, unpack

_NO_KEY = 2**31 - 1
# Past this a block's neighbour heaps would crowd other blocks off the multiprocessor.
_MAX_WORKSPACE = 32 << 10
# Queries per launch and multiprocessor: enough to fill it many times over, and few enough for Ctrl-C.
_WALKS_PER_LAUNCH, _SCANS_PER_LAUNCH = 1 << 14, 1 << 11
_ROWS_PER_SCAN = 1 << 20  # against fewer rows, such as centres, a launch takes more queries
_MATRIX_TILES_PER_LAUNCH = 1 << 13


@dataclass(frozen=True)
class CudaIndex:
    route: Route
    metric: Metric
    order: Array
    points: Points
    tree: kdtree.Tree | None
    filter: Filter | None  # where there is one, it serves the reducers it can, on either route
    cell_starts: Array | None = None


class Searches:
    def __init__(self, launch: Launcher, progress: Progress | None) -> None:
        self.launch, self.progress = launch, progress

    @property
    def xp(self) -> Any:
        return self.launch.xp

    def positions(self, rows: Array, n_rows: int) -> Array:
        places = self.xp.empty(n_rows, np.int32)
        places[rows] = self._count_to(len(rows))
        return places

    def gather(self, values: Array, positions: Array) -> Array:
        return values.take(positions)

    def build_index(self, X: Array, route: Route, metric: Metric = EUCLIDEAN) -> CudaIndex:
        self.report("index", 0, len(X))
        order, points = self._arrange(X, route)
        tree = kdtree.bound_nodes(self.xp, points) if route == "kdtree" else None
        is_filtered = metric.sums_squares and suits_filter(self.launch, X.shape[1])
        prepared = build_filter(self.launch, points) if is_filtered else None
        self.report("index", len(X), len(X))
        return CudaIndex(route, metric, order, points, tree, prepared)

    def distances(self, X: Array, Y: Array | None, metric: Metric = EUCLIDEAN) -> Array:
        rows = self._arrange(X, "tiles")[1]
        columns = rows if Y is None else self._arrange(Y, "tiles")[1]
        matrix, measure = self.xp.empty((len(X), columns.n_rows), X.dtype), self._measure(metric, X.dtype)
        gpu, block, width = self.launch.gpu, self.launch.tiling.threads, len(columns.panels)
        batch = max(1, _MATRIX_TILES_PER_LAUNCH * gpu.n_multiprocessors // width)
        for start in range(0, len(rows.panels), batch):
            self.report("distances", start * LEAF, len(X))
            stop = min(start + batch, len(rows.panels))
            n_threads = (stop - start) * width * LEAF
            arguments = measure, rows, columns, start, stop, Y is None, matrix
            self.launch("fill_matrix", X.dtype, n_threads, *arguments, metric=metric.name, block=block)
            gpu.synchronize()
        self.report("distances", len(X), len(X))
        return matrix

    def cluster_distances(self, X: Array, sizes: Array, metric: Metric) -> tuple[Array, Array]:
        xp, index = self.xp, CudaIndex("tiles", metric, *self._arrange(X, "tiles"), None, None)
        starts, own, other = xp.full(len(sizes) + 2, len(X), np.int32), xp.empty(len(X)), xp.empty(len(X))
        starts[: len(sizes)] = sizes.cumsum() - sizes
        self.search(index, "ClusterMeans", (starts, own, other), "distances", index.points)
        return own, other

    def neighbors(self, index: Index, k: int, *, input_order: bool = False) -> Graph:
        index = cast(CudaIndex, index)
        order, identity = index.order, self._count_to(len(index.order))
        names, targets = (identity, order) if input_order else (self.positions(order, len(order)), identity)
        graph = self._empty_graph(index, len(order), k)
        fields = (*self._with_ranges(index, order), order, order, names, targets)
        self._find_nearest(index, fields, graph, "neighbours", index.points)
        return graph

    def query(self, index: Index, points: Array, k: int) -> Graph:
        index = cast(CudaIndex, index)
        keys, names = self._with_ranges(index, index.order), self.positions(index.order, len(index.order))
        graph = self._empty_graph(index, len(points), k)
        for targets, queries in self._batches(points, index.route, "new rows"):
            nothing = self.xp.full(len(targets), -1, np.int32)
            self._find_nearest(index, (*keys, nothing, nothing, names, targets), graph, None, queries)
        return graph

    def _batches(self, points: Array, route: Route, stage: str) -> Iterator[tuple[Array, Points]]:
        """New points as queries, with their numbers."""
        # A query is copied twice, sketched and sorted.
        batch = max(LEAF, self.launch.gpu.scratch_budget() // (3 * points.shape[1] * points.itemsize + 256))
        for start in range(0, len(points), batch):
            self.report(stage, start, len(points))
            # A warp prunes well only if its queries are close together.
            targets, queries = self._arrange(points[start : start + batch], route)
            yield targets + start, queries
        self.report(stage, len(points), len(points))

    def nearest_outside(
        self, index: Index, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        index, targets = cast(CudaIndex, index), self._count_to(len(positions))
        found = self._empty_graph(index, len(positions), 1)
        if len(positions):
            skipped = self._as(skip_from, np.int32), self._as(skip_to, np.int32)
            fields = (*self._with_ranges(index, keys), *skipped, self.positions(keys, len(keys)), targets)
            queries = select(self.xp, index.points, positions)
            self._find_nearest(index, fields, found, "parents", queries)
        return found.distances[:, 0], found.indices[:, 0]

    def query_outside(
        self, index: Index, keys: Array, points: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        index = cast(CudaIndex, index)
        ranges, names = self._with_ranges(index, keys), self.positions(keys, len(keys))
        found = self._empty_graph(index, len(points), 1)
        for targets, queries in self._batches(points, index.route, "parents"):
            skipped = (self._as(bound.take(targets), np.int32) for bound in (skip_from, skip_to))
            self._find_nearest(index, (*ranges, *skipped, names, targets), found, None, queries)
        return found.distances[:, 0], found.indices[:, 0]

    def nearest_listed(self, queries: Array, X: Array, listed: Array, k: int, metric: Metric) -> Graph:
        shape, measure = (len(queries), k), self._measure(metric, X.dtype)
        graph = Graph(self.xp.empty(shape, X.dtype), self.xp.empty(shape, np.int32))
        if len(queries):
            rows = self._as(queries, X.dtype), len(queries), self._as(X, X.dtype), X.shape[1]
            lists = self._as(listed, np.int32), listed.shape[1], *graph, k
            self.launch("nearest_listed", X.dtype, len(queries), measure, *rows, *lists, metric=metric.name)
        return graph

    def index_cells(self, X: Array, cells: Cells, metric: Metric) -> CudaIndex:
        points, starts = pack(self.xp, self._as(X, X.dtype), cells.order), self._as(cells.starts, np.int32)
        return CudaIndex("approximate", metric, cells.order, points, None, None, starts)

    def points_at(self, index: Index, positions: Array | slice) -> Array:
        if isinstance(positions, slice):
            positions = self._count_to(len(index.order))[positions]
        return unpack(cast(CudaIndex, index).points, positions)

    def nearest_in_cells(
        self,
        index: Index,
        points: Array,
        probes: Array,
        keys: Array,
        skip_from: Array,
        skip_to: Array,
        k: int,
        cone: Cone | None = None,
    ) -> Graph:
        index, xp = cast(CudaIndex, index), self.xp
        graph, (targets, queries) = self._empty_graph(index, len(points), k), self._arrange(points, "tiles")
        skipped = self._as(skip_from, np.int32), self._as(skip_to, np.int32)
        fields = (*self._with_ranges(index, keys), *skipped, None, targets)
        ascending = self._as(xp.sort(xp.where(probes < 0, _NO_KEY, probes), axis=1), np.int32)
        cells = (ascending, probes.shape[1], index.cell_starts), self._cone_fields(index, cone)
        self._find_nearest(index, fields, graph, None, queries, cells)
        return graph

    def _cone_fields(self, index: CudaIndex, cone: Cone | None) -> tuple[Any, ...]:
        if cone is None:
            return 0.0, (None, 0, 0), None, None, None
        key_ranges = self._as(cone.lowest_keys, np.int32), self._as(cone.highest_keys, np.int32)
        radii = self._as(cone.radii, index.points.panels.dtype)
        return float(cone.cosine), cast(CudaIndex, cone.centers).points, radii, *key_ranges

    def weight_within(
        self, index: Index, weights: Array | None, radius: float, enough: float = math.inf
    ) -> Array:
        index = cast(CudaIndex, index)
        weights = self.xp.ones(len(index.order)) if weights is None else self._as(weights, np.float64)
        limit, totals = limit_of(index, radius, inclusive=False), self.xp.empty(len(weights))
        fields = weights, kdtree.node_sums(self.xp, weights), limit, float(enough), totals
        self.search(index, "WeightWithin", fields, "density", index.points)
        return totals

    def gaussian_sum(self, index: Index, weights: Array, radius: float) -> Array:
        index, weights = cast(CudaIndex, index), self._as(weights, np.float64)
        dtype, totals = index.points.panels.dtype, self.xp.empty(len(weights))
        margin = gaussian_margin(index.metric, radius, float(weights.sum() / weights.min()), dtype)
        fields = weights, min(1 / radius, sys.float_info.max), dtype.type(margin), totals
        self.search(index, "GaussianSum", fields, "density", index.points)
        return totals

    def highest_foreign_value(self, index: Index, labels: Array, values: Array, radius: float) -> Array:
        index, values = cast(CudaIndex, index), self._as(values, np.float64)
        limit, highest = limit_of(index, radius, inclusive=True), self.xp.empty(len(values))
        node_values = kdtree.node_highs(self.xp, values, -np.inf)
        fields = *self._with_ranges(index, labels), values, node_values, limit, highest
        self.search(index, "HighestForeign", fields, "halo", index.points)
        return highest

    def _measure(self, metric: Metric, dtype: Any) -> tuple[Any, ...]:
        """The fields of a `Measure`."""
        periods = self.xp.asarray(metric.finite_periods(dtype)) if metric.periods else None
        return periods, *map(dtype.type, metric.scaling)

    def _count_to(self, count: int) -> Array:
        return self.xp.arange(count, dtype=np.int32)

    def _as(self, values: Array, dtype: Any) -> Array:
        return self.xp.ascontiguousarray(values, dtype)

    def report(self, stage: str | None, done: int, total: int) -> None:
        if stage and self.progress:
            self.progress(stage, done, total)

    def _arrange(self, X: Array, route: Route) -> tuple[Array, Points]:
        X = self._as(X, X.dtype)
        order = kdtree.spatial_order(self.launch, X) if route == "kdtree" else self._count_to(len(X))
        return order, pack(self.xp, X, order)

    def _with_ranges(self, index: CudaIndex, keys: Array) -> tuple[Array, Array | None, Array | None]:
        """One integer for each row, and each node's lowest and highest."""
        keys = self._as(keys, np.int32)
        if index.tree is None:
            return keys, None, None
        return keys, kdtree.node_lows(self.xp, keys, _NO_KEY), kdtree.node_highs(self.xp, keys, -_NO_KEY)

    def _empty_graph(self, index: CudaIndex, n_rows: int, k: int) -> Graph:
        shape = n_rows, k
        return Graph(self.xp.empty(shape, index.points.panels.dtype), self.xp.empty(shape, np.int32))

    def _find_nearest(
        self,
        index: CudaIndex,
        fields: tuple[Any, ...],
        graph: Graph,
        stage: str | None,
        queries: Points,
        cells: tuple[Any, ...] | None = None,
        radius: float = math.inf,
    ) -> None:
        k, dtype = graph.indices.shape[1], graph.distances.dtype
        fields = *fields, *graph, k, dtype.type(first_beyond(index.metric, radius, dtype))
        self.search(index, "Nearest", fields, stage, queries, k * (dtype.itemsize + 4), cells=cells)

    def search(
        self,
        index: CudaIndex,
        reducer: str,
        fields: tuple[Any, ...],
        stage: str | None,
        queries: Points,
        wanted_bytes: int = 0,
        sketch: Sketch | None = None,
        cells: tuple[Any, ...] | None = None,
    ) -> None:
        """`fields` fill the reducer's struct. A thread gets `wanted_bytes` of shared memory if they fit.

        Queries that are searched again and again bring their `sketch` for the filter.
        """
        tiling, gpu = self.launch.tiling, self.launch.gpu
        block, per_launch = tiling.threads, _SCANS_PER_LAUNCH
        workspace = shared = block * wanted_bytes if block * wanted_bytes <= _MAX_WORKSPACE else 0
        searched: tuple[tuple[Any, ...], ...]
        if cells is not None:
            loop, searched = "scan_cells", (index.points, *cells)
        elif index.filter is not None and f"scan_filtered {reducer}" in FAMILY_OF:
            loop, searched = (
                "scan_filtered",
                filter_arguments(self.launch, index.filter, index.points, queries, sketch),
            )
            block, workspace, shared = tiling.filter_threads, 0, ring_bytes(tiling)
        elif index.tree is not None:
            loop, searched, per_launch = "walk_tree", (index.points, index.tree), _WALKS_PER_LAUNCH
        else:
            loop, searched = "scan_leaves", (index.points,)

        if index.tree is None and queries is not index.points:
            per_launch *= max(1, _ROWS_PER_SCAN // index.points.n_rows)
        batch, dtype = per_launch * gpu.n_multiprocessors, queries.panels.dtype
        base = (self._measure(index.metric, dtype),)
        for start in range(0, queries.n_rows, batch):
            self.report(stage, start, queries.n_rows)
            stop = min(start + batch, queries.n_rows)
            arguments = (base, *fields), queries, (start, stop, workspace > 0), *searched
            self.launch(
                f"{loop} {reducer}",
                dtype,
                stop - start,
                *arguments,
                metric=index.metric.name,
                block=block,
                shared=shared,
            )
            gpu.synchronize()
        self.report(stage, queries.n_rows, queries.n_rows)


def limit_of(index: CudaIndex, radius: float, *, inclusive: bool) -> Any:
    dtype = index.points.panels.dtype
    return dtype.type(reduced_limit(index.metric, radius, dtype, inclusive=inclusive))
