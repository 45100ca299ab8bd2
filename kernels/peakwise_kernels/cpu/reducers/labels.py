"""Mean distances from each row to its own cluster and to the nearest other."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..machine import LANES
from ..metrics import distance
from ..panels import LEAF
from ..tiles import Packet
from ..vectors import broadcast, full_like, load, minimum, peek, store, where, widen


class ClusterDistances(NamedTuple):
    """For `scan_leaves` over rows sorted by label, so that one running sum serves any number of clusters."""

    labels: Array  # per row, and -1 for at least one row more
    inverse_sizes: Array  # per label
    own: Array  # results, per query: the mean over its cluster, itself included
    other: Array
    running: Array  # state, (OPEN_PACKETS, LANES): the sum over the cluster that is being read

    def begin(self, packet: Packet) -> None:
        store(self.running, packet.slot * LANES, full_like(self.running, 0))
        store(self.other, packet.first, full_like(self.other, np.inf))

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        running = load(self.running, packet.slot * LANES)
        partial = full_like(tile, 0)
        for row in range(LEAF):
            partial = partial + distance(packet.measure, load(tile, row * LANES))
            label = peek(self.labels, leaf * LEAF + row)
            if label != peek(self.labels, leaf * LEAF + row + 1):
                mean = (running + widen(partial)) * broadcast(self.inverse_sizes, label)
                is_own = load(self.labels, packet.first) == full_like(self.labels, label)
                store(self.own, packet.first, where(is_own, mean, load(self.own, packet.first)))
                foreign = where(is_own, full_like(mean, np.inf), mean)
                store(self.other, packet.first, minimum(foreign, load(self.other, packet.first)))
                running, partial = full_like(running, 0), full_like(tile, 0)
        store(self.running, packet.slot * LANES, running + widen(partial))

    def finish(self, packet: Packet) -> None:
        pass
