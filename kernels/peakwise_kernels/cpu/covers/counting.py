"""Counts the rows around each query, within a limit of its own."""

from typing import NamedTuple

from ...backend import Array
from ..machine import LANES, LEAF
from ..tiles import Packet, farthest_corner
from ..vectors import Vector, bits, full_like, load, store, where


class CoverCount(NamedTuple):
    boxes: Array
    n_rows: int
    limits: Array  # per query
    counts: Array  # results, which start at 0

    def begin(self, packet: Packet) -> None:
        pass

    def reach(self, packet: Packet) -> Vector:
        return load(self.limits, packet.first)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        limits = load(self.limits, packet.first)
        touched = gap <= limits
        if not bits(touched):
            return False
        if bits(touched) & ~bits(farthest_corner(packet, self.boxes, node) <= limits):
            return True
        first_leaf, span = len(self.boxes) // 2, LEAF
        while node < first_leaf:
            node, span = 2 * node, 2 * span
        size = full_like(self.counts, min(span, self.n_rows - (node - first_leaf) * LEAF))
        counts = load(self.counts, packet.first)
        store(self.counts, packet.first, counts + where(touched, size, full_like(size, 0)))
        return False

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        limits, counts = load(self.limits, packet.first), load(self.counts, packet.first)
        one, zero = full_like(counts, 1), full_like(counts, 0)
        for row in range(LEAF):
            counts = counts + where(load(tile, row * LANES) <= limits, one, zero)
        store(self.counts, packet.first, counts)

    def finish(self, packet: Packet) -> None:
        pass
