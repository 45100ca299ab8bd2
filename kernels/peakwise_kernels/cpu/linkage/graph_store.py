"""The sweep in which only clusters that share an edge may merge.

Where both parts of a merged cluster have an edge to a third, the rule combines the two; a lone edge keeps its
length. Under a rule with centres, each edge is measured between the centres instead.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...linkage import NO_LINK, Links, Rule
from ..centers.blocks import squared_distance
from ..jit import inlined, kernel
from ..pool import Pool
from .rules import WARD, combine, join_centers, spread_of
from .sweep import Sweep, is_better


def sweep_graph(
    edges: Array, lengths: Array, centers: Array, rule: Rule, report: Callable[[int], None]
) -> Sweep:
    """The edges connect all rows, with no pair twice. `centers` is used up; it may have no columns."""
    count = len(centers)
    graph = _Graph(
        int(rule),
        centers,
        np.ones(count),
        lengths.astype(np.float64),
        edges.astype(np.int32).ravel(),
        np.full(count, NO_LINK, np.int64),
        np.empty(2 * len(edges), np.int64),
        np.full(count, NO_LINK, np.int64),
    )
    links = Links(np.full(count, np.inf), np.full(count, NO_LINK, np.int32))
    Pool(1).map(_enter_edges, edges.size, graph, *links)
    sweep = Sweep(links, report)
    sweep.run(graph, 1, 8 * count)
    return sweep


class _Graph(NamedTuple):
    rule: int
    centers: Array
    sizes: Array
    lengths: Array  # per edge
    ends: Array  # per half edge 2 e + side: its cluster, or NO_LINK once the edge is gone
    first_half: Array  # per cluster, and
    next_half: Array  # per half: linked lists of a cluster's edges
    edge_to: Array  # scratch, per cluster

    def nearest(self, births: Array, cluster: int) -> tuple[float, int]:
        """Also drops the edges that are gone from the cluster's list."""
        best, found = np.inf, NO_LINK
        half, self.first_half[cluster] = self.first_half[cluster], NO_LINK
        while half != NO_LINK:
            following, other, length = self.next_half[half], self.ends[half ^ 1], self.lengths[half >> 1]
            if other != NO_LINK:
                _attach(self, half, cluster)
                if births[other] < births[cluster] and is_better(length, other, best, found, cluster):
                    best, found = length, other
            half = following
        return best, found

    def join(self, births: Array, kept: int, gone: int) -> None:
        size, gone_size, ends = self.sizes[kept], self.sizes[gone], self.ends
        if self.rule >= WARD:
            join_centers(self.rule, self.centers, self.sizes, kept, gone)
        self.sizes[kept] += gone_size
        firsts, self.first_half[kept] = (self.first_half[kept], self.first_half[gone]), NO_LINK
        for half in firsts:
            while half != NO_LINK:
                following, other, edge = self.next_half[half], ends[half ^ 1], half >> 1
                # A mark is this merge's own if it holds the new birth.
                twin = self.edge_to[other] - births[kept] * len(self.lengths)
                if other in (kept, gone, NO_LINK):
                    ends[half] = ends[half ^ 1] = NO_LINK
                elif twin >= 0:
                    ends[half] = ends[half ^ 1] = NO_LINK
                    if self.rule < WARD:
                        both = self.lengths[twin], self.lengths[edge]
                        self.lengths[twin] = combine(self.rule, both[0], both[1], 0.0, size, gone_size, 0.0)
                else:
                    self.edge_to[other] = births[kept] * len(self.lengths) + edge
                    _attach(self, half, kept)
                    if self.rule >= WARD:
                        self.lengths[edge] = _between_centers(self, kept, other)
                half = following


@inlined
def _attach(graph: _Graph, half: int, cluster: int) -> None:
    graph.ends[half], graph.next_half[half] = cluster, graph.first_half[cluster]
    graph.first_half[cluster] = half


@inlined
def _between_centers(graph: _Graph, one: int, other: int) -> float:
    spread = spread_of(graph.rule, graph.sizes[one]) + spread_of(graph.rule, graph.sizes[other])
    return math.sqrt(squared_distance(graph.centers, one, graph.centers, other) / spread)


@kernel
def _enter_edges(graph: _Graph, lengths: Array, targets: Array, start: int, stop: int) -> None:
    for half in range(start, stop):
        row, other, length = graph.ends[half], graph.ends[half ^ 1], graph.lengths[half >> 1]
        _attach(graph, half, row)
        if is_better(length, other, lengths[row], targets[row], row):
            lengths[row], targets[row] = length, other
