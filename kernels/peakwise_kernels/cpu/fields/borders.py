"""The lower labels around each query, and the highest value that each has there."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...fields import NO_LABEL
from ..jit import inlined
from ..machine import LANES
from ..panels import LEAF
from ..tiles import Packet, farthest_corner
from ..vectors import (
    Mask,
    Vector,
    bits,
    broadcast,
    full_like,
    load,
    lowest_bit,
    maximum,
    minimum,
    peek,
    store,
    where,
)


class HighestPerLabel(NamedTuple):
    labels: Array
    label_boxes: Array
    values: Array
    value_boxes: Array
    boxes: Array
    limits: Array  # per label: the largest reduced distance that counts
    own_labels: Array  # per query
    own_limits: Array
    after: Array
    found: Array  # results, (width, queries): labels in ascending order
    highest: Array

    def begin(self, packet: Packet) -> None:
        pass

    def reach(self, packet: Packet) -> Vector:
        return load(self.own_limits, packet.first)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        lowest, highest = peek(self.label_boxes, 2 * node), peek(self.label_boxes, 2 * node + 1)
        wanted, limit = _wants(self, packet, lowest, highest), load(self.own_limits, packet.first)
        if lowest != highest:
            return bool(bits(wanted & (gap <= limit)))
        limit = minimum(limit, broadcast(self.limits, lowest))
        touched = wanted & (gap <= limit)
        if not bits(touched):
            return False
        if bits(touched) & ~bits(farthest_corner(packet, self.boxes, node) <= limit):
            return True
        _record(self, packet, lowest, touched, broadcast(self.value_boxes, 2 * node + 1))
        return False

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        own_limit, nothing = load(self.own_limits, packet.first), full_like(self.values, -np.inf)
        own, candidates = load(self.own_labels, packet.first), 0
        for row in range(LEAF):
            is_lower = broadcast(self.labels, leaf * LEAF + row) < own
            candidates |= int(bits(is_lower & (load(tile, row * LANES) <= own_limit)) != 0) << row
        while candidates:
            # Neighbouring rows mostly share a label, and are then recorded as one.
            label, best = peek(self.labels, leaf * LEAF + lowest_bit(candidates)), nothing
            limit = minimum(own_limit, broadcast(self.limits, label))
            while candidates and peek(self.labels, leaf * LEAF + lowest_bit(candidates)) == label:
                row = lowest_bit(candidates)
                candidates &= candidates - 1
                value = broadcast(self.values, leaf * LEAF + row)
                best = maximum(where(load(tile, row * LANES) <= limit, value, nothing), best)
            counts = (best > nothing) & _wants(self, packet, label, label)
            if bits(counts):
                _record(self, packet, label, counts, best)

    def finish(self, packet: Packet) -> None:
        pass


@inlined
def _wants(reducer: HighestPerLabel, packet: Packet, lowest: int, highest: int) -> Mask:
    """The lanes that have room for some label from `lowest` to `highest`."""
    last = load(reducer.found, (len(reducer.found) - 1) * reducer.found.shape[1] + packet.first)
    low, high = full_like(last, lowest), full_like(last, highest)
    own, after = load(reducer.own_labels, packet.first), load(reducer.after, packet.first)
    return (low < own) & (low <= last) & (high > after)


@inlined
def _record(reducer: HighestPerLabel, packet: Packet, label: int, counts: Mask, value: Vector) -> None:
    none = full_like(reducer.found, NO_LABEL)
    incoming = where(counts, full_like(none, label), none)
    for slot in range(len(reducer.found)):
        at = slot * reducer.found.shape[1] + packet.first
        held, held_value = load(reducer.found, at), load(reducer.highest, at)
        is_same, displaces = incoming == held, incoming < held
        store(reducer.found, at, minimum(incoming, held))
        store(
            reducer.highest,
            at,
            where(is_same, maximum(value, held_value), where(displaces, value, held_value)),
        )
        incoming, value = where(is_same, none, maximum(incoming, held)), where(displaces, held_value, value)
        if not bits(incoming < none):
            return
