"""Merges the closest two clusters, again and again. This holds under every rule, and for any input.

Each cluster waits in a heap with its nearest *older* one. When that has merged since, the distance is still a
lower bound, and the search is repeated only if it comes to the top. A new cluster is the youngest, so nothing
waits for it: one that swallows rows one by one does not send them all searching each time.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ...backend import Array
from ...linkage import NO_LINK, Links
from ..jit import inlined, kernel, method
from ..merging.heap import Heap, make_heap, set_score

GONE = 2**62  # the birth of a cluster that is no more
_STEPS_PER_CALL = 1 << 25  # of simple work, between looks at Ctrl-C


class Store(Protocol):
    """A named tuple of arrays with these methods, which are compiled into the sweep."""

    def nearest(self, births: Array, cluster: int) -> tuple[float, int]:
        """The nearest cluster with an earlier birth, or (inf, NO_LINK)."""

    def join(self, births: Array, kept: int, gone: int) -> None:
        """`kept` is the lower number. Both have their new births already."""


nearest, join = method("nearest"), method("join")


class _Queue(NamedTuple):
    heap: Heap
    births: Array
    partners: Array
    partner_births: Array
    pairs: Array  # results
    heights: Array


class Sweep:
    """Starts from each cluster's nearest other, or a lower bound. At first, higher numbers are older."""

    def __init__(self, links: Links, report: Callable[[int], None]) -> None:
        count, self.report, self.n_merges = len(links.targets), report, 0
        self.births = np.arange(count - 1, -1, -1)
        self.pairs, self.heights = np.empty((count - 1, 2), np.int32), np.empty(count - 1)
        partners, heap = links.targets.astype(np.int32), make_heap(count)
        # A sorted list is a heap.
        heap.items[:] = np.argsort(links.lengths, kind="stable")
        heap.scores[:], heap.places[heap.items] = links.lengths[heap.items], np.arange(count)
        self._queue = _Queue(heap, self.births, partners, self.births[partners], self.pairs, self.heights)

    @property
    def n_clusters(self) -> int:
        return len(self.births) - self.n_merges

    @contextlib.contextmanager
    def in_squares(self) -> Iterator[None]:
        """For a whole sweep through a store of squared distances."""
        self._queue.heap.scores[:] **= 2
        yield
        self.heights **= 0.5

    def run(self, store: Store, n_clusters: int, search_cost: int) -> None:
        """Go on until so many clusters are left. A search takes about `search_cost` simple steps."""
        stop, n_searches = len(self.births) - n_clusters, 1 + _STEPS_PER_CALL // search_cost
        while self.n_merges < stop:
            self.n_merges = _merge(store, self._queue, self.n_merges, stop, n_searches)
            self.report(self.n_merges)


@inlined
def is_better(value: float, other: int, best: float, found: int, cluster: int) -> bool:
    return value < best or (value == best and other ^ cluster < found ^ cluster)


@kernel
def _merge(store: Store, queue: _Queue, step: int, stop: int, n_searches: int) -> int:
    heap, births = queue.heap, queue.births
    for _ in range(n_searches):
        cluster = np.int64(heap.items[0])
        partner = np.int64(queue.partners[cluster])
        if partner != NO_LINK and births[partner] == queue.partner_births[cluster]:
            cluster, gone = min(cluster, partner), max(cluster, partner)
            queue.pairs[step, 0], queue.pairs[step, 1], queue.heights[step] = cluster, gone, heap.scores[0]
            births[cluster], births[gone] = len(births) + step, GONE
            join(store, births, cluster, gone)
            set_score(heap, int(gone), np.inf)
            step += 1
        distance, partner = nearest(store, births, cluster)
        queue.partners[cluster], queue.partner_births[cluster] = partner, births[partner]
        set_score(heap, int(cluster), distance)
        if step == stop:
            break
    return step
