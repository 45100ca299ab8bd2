"""Sums of weights around each query: within a radius, or under a Gaussian."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..elementary import exp_negative
from ..machine import LANES
from ..metrics import scaled_square
from ..panels import LEAF
from ..tiles import Packet, farthest_corner
from ..vectors import Vector, bits, broadcast, full_like, load, poke, store, where, widen


class WeightWithin(NamedTuple):
    weights: Array
    node_weights: Array
    boxes: Array
    limit: float  # the largest reduced distance that counts
    enough: float  # a query with this total looks no further
    totals: Array  # results, per query

    def begin(self, packet: Packet) -> None:
        store(self.totals, packet.first, full_like(self.totals, 0))

    def reach(self, packet: Packet) -> Vector:
        is_short = load(self.totals, packet.first) < full_like(self.totals, self.enough)
        return where(is_short, full_like(packet.queries, self.limit), full_like(packet.queries, -1))

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        limit = full_like(gap, self.limit)
        touched = (gap <= limit) & (load(self.totals, packet.first) < full_like(self.totals, self.enough))
        if not bits(touched):
            return False
        if bits(touched) & ~bits(farthest_corner(packet, self.boxes, node) <= limit):
            return True
        # Each lane holds all of the node or none of it.
        whole = where(touched, broadcast(self.node_weights, node), full_like(self.totals, 0))
        store(self.totals, packet.first, load(self.totals, packet.first) + whole)
        return False

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        limit = full_like(tile, self.limit)
        zero = total = full_like(self.totals, 0)
        for row in range(LEAF):
            weight = broadcast(self.weights, leaf * LEAF + row)
            total = total + where(load(tile, row * LANES) <= limit, weight, zero)
        store(self.totals, packet.first, load(self.totals, packet.first) + total)

    def finish(self, packet: Packet) -> None:
        pass


class GaussianSum(NamedTuple):
    """For the index's own rows. Rows too far beyond the nearest one to move the sum are passed over."""

    weights: Array
    scale: float  # 1 / radius
    margin: float  # in reduced distance
    totals: Array  # results, per query
    nearest: Array  # state, (OPEN_PACKETS, LANES)

    def begin(self, packet: Packet) -> None:
        store(self.totals, packet.first, full_like(self.totals, 0))
        store(self.nearest, packet.slot * LANES, full_like(self.nearest, np.inf))

    def reach(self, packet: Packet) -> Vector:
        return load(self.nearest, packet.slot * LANES) + full_like(self.nearest, self.margin)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        return bool(bits(gap < load(self.nearest, packet.slot * LANES) + full_like(gap, self.margin)))

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        if leaf == packet.first // LEAF:
            # Subtracting a row's own term afterwards would wipe out a small sum.
            for lane in range(LANES):
                poke(tile, (packet.first % LEAF + lane) * LANES + lane, np.inf)
        total = full_like(self.totals, 0)
        nearest = load(self.nearest, packet.slot * LANES)
        for row in range(LEAF):
            reduced = load(tile, row * LANES)
            nearest = where(reduced < nearest, reduced, nearest)
            term = exp_negative(scaled_square(packet.measure, reduced, self.scale))
            total = total + widen(term) * broadcast(self.weights, leaf * LEAF + row)
        store(self.nearest, packet.slot * LANES, nearest)
        store(self.totals, packet.first, load(self.totals, packet.first) + total)

    def finish(self, packet: Packet) -> None:
        pass
