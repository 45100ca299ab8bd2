"""`Linking` on the CPU."""

from typing import cast

import numpy as np

from ...backend import Array, Graph, Index
from ...linkage import NO_LINK, Condensed, Links, Rule, reduced_bounds
from ...metric import Metric
from .. import kdtree
from ..jit import kernel
from ..metrics import measure_for
from ..panels import LEAF, aligned, count_leaves, padded
from ..reducers.partner import Partner
from ..searches import CpuIndex, Searches
from ..vectors import peek, poke
from . import links as linked
from . import matrix as condensed

_NO_KEY = 2**31 - 1


class CpuLinking(Searches):
    def nearest_foreign(self, index: Index, labels: Array, positions: Array, bounds: Array) -> Links:
        limits = reduced_bounds(np, index.metric, bounds)
        found = self._partners(cast(CpuIndex, index), labels, None, positions, limits)
        return Links(np.where(found.targets == NO_LINK, bounds, found.lengths), found.targets)

    def cheapest_partners(self, index: Index, numbers: Array, spreads: Array, positions: Array) -> Links:
        limits = np.full(len(positions), np.finfo(spreads.dtype).max)
        return self._partners(cast(CpuIndex, index), numbers, spreads, positions, limits)

    def renew_links(self, graph: Graph, labels: Array, links: Links) -> None:
        self.pool.map(linked.renew, len(labels), *graph, labels, *links)

    def shortest_links(self, order: Array, labels: Array, n_labels: int, links: Links) -> Array:
        shortest, lengths = (
            np.full(n_labels, NO_LINK, np.int32),
            np.full(n_labels, np.inf, links.lengths.dtype),
        )
        linked.find_shortest(order, labels, *links, shortest, lengths)
        return shortest

    def condensed_distances(self, X: Array, metric: Metric) -> Array:
        return condensed.measure_pairs(X, measure_for(metric, X.dtype), self.pool)

    def nearest_in_matrix(self, matrix: Condensed, asking: Array) -> Links:
        return condensed.nearest(matrix, asking, self.pool)

    def merge_in_matrix(self, matrix: Condensed, mates: Array, rule: Rule) -> None:
        condensed.merge(matrix, mates, rule, self.pool)

    def _partners(
        self, index: CpuIndex, labels: Array, spreads: Array | None, positions: Array, limits: Array
    ) -> Links:
        dtype, key_type, n_queries = index.panels.dtype, f"i{index.panels.itemsize}", len(positions)
        queries = index.panels
        if n_queries < len(labels):
            queries = aligned((count_leaves(n_queries), *index.panels.shape[1:]), dtype)
            queries[-1] = np.inf
            self.pool.map(_gather, n_queries, index.panels, np.ascontiguousarray(positions, np.intp), queries)
        own_labels = padded(labels.take(positions), key_type)
        labels, label_boxes = self._with_boxes(labels, key_type, _NO_KEY)
        if spreads is None:
            keys, salts = padded(index.order, key_type), np.zeros_like(own_labels)
            own_spreads = np.full(len(salts), 0.5, dtype)
            spreading = own_spreads, own_spreads.reshape(-1, 2, 1), 0
        else:
            keys, salts = labels, own_labels
            own_spreads, column = padded(spreads.take(positions), dtype, 1), padded(spreads, dtype, 1)
            spreading = column, kdtree.node_boxes(column.reshape(-1, 1, LEAF), len(spreads), 1, self.pool), 1
        state = padded(limits, dtype, -1), np.full_like(salts, _NO_KEY), np.full_like(salts, NO_LINK)
        reducer = Partner(labels, label_boxes, keys, *spreading, own_labels, own_spreads, salts, *state)
        self._search(index, queries, n_queries, lambda n_slots: reducer, "links", sieved=True)
        return Links(reducer.costs[:n_queries], reducer.found[:n_queries].astype(np.int32, copy=False))


@kernel
def _gather(panels: Array, positions: Array, queries: Array, start: int, stop: int) -> None:
    n_columns = panels.shape[1]
    for query in range(start, stop):
        position = peek(positions, query)
        source = (position & -LEAF) * n_columns + (position & LEAF - 1)
        target = (query & -LEAF) * n_columns + (query & LEAF - 1)
        for column in range(n_columns):
            poke(queries, target + column * LEAF, peek(panels, source + column * LEAF))
