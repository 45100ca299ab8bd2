"""`Linking` on a GPU."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ...backend import Array, Graph, Index
from ...linkage import NO_LINK, ROUNDING_MARGIN, Condensed, Links, Rule, condense, reduced_bounds
from ...metric import Metric
from .. import kdtree
from ..points import LEAF, select
from ..searches import CudaIndex

if TYPE_CHECKING:
    from ..backend import CudaBackend

_CELLS_PER_LAUNCH = 1 << 24  # for each multiprocessor; few enough for Ctrl-C


class CudaLinking:
    def __init__(self, backend: "CudaBackend") -> None:
        self.backend, self.launch, self.xp = backend, backend.launch, backend.xp

    def nearest_foreign(self, index: Index, labels: Array, positions: Array, bounds: Array) -> Links:
        limits = reduced_bounds(self.xp, index.metric, bounds)
        found = self._partners(cast(CudaIndex, index), labels, None, positions, limits)
        return Links(self.xp.where(found.targets == NO_LINK, bounds, found.lengths), found.targets)

    def cheapest_partners(self, index: Index, numbers: Array, spreads: Array, positions: Array) -> Links:
        index = cast(CudaIndex, index)
        limits = self.xp.full(len(positions), np.inf, index.points.panels.dtype)
        return self._partners(index, numbers, spreads, positions, limits)

    def renew_links(self, graph: Graph, labels: Array, links: Links) -> None:
        self.backend._pass_over("renew_links", graph, self._whole(labels), *links)

    def shortest_links(self, order: Array, labels: Array, n_labels: int, links: Links) -> Array:
        xp, shortest = self.xp, self.xp.full(n_labels, NO_LINK, np.int32)

        def least(rows: Array, values: Array) -> Array:
            own, values = labels.take(rows), -values.astype(np.float64)
            return rows[values == self.backend.max_per_label(own, values, n_labels).take(own)]

        rows = xp.flatnonzero(links.targets != NO_LINK)
        rows = least(rows, links.lengths.take(rows))
        for end in (xp.minimum, xp.maximum):
            rows = least(rows, end(order.take(rows), order.take(links.targets.take(rows))))
        shortest[labels.take(rows)] = rows.astype(np.int32)
        return shortest

    def condensed_distances(self, X: Array, metric: Metric) -> Array:
        quiet = type(self.backend)(self.launch, None)

        def band(top: int, bottom: int) -> Array:
            self.backend.report("distances", top, len(X))
            return quiet.distances(X[top:bottom], X[top:], metric)

        return condense(self.xp, len(X), X.dtype, band)

    def nearest_in_matrix(self, matrix: Condensed, asking: Array) -> Links:
        asking, dtype = self._whole(asking), matrix.values.dtype
        found = Links(self.xp.empty(len(asking), dtype), self.xp.empty(len(asking), np.int32))
        for batch in self._batches(len(asking), matrix):
            count = len(asking[batch])
            arguments = asking[batch], count, found.lengths[batch], found.targets[batch]
            self.launch("nearest_in_matrix", dtype, count * LEAF, _fields(matrix), *arguments)
            self.launch.gpu.synchronize()
        return found

    def merge_in_matrix(self, matrix: Condensed, mates: Array, rule: Rule) -> None:
        kept = self._whole(self.xp.flatnonzero(mates > self.xp.arange(len(mates))))
        for batch in self._batches(len(kept), matrix):
            count = len(kept[batch])
            arguments = _fields(matrix), self._whole(mates), kept[batch], count, int(rule)
            self.launch("merge_in_matrix", matrix.values.dtype, count * len(mates), *arguments)
            self.launch.gpu.synchronize()

    def _batches(self, count: int, matrix: Condensed) -> list[slice]:
        size = 1 + _CELLS_PER_LAUNCH * self.launch.gpu.n_multiprocessors // len(matrix.slots)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _whole(self, values: Array) -> Array:
        return self.xp.ascontiguousarray(values, np.int32)

    def _partners(
        self, index: CudaIndex, labels: Array, spreads: Array | None, positions: Array, limits: Array
    ) -> Links:
        xp, labelled = self.xp, self.backend._with_ranges(index, labels)
        spreading = (
            (index.order, None, None)
            if spreads is None
            else (labelled[0], spreads, kdtree.node_highs(xp, spreads, 0.0))
        )
        found = Links(limits, xp.empty(len(positions), np.int32))
        queries = select(xp, index.points, positions)
        fields = *labelled, *spreading, ROUNDING_MARGIN, self._whole(positions), *found
        self.backend.search(index, "Partner", fields, "links", queries)
        return found


def _fields(matrix: Condensed) -> tuple[Any, ...]:
    return *matrix, len(matrix.slots)
