"""The approximate route: each row searches only the cells whose centres are nearest to it.

Within those cells, its *probes*, the search is exact. A sample of rows decides how many there are.
"""

import bisect
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Cells, Graph, Index, Metric, Route

from ..distances.spaces import row_blocks
from .cells import divide_rows, index_centers, nearest_centers
from .recall import SAMPLE_ROWS, Recall, draw_sample, measure_recall

_PROBES_PER_BLOCK, _MOST_QUERIES = 1 << 23, 1 << 18
_WIDENING = 4


@dataclasses.dataclass(frozen=True)
class ProbedIndex:
    rows: Index
    cells: Cells
    centers: Index
    n_probes: int
    share: float  # of all rows, that one row's probes hold on average
    sample: Array  # positions, and on the host
    true_distances: Array  # their exact lists

    @property
    def route(self) -> Route:
        return self.rows.route

    @property
    def metric(self) -> Metric:
        return self.rows.metric

    @property
    def order(self) -> Array:
        return self.rows.order

    @property
    def n_cells(self) -> int:
        return len(self.cells.centers)


class _Queries(NamedTuple):
    points: Array
    skip_from: Array
    skip_to: Array

    def pick(self, which: Array | slice) -> "_Queries":
        return _Queries(*(values[which] for values in self))


def probe_cells(
    backend: Backend, X: Array, metric: Metric, k: int, min_recall: float, random: np.random.RandomState
) -> ProbedIndex:
    """With the fewest probes that assure `min_recall` for lists of k."""
    cells = divide_rows(backend, X, k, random)
    n_cells, searches = len(cells.centers), Probing(backend)
    rows, centers = backend.index_cells(X, cells, metric), index_centers(backend, cells.centers)
    sample = backend.asarray(draw_sample(len(X), random))
    index = ProbedIndex(rows, cells, centers, n_cells, 1.0, sample, None)
    queries = searches.own_rows(index, sample)
    probes = searches.nearest_cells(index, queries.points, n_cells)

    def distances(n_probes: int) -> Array:
        return backend.to_host(
            searches.in_cells(index, queries, probes[:, :n_probes], index.order, k).distances
        )

    def suffices(n_probes: int) -> bool:
        return measure_recall(distances(n_probes), true).assured >= min_recall

    true, enough = distances(n_cells), 1 if min_recall < 1 else n_cells
    while enough < n_cells and not suffices(enough):
        enough *= 2
    widths = range(enough // 2 + 1 if min_recall < 1 else n_cells, min(enough, n_cells))
    n_probes = min(widths.start + bisect.bisect_left(widths, True, key=suffices), n_cells)
    sizes = cells.starts[1:] - cells.starts[:-1]
    share = float(sizes.take(probes[:, :n_probes]).sum(axis=1).mean()) / len(X)
    return dataclasses.replace(index, n_probes=n_probes, share=share, true_distances=true)


class Probing:
    """A backend whose index is a `ProbedIndex`. `Backend` says what each operation gives."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.xp = backend, backend.xp

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    @property
    def plain(self) -> Backend:
        """The backend for any other index."""
        return self._backend

    def neighbors(self, index: ProbedIndex, k: int, *, input_order: bool = False) -> Graph:
        n_rows = len(index.order)
        graph, position = self._empty_graph(index, n_rows, k), self._backend.positions(index.order, n_rows)
        for block in self._blocks(index, n_rows, "neighbours"):
            distances, rows = self._nearest(index, self.own_rows(index, block), k)
            targets = index.order[block] if input_order else block
            graph.distances[targets] = distances
            graph.indices[targets] = rows if input_order else position.take(rows)
        return graph

    def recall(self, index: ProbedIndex, graph: Graph, *, input_order: bool = False) -> Recall:
        """Of a graph from `neighbors`."""
        rows = index.order.take(index.sample) if input_order else index.sample
        k = min(graph.indices.shape[1], index.true_distances.shape[1])
        return measure_recall(self._backend.to_host(graph.distances[rows, :k]), index.true_distances[:, :k])

    def query(self, index: ProbedIndex, points: Array, k: int) -> Graph:
        graph, nothing = self._empty_graph(index, len(points), k), self.xp.full(len(points), -1, np.int32)
        position = self._backend.positions(index.order, len(index.order))
        # Points of one cell share most of their probes.
        order = self.xp.argsort(self.nearest_cells(index, points, 1)[:, 0], kind="stable")
        for block in self._blocks(index, len(points), "new rows"):
            targets = order[block]
            graph.distances[targets], rows = self._nearest(
                index, _Queries(points, nothing, nothing).pick(targets), k
            )
            graph.indices[targets] = position.take(rows)
        return graph

    def nearest_outside(
        self, index: ProbedIndex, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """Probes go to the nearest cells that hold such a row. The longest links are then made exact."""
        xp, found = self.xp, self._empty_graph(index, len(positions), 1)
        if len(positions) > SAMPLE_ROWS:
            key_ranges = self._key_ranges(index, keys)
            for block in self._blocks(index, len(positions), "parents"):
                points = self._backend.points_at(index.rows, positions[block])
                queries = _Queries(points, skip_from[block], skip_to[block])
                probes = self._nearest_open_cells(index, queries, *key_ranges)
                found.distances[block], found.indices[block] = self.in_cells(index, queries, probes, keys, 1)
            longest = xp.sort(xp.argsort(-found.distances[:, 0], kind="stable")[:SAMPLE_ROWS])
        else:
            longest = xp.arange(len(positions))
        if len(longest):
            points = self._backend.points_at(index.rows, positions[longest])
            queries = _Queries(points, skip_from[longest], skip_to[longest])
            probes = self.nearest_cells(index, points, index.n_cells)
            found.distances[longest], found.indices[longest] = self.in_cells(index, queries, probes, keys, 1)
        found_keys, position = found.indices[:, 0], self._backend.positions(keys, len(keys))
        return found.distances[:, 0], xp.where(found_keys < 0, -1, position.take(xp.maximum(found_keys, 0)))

    def weight_within(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self._backend.weight_within(self._all_tiles(index), *arguments)

    def gaussian_sum(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self._backend.gaussian_sum(self._all_tiles(index), *arguments)

    def highest_foreign_value(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self._backend.highest_foreign_value(self._all_tiles(index), *arguments)

    def own_rows(self, index: ProbedIndex, positions: Array | slice) -> _Queries:
        rows = index.order[positions]
        return _Queries(self._backend.points_at(index.rows, positions), rows, rows)

    def nearest_cells(self, index: ProbedIndex, points: Array, count: int) -> Array:
        return nearest_centers(self._backend, index.centers, points, count)

    def in_cells(self, index: ProbedIndex, queries: _Queries, probes: Array, keys: Array, k: int) -> Graph:
        return self._backend.nearest_in_cells(index.rows, queries.points, probes, keys, *queries[1:], k)

    def _nearest(self, index: ProbedIndex, queries: _Queries, k: int, n_probes: int = 0) -> Graph:
        """Names input rows. Where the probes hold fewer than k, there are more probes."""
        n_probes = min(n_probes or index.n_probes, index.n_cells)
        graph = self.in_cells(
            index, queries, self.nearest_cells(index, queries.points, n_probes), index.order, k
        )
        if n_probes < index.n_cells and len(short := self.xp.flatnonzero(graph.indices[:, -1] < 0)):
            wider = self._nearest(index, queries.pick(short), k, _WIDENING * n_probes)
            graph.distances[short], graph.indices[short] = wider
        return graph

    def _key_ranges(self, index: ProbedIndex, keys: Array) -> tuple[Array, Array]:
        xp, keys = self.xp, keys.astype(np.float64)
        cells = xp.searchsorted(index.cells.starts[1:], xp.arange(len(keys), dtype=np.int32), side="right")
        lowest, highest = (
            self._backend.max_per_label(cells, sign * keys, index.n_cells + 1) for sign in (-1, 1)
        )
        return -lowest[:-1], highest[:-1]

    def _nearest_open_cells(
        self, index: ProbedIndex, queries: _Queries, lowest: Array, highest: Array
    ) -> Array:
        """Among the cells with a key outside the query's range."""
        xp = self.xp
        probes, waiting = (
            xp.empty((len(queries.points), index.n_probes), np.int32),
            xp.arange(len(queries.points)),
        )
        count = index.n_probes
        while len(waiting):
            count, short = min(count, index.n_cells), []
            for block in row_blocks(self._backend, len(waiting), count // 16 + 1):
                which = waiting[block]
                points, skip_from, skip_to = queries.pick(which)
                cells = self.nearest_cells(index, points, count)
                is_open = (lowest.take(cells) < skip_from[:, None]) | (highest.take(cells) > skip_to[:, None])
                first = xp.argsort((~is_open).astype(np.int8), axis=1, kind="stable")[:, : index.n_probes]
                probes[which] = xp.take_along_axis(xp.where(is_open, cells, -1), first, axis=1)
                short.append(which[2 * is_open.sum(axis=1) < index.n_probes])
            waiting = xp.concatenate(short) if count < index.n_cells else waiting[:0]
            count *= _WIDENING
        return probes

    def _blocks(self, index: ProbedIndex, n_queries: int, stage: str) -> Iterator[slice]:
        size = min(_MOST_QUERIES, _PROBES_PER_BLOCK // index.n_probes)
        for start in range(0, n_queries, size):
            self._backend.report(stage, start, n_queries)
            yield slice(start, min(start + size, n_queries))
        self._backend.report(stage, n_queries, n_queries)

    def _empty_graph(self, index: ProbedIndex, n_rows: int, k: int) -> Graph:
        return Graph(
            self.xp.empty((n_rows, k), index.cells.centers.dtype), self.xp.empty((n_rows, k), np.int32)
        )

    def _all_tiles(self, index: ProbedIndex) -> Index:
        """Whatever goes by a radius is exact. This route keeps the rows' order, so positions agree."""
        points = self.xp.ascontiguousarray(self._backend.points_at(index.rows, slice(None)))
        return self._backend.build_index(points, "tiles", index.metric)
