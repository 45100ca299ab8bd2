"""The approximate route: each row searches the few cells whose centres are nearest to it, its *probes*.

Of the other cells it searches only the rows in its `Cone`. A sample of rows decides how wide that is.
"""

import bisect
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Cells, Cone, Graph, Index, Metric, Route

from ..distances.spaces import row_blocks
from ..distances.wrapping import Wrapper
from .cells import divide_rows, index_centers, nearest_centers
from .recall import SAMPLE_ROWS, Recall, draw_sample, measure_recall
from .relisting import by_input_row

_MORE_PROBES, _OPEN_PROBES, _WIDENING = 12, 8, 4
# A row also probes the next cell if that is nearly as near as its first. Otherwise a cluster that lies in two
# cells could come apart, though recall held on average.
_NEARLY = 1.1
_QUERIES_PER_BLOCK = 1 << 18
_WHOLE = 1 + 1 / 64  # a cosine that misses no row, whatever the rounding
_COSINES = [*np.linspace(0, 1, 127, endpoint=False), _WHOLE]
_SHARE_SAMPLE = 2048


@dataclasses.dataclass(frozen=True)
class ProbedIndex:
    rows: Index
    cells: Cells
    centers: Index
    radii: Array
    k: int  # the length of the lists that the cone was fitted to
    cosine: float
    share: float  # of all rows, that one row searches on average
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

    @property
    def n_probes(self) -> int:
        """They grow with the cone: in few dimensions, where angles vary widely, they find more."""
        return 1 + int(_MORE_PROBES * self.cosine**2)

    def lacks_copies(self, n_needed: int) -> bool:
        """Of equal rows, the cells may hold only k + 1."""
        return n_needed > self.k + 1 and int(self.cells.starts[-1]) < len(self.order)


class _Queries(NamedTuple):
    points: Array
    skip_from: Array
    skip_to: Array

    def pick(self, which: Array | slice) -> "_Queries":
        return _Queries(*(values[which] for values in self))


def probe_cells(
    backend: Backend, X: Array, metric: Metric, k: int, min_recall: float, random: np.random.RandomState
) -> ProbedIndex:
    """With the narrowest cone that assures `min_recall` for lists of k."""
    (cells, radii), searches = divide_rows(backend, X, k, random), Probing(backend)
    rows, centers = backend.index_cells(X, cells, metric), index_centers(backend, cells.centers)
    sample = backend.asarray(draw_sample(len(X), random))
    index = ProbedIndex(rows, cells, centers, radii, k, _WHOLE, 1.0, sample, None)
    queries = searches.own_rows(index, sample)

    def search(cosine: float) -> Graph:
        return searches.nearest(dataclasses.replace(index, cosine=cosine), queries, k)

    def suffices(cosine: float) -> bool:
        return measure_recall(backend.to_host(search(cosine).distances), true).assured >= min_recall

    exact = search(_WHOLE)
    true, last = backend.to_host(exact.distances), len(_COSINES) - 1
    choice = last
    if min_recall < 1:
        # Well separated clusters need no cone, and are where a wide one costs most to try.
        choice = 0 if suffices(0.0) else bisect.bisect_left(_COSINES, True, 1, last, key=suffices)
    index = dataclasses.replace(index, cosine=_COSINES[choice], true_distances=true)
    share = _share_searched(backend, index, queries.points, X.take(exact.indices[:, -1], axis=0))
    return dataclasses.replace(index, share=share)


def _share_searched(backend: Backend, index: ProbedIndex, points: Array, last_neighbors: Array) -> float:
    xp, starts = backend.xp, index.cells.starts
    n_rows = int(starts[-1])
    positions = xp.arange(0, n_rows, -(-n_rows // _SHARE_SAMPLE), dtype=np.int32)
    to_centers = backend.distances(xp.ascontiguousarray(points), index.cells.centers)
    last_probed = xp.sort(to_centers, axis=1)[:, : index.n_probes][:, -1:]
    gaps = to_centers.take(xp.searchsorted(starts[1:], positions, side="right"), axis=1)
    radii, last = index.radii.take(positions), ((points - last_neighbors) ** 2).sum(axis=1)[:, None]
    in_cone = gaps * gaps + radii * (radii - 2 * float(index.cosine) * gaps) <= last
    return float((in_cone | (gaps <= last_probed)).mean())


class Probing(Wrapper):
    """A backend whose index is a `ProbedIndex`."""

    def neighbors(self, index: ProbedIndex, k: int, *, input_order: bool = False) -> Graph:
        if index.lacks_copies(k + 1):
            exact = self.plain.neighbors(self._all_tiles(index), k)
            return by_input_row(self.plain, index, exact) if input_order else exact
        n_rows = len(index.order)
        graph, position = self._empty_graph(index, n_rows, k), self.plain.positions(index.order, n_rows)
        for block in self._blocks(n_rows, "neighbours"):
            distances, rows = self.nearest(index, self.own_rows(index, block), k)
            targets = index.order[block] if input_order else block
            graph.distances[targets] = distances
            graph.indices[targets] = rows if input_order else position.take(rows)
        return graph

    def recall(self, index: ProbedIndex, graph: Graph, *, input_order: bool = False) -> Recall:
        """Of a graph from `neighbors`."""
        rows = index.order.take(index.sample) if input_order else index.sample
        k = min(graph.indices.shape[1], index.k)
        return measure_recall(self.plain.to_host(graph.distances[rows, :k]), index.true_distances[:, :k])

    def query(self, index: ProbedIndex, points: Array, k: int) -> Graph:
        if index.lacks_copies(k):
            return self.plain.query(self._all_tiles(index), points, k)
        graph, nothing = self._empty_graph(index, len(points), k), self.xp.full(len(points), -1, np.int32)
        position = self.plain.positions(index.order, len(index.order))
        # Points of one cell share most of their probes.
        order = self.xp.argsort(self.nearest_cells(index, points, 1)[:, 0], kind="stable")
        for block in self._blocks(len(points), "new rows"):
            targets = order[block]
            graph.distances[targets], rows = self.nearest(
                index, _Queries(points, nothing, nothing).pick(targets), k
            )
            graph.indices[targets] = position.take(rows)
        return graph

    def nearest_outside(
        self, index: ProbedIndex, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """Probes go to the nearest cells that hold such a row. The longest links are then made exact."""
        xp, found = self.xp, self._empty_graph(index, len(positions), 1)
        key_ranges = self._key_ranges(index, keys)

        def link(which: Array | slice, cosine: float) -> None:
            points = self.plain.points_at(index.rows, positions[which])
            queries = _Queries(points, skip_from[which], skip_to[which])
            probes = self._nearest_open_cells(index, queries, *key_ranges)
            cone = Cone(cosine, index.centers, index.radii, *key_ranges)
            found.distances[which], found.indices[which] = self.plain.nearest_in_cells(
                index.rows, points, probes, keys, *queries[1:], 1, cone
            )

        # All rows ask only where they are few, or after sums that went through all pairs anyway.
        cosine = _WHOLE if len(positions) == len(keys) else index.cosine
        longest = xp.arange(len(positions))
        if len(positions) > SAMPLE_ROWS:
            for block in self._blocks(len(positions), "parents"):
                link(block, cosine)
            longest = xp.sort(xp.argsort(-found.distances[:, 0], kind="stable")[:SAMPLE_ROWS])
        if len(longest):
            link(longest, _WHOLE)
        found_keys, position = found.indices[:, 0], self.plain.positions(keys, len(keys))
        return found.distances[:, 0], xp.where(found_keys < 0, -1, position.take(xp.maximum(found_keys, 0)))

    def weight_within(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self.plain.weight_within(self._all_tiles(index), *arguments)

    def gaussian_sum(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self.plain.gaussian_sum(self._all_tiles(index), *arguments)

    def highest_foreign_value(self, index: ProbedIndex, *arguments: Any) -> Array:
        return self.plain.highest_foreign_value(self._all_tiles(index), *arguments)

    def own_rows(self, index: ProbedIndex, positions: Array | slice) -> _Queries:
        rows = index.order[positions]
        return _Queries(self.plain.points_at(index.rows, positions), rows, rows)

    def nearest_cells(self, index: ProbedIndex, points: Array, count: int) -> Array:
        return nearest_centers(self.plain, index.centers, points, min(count, index.n_cells)).indices

    def nearest(self, index: ProbedIndex, queries: _Queries, k: int) -> Graph:
        """Names input rows. Until a list is full, its cone takes in every row."""
        all_keys = (self.xp.full(index.n_cells, key, np.int32) for key in (0, len(index.order)))
        cone = Cone(index.cosine, index.centers, index.radii, *all_keys)
        gaps, probes = nearest_centers(
            self.plain, index.centers, queries.points, min(index.n_probes + 1, index.n_cells)
        )
        if index.n_probes < index.n_cells:
            probes[:, -1] = self.xp.where(gaps[:, -1] <= _NEARLY * gaps[:, 0], probes[:, -1], -1)
        # A shorter list would end nearer, and so its cone take in too few rows.
        found = self.plain.nearest_in_cells(
            index.rows, queries.points, probes, index.order, *queries[1:], max(k, index.k), cone
        )
        return Graph(found.distances[:, :k], found.indices[:, :k])

    def _key_ranges(self, index: ProbedIndex, keys: Array) -> tuple[Array, Array]:
        xp, keys = self.xp, keys.astype(np.float64)
        cells = xp.searchsorted(index.cells.starts[1:], xp.arange(len(keys), dtype=np.int32), side="right")
        lowest, highest = (
            self.plain.max_per_label(cells, sign * keys, index.n_cells + 1) for sign in (-1, 1)
        )
        return (-lowest[:-1]).astype(np.int32), highest[:-1].astype(np.int32)

    def _nearest_open_cells(
        self, index: ProbedIndex, queries: _Queries, lowest: Array, highest: Array
    ) -> Array:
        """Among the cells with a key outside the query's range."""
        xp, n_probes = self.xp, min(_OPEN_PROBES, index.n_cells)
        probes, waiting = xp.empty((len(queries.points), n_probes), np.int32), xp.arange(len(queries.points))
        count = n_probes
        while len(waiting):
            count, short = min(count, index.n_cells), []
            for block in row_blocks(self.plain, len(waiting), count // 16 + 1):
                which = waiting[block]
                points, skip_from, skip_to = queries.pick(which)
                cells = self.nearest_cells(index, points, count)
                is_open = (lowest.take(cells) < skip_from[:, None]) | (highest.take(cells) > skip_to[:, None])
                first = xp.argsort((~is_open).astype(np.int8), axis=1, kind="stable")[:, :n_probes]
                probes[which] = xp.take_along_axis(xp.where(is_open, cells, -1), first, axis=1)
                short.append(which[2 * is_open.sum(axis=1) < n_probes])
            waiting = xp.concatenate(short) if count < index.n_cells else waiting[:0]
            count *= _WIDENING
        return probes

    def _blocks(self, n_queries: int, stage: str) -> Iterator[slice]:
        for start in range(0, n_queries, _QUERIES_PER_BLOCK):
            self.plain.report(stage, start, n_queries)
            yield slice(start, min(start + _QUERIES_PER_BLOCK, n_queries))
        self.plain.report(stage, n_queries, n_queries)

    def _empty_graph(self, index: ProbedIndex, n_rows: int, k: int) -> Graph:
        return Graph(
            self.xp.empty((n_rows, k), index.cells.centers.dtype), self.xp.empty((n_rows, k), np.int32)
        )

    def _all_tiles(self, index: ProbedIndex) -> Index:
        """For what must be exact. This route keeps the rows' order, so positions agree."""
        points = self.xp.ascontiguousarray(self.plain.points_at(index.rows, slice(None)))
        return self.plain.build_index(points, "tiles", index.metric)
