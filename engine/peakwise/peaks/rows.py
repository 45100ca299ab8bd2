"""What the stages of a variant work on."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph, Index

from ..distances.spaces import Space
from ..neighbors.descent import DescentIndex
from ..neighbors.distinct import DistinctRows, fold_duplicates
from ..neighbors.relisting import fitting_lists
from ..neighbors.routes import Search, build_index, recall_of, require_graph_memory, searching
from ..neighbors.supplied import adopt_graph, read_graph


class Folded(NamedTuple):
    """Distinct rows with weights: all that a pass over pairs needs."""

    backend: Backend
    space: Space
    rows: DistinctRows
    points: Array  # in input order
    search: Search

    def counts(self) -> Array:
        """The weights of `points`, on the host. Parts of rows make no pairs, so the least is 1 or more."""
        weights = np.empty(len(self.rows))
        weights[self.backend.to_host(self.rows.index.order)] = self.backend.to_host(self.rows.weights)
        return weights / min(weights.min(), 1)


class Rows:
    """Every input row, copies included, in an order that suits searching.

    A row's place in that order is its *position*. Stages take and give one value per position, and name rows
    by position. Ties go to the earlier input row, which `order` gives.
    """

    def __init__(
        self, backend: Backend, space: Space, points: Array, search: Search, graph: Any = None
    ) -> None:
        self.index = build_index(backend, points, space.metric, search)
        self.backend, self.xp = searching(backend, self.index), backend.xp
        self.space, self.metric, self.search = space, space.metric, search
        self.order = self.index.order  # the input row at each position
        self.position = backend.positions(self.order, len(points))  # of each input row
        self.lists: Graph | None = None  # the longest so far
        self.route: str = self.index.route
        self.recall = 1.0
        self.plain, self._input = backend, points  # the backend for any index but `index`
        self._graph = graph

    def __len__(self) -> int:
        return len(self.order)

    def neighbors(self, k: int) -> Graph:
        """Each row's k nearest others, or all of them. The lists are shared: never write to them."""
        k = min(int(k), len(self) - 1)
        if self.lists is None or self.lists.indices.shape[1] < k:
            self.lists = self._find_lists(k)
        return Graph(*(self.xp.ascontiguousarray(part[:, :k]) for part in self.lists))

    def per_input_row(self, values: Array) -> Array:
        return self.backend.gather(values, self.position)

    @cached_property
    def points(self) -> Array:
        """The coordinates at each position, in the form that `metric` measures."""
        return self._input.take(self.order, axis=0)

    @cached_property
    def exact_index(self) -> Index:
        """With the same positions as `index`, but never approximate, so that any kernel can walk it."""
        if self.index.route in ("kdtree", "tiles"):
            return self.index
        return self.plain.build_index(self.points, "tiles", self.metric)

    @cached_property
    def n_distinct(self) -> int:
        first = self.plain.first_occurrences(self._input)
        return int((first == self.xp.arange(len(self), dtype=np.int32)).sum())

    @cached_property
    def folded(self) -> Folded:
        """The rows with their copies as weights, on an exact index. Copies cost a pass over pairs nothing."""
        if self.n_distinct == len(self) and self.exact_index is self.index:
            return Folded(self.plain, self.space, self.unfolded, self._input, self.search)
        distinct, points = fold_duplicates(self.plain, self._input, None, self.metric)
        return Folded(self.plain, self.space, distinct, points, self.search)

    @cached_property
    def unfolded(self) -> DistinctRows:
        """For the stages that `DensityPeaks` shares: every row counts as distinct."""
        return DistinctRows(self.index, self.xp.ones(len(self)), False, self.order, self.position, None)

    def fold(self, values: Array) -> Array:
        """Per position of `folded`, the value of the first copy."""
        return values.take(self.position.take(self.folded.rows.source))

    def unfold(self, values: Array) -> Array:
        """Give every copy its value from `folded`."""
        return values.take(self.folded.rows.position.take(self.order))

    @cached_property
    def smallest_distance(self) -> float:
        """The smallest positive distance between rows: the floor wherever a distance divides."""
        distances = (self.neighbors(1) if self.lists is None else self.lists).distances
        if smallest := float(distances[:, 0].min()):
            return smallest
        nearest = self.xp.where(distances > 0, distances, np.inf).min(axis=1)
        # A list of nothing but copies hides its nearest row, which matters only if that has such a list too.
        if len(crowded := self.xp.flatnonzero(nearest == np.inf)):
            crowds = fold_duplicates(self.plain, self.points.take(crowded, axis=0), None, self.metric)[0]
            between = (
                self.plain.neighbors(crowds.index, 1).distances[:, 0] if len(crowds) > 1 else nearest[:0]
            )
            nearest = self.xp.concatenate([nearest[nearest < np.inf], between])
        return smallest_positive(nearest) if len(nearest) else 1.0

    def _find_lists(self, k: int) -> Graph:
        require_graph_memory(self.backend, self._input, k)
        if self._graph is not None and (adopted := self._adopt(k)):
            self.route, (lists, self.recall) = "supplied", adopted
        else:
            lists = self.backend.neighbors(self.index, k)
            self.route, self.recall = self.index.route, recall_of(self.backend, self.index, lists)
        return lists

    def _adopt(self, k: int) -> tuple[Graph, float] | None:
        """The caller's lists and their recall, if they are long enough."""
        graph, recall = self._graph, getattr(self._graph, "recall_", 0)  # which only `knn_graph` sets
        if (
            recall >= self.search.min_recall
            and len(graph.indices) == len(self)
            and k <= graph.indices.shape[1]
            and not isinstance(self.index, DescentIndex)  # which must learn from the lists
            and (lists := fitting_lists(self.backend, self.index, self._input, graph, k))
        ):
            return lists, recall
        if k > (supplied := read_graph(graph, len(self))).length:
            return None
        return adopt_graph(self.backend, self.unfolded, self._input, supplied, k, self.search)


def smallest_positive(distances: Array) -> float:
    if smallest := float(distances.min()):
        return smallest
    positive = distances[distances > 0]
    return float(positive.min()) if len(positive) else 1.0
