"""The k nearest rows whose key lies outside a range that each query names."""

from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from .. import metrics, tiles
from ..jit import inlined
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
    names: Array  # what to write for each key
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
        rows = rows_within(tile, tiles.reach(self, packet))
        while rows:
            row = lowest_bit(rows)
            rows &= rows - 1
            key = broadcast(self.keys, leaf * LEAF + row)
            insert(self, packet.slot, allowed_distance(self, packet, leaf, row, tile), key)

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
                key = peek(self.best_keys, offset)
                poke(self.indices, row + rank, peek(self.names, key) if key >= 0 else -1)


# Methods for a reducer that fills these `lists` in a way of its own.


def reach_of_lists(self: Any, packet: Packet) -> Vector:
    return tiles.reach(self.lists, packet)


def enter_by_lists(self: Any, packet: Packet, node: int, gap: Vector) -> Any:
    return tiles.enter(self.lists, packet, node, gap)


def priority_in_lists(self: Any, node: int) -> Any:
    return tiles.priority(self.lists, node)


@inlined
def rows_within(tile: Array, reach: Vector) -> int:
    """A bit for each row that is near enough to any query."""
    rows = 0
    for row in range(LEAF):
        rows |= int(bits(load(tile, row * LANES) <= reach) != 0) << row
    return rows


@inlined
def allowed_distance(lists: Nearest, packet: Packet, leaf: int, row: int, tile: Array) -> Vector:
    """Infinite for the queries that skip this row."""
    key = broadcast(lists.keys, leaf * LEAF + row)
    is_allowed = (key < load(lists.skip_from, packet.first)) | (key > load(lists.skip_to, packet.first))
    return where(is_allowed, load(tile, row * LANES), full_like(tile, np.inf))


@inlined
def insert(lists: Nearest, slot: int, distance: Vector, key: Vector) -> None:
    """Each rank takes the new row or its upper neighbour, or stays; ranks do not wait for each other."""
    k, incoming, incoming_key = lists.best.shape[1], distance, key
    for rank in range(k):
        offset = (slot * k + rank) * LANES
        held, held_key = load(lists.best, offset), load(lists.best_keys, offset)
        displaced = precedes(distance, key, held, held_key)
        store(lists.best, offset, minimum(incoming, held))
        store(lists.best_keys, offset, where(displaced, incoming_key, held_key))
        incoming, incoming_key = maximum(distance, held), where(displaced, held_key, key)
