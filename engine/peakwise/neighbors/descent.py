"""The route through pynndescent. It only proposes neighbours: they are measured, repaired and tested here."""

import dataclasses
import math
from typing import Any

import numpy as np

from peakwise_kernels import Array, Graph, Index, Metric, Route

from ..distances.wrapping import Wrapper
from .layers import LINKS, Layers, build_layers
from .proposals import limits_for, propose_neighbors
from .relisting import by_position, relist, sample_recall

# Lists that are twice as long take about three times as long to find.
_WIDENINGS, _COST_OF_WIDENING = 2, 3


@dataclasses.dataclass
class DescentIndex:
    exact: Index
    points: Array
    min_recall: float
    seed: int
    recall: float = 1.0  # of the lists that `neighbors` gave
    layers: Layers | None = None  # made from those lists, where an exact search is slow
    route: Route = "nndescent"

    @property
    def metric(self) -> Metric:
        return self.exact.metric

    @property
    def order(self) -> Array:
        return self.exact.order


class Descending(Wrapper):
    """A backend whose index is a `DescentIndex`. Whatever goes by a radius is exact."""

    def __getattr__(self, name: str) -> Any:
        if not callable(found := getattr(self.plain, name)):
            return found
        return lambda *arguments, **options: found(*map(_exact, arguments), **options)

    def neighbors(self, index: DescentIndex, k: int, *, input_order: bool = False) -> Graph:
        """Lists in input order are for the caller alone, so later searches learn nothing from them."""
        n_listed = k if input_order or not self._walks(index) else max(k, LINKS)
        lists, index.recall = self._find_lists(index, index.exact, index.points, n_listed, k)
        if input_order:
            return lists
        graph = by_position(self.plain, index, lists)
        self.learn(index, graph)
        return Graph(*(self.xp.ascontiguousarray(part[:, :k]) for part in graph))

    def learn(self, index: DescentIndex, graph: Graph) -> None:
        """Let later searches walk these lists."""
        if not self._walks(index):
            return
        backend = self.plain

        def find_lists(points: Array) -> Graph:
            exact = backend.build_index(points, "tiles", index.metric)
            return self._find_lists(index, exact, points, LINKS, LINKS)[0]

        # Without a tree, positions are the rows' numbers.
        index.layers = build_layers(backend, index.points, index.metric, graph, find_lists)

    def query(self, index: DescentIndex, points: Array, k: int) -> Graph:
        if index.layers is None:
            return self.plain.query(index.exact, points, k)
        found = index.layers.search(self.plain, points, k, "new rows")
        if len(short := self.xp.flatnonzero(found.indices[:, -1] < 0)):
            exact = self.plain.query(index.exact, points.take(short, axis=0), k)
            found.distances[short], found.indices[short] = exact
        return found

    def nearest_outside(
        self, index: DescentIndex, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """Walks among the rows that are allowed. The longest links, which shape clusters, are made exact."""
        backend, xp, n_exact = self.plain, self.xp, math.isqrt(len(keys))
        if (layers := index.layers) is None or len(positions) <= n_exact:
            return backend.nearest_outside(index.exact, keys, positions, skip_from, skip_to)
        # If any row is allowed, one of these two is.
        extremes = backend.asarray(np.array([[int(keys.argmin()), int(keys.argmax())]], np.int32))

        def sift(which: Array, rows: Array) -> Array:
            key = keys.take(rows)
            is_allowed = (key < skip_from.take(which)[:, None]) | (key > skip_to.take(which)[:, None])
            return xp.where(is_allowed, rows, -1)

        def hints(which: Array) -> Array:
            sure = extremes + xp.zeros((len(which), 1), np.int32)
            return xp.concatenate([layers.near(backend, positions.take(which)), sure], axis=1)

        queries = index.points.take(positions, axis=0)
        distance, found = (part[:, 0] for part in layers.search(backend, queries, 1, "parents", sift, hints))
        longest = xp.sort(xp.argsort(-distance, kind="stable")[:n_exact])
        distance[longest], found[longest] = backend.nearest_outside(
            index.exact, keys, positions[longest], skip_from[longest], skip_to[longest]
        )
        return distance, found

    def _walks(self, index: DescentIndex) -> bool:
        """A tree needs no help."""
        is_slow = index.exact.route != "kdtree" and len(index.order) > limits_for(self.plain).walk_above
        return is_slow and index.min_recall < 1

    def _find_lists(
        self, index: DescentIndex, exact: Index, points: Array, n_listed: int, k: int
    ) -> tuple[Graph, float]:
        """By input row, and the recall of their first k. An exact search takes over where it is quicker."""
        backend, random = self.plain, np.random.RandomState(index.seed)
        width, affordable = max(30, 2 * n_listed + 8), limits_for(backend).descend_above
        for _ in range(1 + _WIDENINGS if index.min_recall < 1 else 0):
            if len(points) <= max(affordable, 8 * width):
                break
            backend.require_memory(
                len(points) * width * 24, "Ask for fewer neighbours or a lower min_recall."
            )
            listed = propose_neighbors(backend, points, index.metric, width, index.seed)
            lists = relist(backend, exact, points, listed, n_listed)
            recall = sample_recall(backend, exact, points, Graph(*(part[:, :k] for part in lists)), random)
            if recall.assured >= index.min_recall:
                return lists, recall.mean
            width, affordable = 2 * width, _COST_OF_WIDENING * affordable
        return backend.neighbors(exact, n_listed, input_order=True), 1.0


def _exact(argument: Any) -> Any:
    return argument.exact if isinstance(argument, DescentIndex) else argument
