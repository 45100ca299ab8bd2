"""Finds near rows by walking neighbour lists, under any metric (after Malkov and Yashunin, 2020).

Each layer holds a few of the rows of the one below, with lists of its own. A search measures all of the top
layer, and then on each layer follows the lists of its nearest rows until they stop changing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from peakwise_kernels import Array, Backend, Graph, Metric

LINKS = 16  # a row's own, beside as many from rows that list it
_TOP_ROWS = 256
_UPPER_BEAM, _BEAM = 8, 16
_QUERIES_PER_BLOCK = 2048

# Takes the numbers of some queries and rows for each, and gives -1 in place of the rows that it may not find.
Sifter: TypeAlias = Callable[[Array, Array], Array]


class Layer(NamedTuple):
    rows: Array  # ascending
    links: Array  # per row; they name rows as the bottom layer does, and -1 none


@dataclass(frozen=True)
class Layers:
    points: Array
    metric: Metric
    layers: list[Layer]  # from the bottom
    top: Array

    def near(self, backend: Backend, rows: Array) -> Array:
        """For each of these rows, those within two links of it."""
        links = self.layers[0].links
        first = links.take(rows, axis=0)
        second = links.take(first[:, :LINKS], axis=0).reshape(len(rows), -1)
        return backend.xp.concatenate([first, second], axis=1)

    def search(
        self,
        backend: Backend,
        queries: Array,
        k: int,
        stage: str,
        sift: Sifter = lambda which, rows: rows,
        hints: Callable[[Array], Array] | None = None,
    ) -> Graph:
        """The k nearest rows that are found. `hints` gives some queries further rows to start from."""
        xp = backend.xp
        found = Graph(xp.empty((len(queries), k), self.points.dtype), xp.empty((len(queries), k), np.int32))
        for start in range(0, len(queries), _QUERIES_PER_BLOCK):
            backend.report(stage, start, len(queries))
            block = slice(start, start + _QUERIES_PER_BLOCK)
            which = xp.arange(start, min(block.stop, len(queries)), dtype=np.int32)
            starts = self.top + xp.zeros((len(which), 1), np.int32)
            for layer in self.layers[:0:-1]:
                starts = self._walk(backend, layer, queries, which, starts, _UPPER_BEAM, sift).indices
            if hints:
                starts = xp.concatenate([starts, hints(which)], axis=1)
            beam = self._walk(backend, self.layers[0], queries, which, starts, max(_BEAM, k + k // 2), sift)
            found.distances[block], found.indices[block] = beam.distances[:, :k], beam.indices[:, :k]
        backend.report(stage, len(queries), len(queries))
        return found

    def _walk(
        self,
        backend: Backend,
        layer: Layer,
        queries: Array,
        which: Array,
        starts: Array,
        width: int,
        sift: Sifter,
    ) -> Graph:
        xp = backend.xp

        def nearest(asking: Array, rows: Array) -> Graph:
            rows = xp.sort(sift(asking, rows), axis=1)
            rows[:, 1:] = xp.where(rows[:, 1:] == rows[:, :-1], -1, rows[:, 1:])
            return backend.nearest_listed(queries.take(asking, axis=0), self.points, rows, width, self.metric)

        beam = nearest(which, starts)
        moving, unvisited = xp.arange(len(which)), beam.indices
        while len(moving):
            before = beam.indices[moving]
            links = layer.links.take(xp.searchsorted(layer.rows, unvisited), axis=0)
            links = xp.where(unvisited[:, :, None] < 0, -1, links).reshape(len(moving), -1)
            after = nearest(which[moving], xp.concatenate([before, links], axis=1))
            beam.distances[moving], beam.indices[moving] = after
            is_new = (after.indices[:, :, None] != before[:, None]).all(axis=2) & (after.indices >= 0)
            n_new = is_new.sum(axis=1)
            has_moved = xp.flatnonzero(n_new)
            unvisited = xp.sort(xp.where(is_new, after.indices, -1), axis=1)[
                has_moved, width - int(n_new.max()) :
            ]
            moving = moving[has_moved]
        return beam


def build_layers(
    backend: Backend, points: Array, metric: Metric, lists: Graph, find_lists: Callable[[Array], Graph]
) -> Layers:
    """`lists` are those of `points`, and `find_lists` gives those of fewer points. They are full."""
    rows, layers, random = np.arange(len(points), dtype=np.int32), [], np.random.default_rng(0)
    while True:
        lists = Graph(*(backend.to_host(part[:, :LINKS]) for part in lists))
        links = _both_ways(lists)
        layers.append(
            Layer(backend.asarray(rows), backend.asarray(np.where(links < 0, -1, rows.take(links))))
        )
        # A row that draws a lower number than all it lists moves up, so every island of rows has one there.
        draws = random.permutation(len(rows)).astype(np.int32)
        rows = rows[draws < draws.take(lists.indices).min(axis=1)]
        if len(rows) <= _TOP_ROWS:
            return Layers(points, metric, layers, backend.asarray(rows))
        lists = find_lists(points.take(backend.asarray(rows), axis=0))


def _both_ways(lists: Graph) -> Array:
    """In many columns, some rows are in no list, and only their own leads to them."""
    from peakwise_kernels.cpu.edges import group_edges, shortest_edges

    n_rows, width = lists.indices.shape
    rows = np.arange(n_rows, dtype=np.int32)
    edges = rows.repeat(width), lists.indices.ravel(), lists.distances.ravel()
    return shortest_edges(
        group_edges(*edges, (n_rows, n_rows), both_ways=True), rows, rows, 2 * LINKS
    ).indices
