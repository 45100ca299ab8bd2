"""The highest value within a radius among rows that carry another label."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..machine import LANES
from ..panels import LEAF
from ..tiles import Packet
from ..vectors import Vector, bits, broadcast, full_like, load, maximum, store, where


class HighestForeign(NamedTuple):
    """For the index's own rows."""

    labels: Array
    label_boxes: Array
    values: Array
    value_boxes: Array
    limit: float  # the largest reduced distance that counts
    highest: Array  # results, per query

    def begin(self, packet: Packet) -> None:
        store(self.highest, packet.first, full_like(self.highest, -np.inf))

    def reach(self, packet: Packet) -> Vector:
        return full_like(packet.queries, self.limit)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        own = load(self.labels, packet.first)
        foreign = (broadcast(self.label_boxes, 2 * node) < own) | (
            broadcast(self.label_boxes, 2 * node + 1) > own
        )
        higher = broadcast(self.value_boxes, 2 * node + 1) > load(self.highest, packet.first)
        return bool(bits(foreign & higher & (gap <= full_like(gap, self.limit))))

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        own, highest = load(self.labels, packet.first), load(self.highest, packet.first)
        for row in range(LEAF):
            label, value = (
                broadcast(self.labels, leaf * LEAF + row),
                broadcast(self.values, leaf * LEAF + row),
            )
            counts = ((label < own) | (label > own)) & (
                load(tile, row * LANES) <= full_like(tile, self.limit)
            )
            highest = where(counts, maximum(value, highest), highest)
        store(self.highest, packet.first, highest)

    def finish(self, packet: Packet) -> None:
        pass
