"""`Nearest` for long lists, where entering rows one by one would take time in the square of their length.

Rows wait until there are enough to sort and merge in together. Both steps are Batcher's bitonic networks,
whose comparisons do not depend on the values, so all lanes take them at once.
"""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from .. import tiles
from ..jit import inlined
from ..machine import LANES, LEAF
from ..tiles import Packet
from ..vectors import (
    bits,
    broadcast,
    full_like,
    load,
    maximum,
    minimum,
    peek,
    poke,
    precedes,
    store,
    where,
)
from .nearest import Nearest, allowed_distance, enter_by_lists, priority_in_lists, reach_of_lists

SHORTEST_LIST = 33


def waiting_room(k: int) -> int:
    """A power of two, and at most k."""
    return 1 << (k // 2).bit_length()


class ManyNearest(NamedTuple):
    lists: Nearest
    waiting: Array  # state, (slots, waiting_room(k), LANES)
    waiting_keys: Array
    counts: Array  # per slot

    def begin(self, packet: Packet) -> None:
        tiles.begin(self.lists, packet)
        poke(self.counts, packet.slot, 0)

    reach, enter, priority = reach_of_lists, enter_by_lists, priority_in_lists  # type: ignore[misc]

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        lists, room, count = self.lists, self.waiting.shape[1], peek(self.counts, packet.slot)
        worst = tiles.reach(lists, packet)
        for row in range(LEAF):
            at = (packet.slot * room + count) * LANES
            store(self.waiting, at, allowed_distance(lists, packet, leaf, row, tile))
            store(self.waiting_keys, at, broadcast(lists.keys, leaf * LEAF + row))
            count += bits(load(tile, row * LANES) <= worst) != 0
            if count == room:
                _merge(self, packet.slot)
                count = 0
        poke(self.counts, packet.slot, count)

    def finish(self, packet: Packet) -> None:
        room = self.waiting.shape[1]
        if peek(self.counts, packet.slot):
            for place in range(packet.slot * room + peek(self.counts, packet.slot), (packet.slot + 1) * room):
                store(self.waiting, place * LANES, full_like(self.waiting, np.inf))
                store(self.waiting_keys, place * LANES, full_like(self.waiting_keys, 0))
            _merge(self, packet.slot)
        tiles.finish(self.lists, packet)


@inlined
def _order(values: Array, keys: Array, first: int, second: int) -> None:
    a, b = load(values, first * LANES), load(values, second * LANES)
    a_key, b_key = load(keys, first * LANES), load(keys, second * LANES)
    # Swapping by exclusive or keeps LLVM from making masked stores of it.
    change = where(precedes(b, b_key, a, a_key), a_key ^ b_key, full_like(a_key, 0))
    store(values, first * LANES, minimum(a, b))
    store(values, second * LANES, maximum(a, b))
    store(keys, first * LANES, a_key ^ change)
    store(keys, second * LANES, b_key ^ change)


@inlined
def _halve(values: Array, keys: Array, start: int, size: int, stride: int) -> None:
    """Sort runs of twice `stride` that rise and then fall. Only the first run may be short."""
    last = start + size - 1
    while stride:
        place = 0
        while place + stride < size:
            _order(values, keys, last - place - stride, last - place)
            place = (place + 1 + stride) & ~stride
        stride >>= 1


@inlined
def _merge(self: ManyNearest, slot: int) -> None:
    waiting, waiting_keys, best, best_keys = (
        self.waiting,
        self.waiting_keys,
        self.lists.best,
        self.lists.best_keys,
    )
    room, k = waiting.shape[1], best.shape[1]
    start, half = slot * room, 1
    while half < room:
        place = 0
        while place < room:
            _order(waiting, waiting_keys, start + place, start + (place ^ 2 * half - 1))
            place = (place + 1 + half) & ~half
        _halve(waiting, waiting_keys, start, room, half // 2)
        half *= 2
    # Against the waiting rows in reverse, the list keeps the nearest k, which rise and then fall.
    for place in range(room):
        at, source = ((slot + 1) * k - 1 - place) * LANES, (start + place) * LANES
        held, held_key, new, new_key = (
            load(best, at),
            load(best_keys, at),
            load(waiting, source),
            load(waiting_keys, source),
        )
        store(best, at, minimum(held, new))
        store(best_keys, at, where(precedes(new, new_key, held, held_key), new_key, held_key))
    while 2 * half < k:
        half *= 2
    _halve(best, best_keys, slot * k, k, half)
