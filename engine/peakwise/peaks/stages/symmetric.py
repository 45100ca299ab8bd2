"""The graph that joins two rows when either lists the other."""

import numpy as np

from peakwise_kernels import Array, Graph
from peakwise_kernels.cpu.edges import Adjacency, extend_lists

from ...memory import require_host_memory
from ..parents import NO_PARENT
from ..rows import Rows
from .listing import EVERY_ENTRY, lowest_per_group, sum_over_lists

_BYTES_PER_EDGE = 60  # for the reverse of an entry, and the passes over those


class SymmetricGraph:
    """Stored as the lists, and the reverse of each entry that is not returned.

    Without `joins_copies`, edges of no length are left out.
    """

    def __init__(self, rows: Rows, k: int, *, joins_copies: bool = True) -> None:
        self.rows, self.lists = rows, rows.neighbors(k)
        self.k, self.beyond = self.lists.indices.shape[1], EVERY_ENTRY if joins_copies else 0.0
        is_one_way = ~rows.backend.lists.mutual(self.lists)
        # Among copies, that is nearly every entry.
        rows.backend.require_memory(_BYTES_PER_EDGE * int(is_one_way.sum()), "Ask for fewer neighbours.")
        entries = rows.xp.flatnonzero(is_one_way)
        entries = entries[self.lists.distances.take(entries) > self.beyond]
        self._sources, self._targets = self.lists.indices.take(entries), (entries // self.k).astype(np.int32)
        self._lengths = self.lists.distances.take(entries).astype(np.float64)

    def degrees(self) -> Array:
        """The number of each row's edges."""
        rows, distances = self.rows, self.lists.distances
        degrees = rows.backend.sum_per_label(self._sources, None, len(rows)) + self.k
        short = rows.xp.flatnonzero(distances[:, 0] <= self.beyond)
        degrees[short] -= (distances[short] <= self.beyond).sum(axis=1)
        return degrees

    def squared_lengths(self) -> Array:
        """The sum over each row's edges."""
        own = sum_over_lists(self.rows, self.k, lambda owners, distances, _: distances**2)
        return own + self.rows.backend.sum_per_label(self._sources, self._lengths**2, len(self.rows))

    def highest(self, values: Array) -> Array:
        """The highest float64 value among each row's neighbours, or -inf."""
        backend = self.rows.backend
        unlisted = backend.max_per_label(self._sources, values.take(self._targets), len(values))
        return self.rows.xp.maximum(backend.lists.highest_listed(self.lists, values, self.beyond), unlisted)

    def nearest_above(self, values: Array, floors: Array) -> tuple[Array, Array]:
        """Distance and position of the nearest neighbour with a value above the row's floor, or (inf, -1)."""
        rows, xp = self.rows, self.rows.xp
        slots = rows.backend.lists.first_above(self.lists, values, floors, self.beyond)
        entries, is_missing = xp.arange(len(rows)) * self.k + xp.maximum(slots, 0), slots < 0
        lengths = xp.where(is_missing, np.inf, self.lists.distances.take(entries).astype(np.float64))
        found = xp.where(is_missing, NO_PARENT, self.lists.indices.take(entries))
        # A row's own list is nearer than any other row that lists it.
        edges = xp.flatnonzero(is_missing.take(self._sources))
        edges = edges[values.take(self._targets.take(edges)) > floors.take(self._sources.take(edges))]
        sources, targets, spans = (part.take(edges) for part in (self._sources, self._targets, self._lengths))
        best = lowest_per_group(rows, sources, len(rows), spans, rows.order.take(targets))
        lengths[sources.take(best)], found[sources.take(best)] = spans.take(best), targets.take(best)
        return lengths, found

    def components(self, limits: Array) -> Array:
        """Join rows by the edges that are shorter than either end's limit, and give each set's earliest row.

        A row with a negative limit joins nothing and gets -1.
        """
        return self.rows.backend.lists.join_listed(self.lists, limits, self.rows.order, self.beyond)

    def adjacency(self) -> Adjacency:
        """On the host, for searches of paths. The graph must join copies."""
        to_host, distances = self.rows.backend.to_host, self.lists.distances
        size = distances.size + len(self._sources)
        require_host_memory(size * (5 + distances.itemsize), "Ask for fewer neighbours.")
        further = self._sources, self._targets, self._lengths.astype(distances.dtype)
        return extend_lists(Graph(*map(to_host, self.lists)), *map(to_host, further))
