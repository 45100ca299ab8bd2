"""The graph that joins two rows when either lists the other."""

import numpy as np

from peakwise_kernels import Array
from peakwise_kernels.cpu.edges import Adjacency

from ..validation import require_host_memory
from .listing import EVERY_ENTRY, lowest_per_group, sum_over_lists
from .parents import NO_PARENT
from .rows import Rows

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
        to_host, n_rows = self.rows.backend.to_host, len(self.rows)
        sources, size = to_host(self._sources), self.lists.indices.size + len(self._sources)
        require_host_memory(size * (5 + self.lists.distances.itemsize), "Ask for fewer neighbours.")
        order = np.argsort(sources, kind="stable")
        # A row's list comes first, and then the rows that only list it.
        places = np.arange(len(order)) + (sources.take(order).astype(np.int64) + 1) * self.k
        starts = np.append(0, np.cumsum(np.bincount(sources, minlength=n_rows) + self.k))
        is_listed = np.ones(size, bool)
        is_listed[places] = False

        def joined(listed: Array, unlisted: Array, spare: float) -> Array:
            values = np.empty(size + 1, listed.dtype)
            values[:-1][is_listed], values[places] = to_host(listed).ravel(), to_host(unlisted).take(order)
            values[-1] = spare
            return values

        lengths = joined(self.lists.distances, self._lengths, np.inf)
        return Adjacency(starts, joined(self.lists.indices, self._targets, 0), lengths)
