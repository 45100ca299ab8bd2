"""The k nearest rows whose key lies outside a range that each query names."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from .. import metrics
from ..machine import LANES
from ..panels import LEAF
from ..tiles import Packet
from ..vectors import (
    Vector,
    bits,
    broadcast,
    full_like,
    load,
    lowest_bit,
    maximum,
    minimum,
    peek,
    poke,
    precedes,
    prefetch,
    store,
    where,
)


class Nearest(NamedTuple):
    """Keeps a sorted list per lane. Of equally near rows the lowest key wins; a slot left empty is -1."""

    keys: Array  # per row, as wide as the coordinates
    key_boxes: Array  # lowest and highest key per node
    skip_from: Array  # per query: the keys to leave out, both ends included
    skip_to: Array
    names: Array  # what to write for each key, from -1 on
    targets: Array  # per query: its row in the results
    distances: Array  # results, (queries, k)
    indices: Array
    best: Array  # state, (OPEN_PACKETS, k, LANES)
    best_keys: Array
    beyond: float = np.inf  # a row counts only if its reduced distance is less

    def begin(self, packet: Packet) -> None:
        k = self.best.shape[1]
        for rank in range(packet.slot * k, (packet.slot + 1) * k):
            store(self.best, rank * LANES, full_like(self.best, self.beyond))
            store(self.best_keys, rank * LANES, full_like(self.best_keys, -1))
        for query in range(packet.first, min(packet.first + LANES, len(self.targets))):
            # Results may be scattered far apart: fetch their cache lines during the search.
            row = peek(self.targets, query) * k
            prefetch(self.distances, row)
            prefetch(self.distances, row + k - 1)
            prefetch(self.indices, row)
            prefetch(self.indices, row + k - 1)

    def reach(self, packet: Packet) -> Vector:
        return load(self.best, ((packet.slot + 1) * self.best.shape[1] - 1) * LANES)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        last = ((packet.slot + 1) * self.best.shape[1] - 1) * LANES
        lowest, highest = broadcast(self.key_boxes, 2 * node), broadcast(self.key_boxes, 2 * node + 1)
        allowed = (lowest < load(self.skip_from, packet.first)) | (highest > load(self.skip_to, packet.first))
        return bool(bits(allowed & precedes(gap, lowest, load(self.best, last), load(self.best_keys, last))))

    def priority(self, node: int) -> int:
        return int(peek(self.key_boxes, 2 * node))

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        k = self.best.shape[1]
        first = packet.slot * k * LANES
        last = first + (k - 1) * LANES
        skip_from, skip_to = load(self.skip_from, packet.first), load(self.skip_to, packet.first)
        worst = load(self.best, last)
        candidates = 0
        for row in range(LEAF):
            candidates |= int(bits(load(tile, row * LANES) <= worst) != 0) << row
        while candidates:
            row = lowest_bit(candidates)
            candidates &= candidates - 1
            key = broadcast(self.keys, leaf * LEAF + row)
            distance = where(
                (key < skip_from) | (key > skip_to), load(tile, row * LANES), full_like(tile, np.inf)
            )
            # Each slot takes the new row or its upper neighbour, or stays; slots do not wait for each other.
            incoming, incoming_key = distance, key
            for rank in range(k):
                offset = first + rank * LANES
                held, held_key = load(self.best, offset), load(self.best_keys, offset)
                displaced = precedes(distance, key, held, held_key)
                store(self.best, offset, minimum(incoming, held))
                store(self.best_keys, offset, where(displaced, incoming_key, held_key))
                incoming, incoming_key = maximum(distance, held), where(displaced, held_key, key)

    def finish(self, packet: Packet) -> None:
        k = self.best.shape[1]
        first = packet.slot * k * LANES
        for rank in range(k):
            offset = first + rank * LANES
            store(self.best, offset, metrics.distance(packet.measure, load(self.best, offset)))
        for lane in range(min(LANES, len(self.targets) - packet.first)):
            row = peek(self.targets, packet.first + lane) * k
            for rank in range(k):
                offset = first + rank * LANES + lane
                poke(self.distances, row + rank, peek(self.best, offset))
                poke(self.indices, row + rank, peek(self.names, peek(self.best_keys, offset) + 1))
