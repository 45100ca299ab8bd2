"""Gaussian sums for many radii at the price of one.

A row's squared distances go into narrow bins, each of which sums the weights and their first moment. Within a
bin every Gaussian is nearly a straight line, so the bins give the sum for any radius.
"""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...fields import POTENTIAL_REACH
from ..machine import LANES
from ..metrics import scaled_square
from ..panels import LEAF
from ..tiles import Packet
from ..vectors import Vector, bits, broadcast, full_like, load, peek, poke, store, to_float32, where, widen

# A bin is the float32 numbers that share their exponent and the first five bits after it.
_BIN_SHIFT = 18


class Bins(NamedTuple):
    """Of (distance / largest radius)² + `lowest`, which spares the bins near 0 that no radius needs."""

    lowest: float
    highest: float  # where the last bin starts, which adds nothing
    first: int  # the number of the lowest bin
    lines: Array  # (bins, radii, 2): each Gaussian's intercept and slope


def make_bins(radii: Array) -> Bins:
    rates = (radii[-1] / radii) ** 2
    first, last = np.array([1 / rates[0], POTENTIAL_REACH + 1], np.float32).view(np.int32) >> _BIN_SHIFT
    edges = (np.arange(first, last + 2, dtype=np.int32) << _BIN_SHIFT).view(np.float32).astype(np.float64)
    starts, stops = edges[:-1, None], edges[1:, None]
    middles = (starts + stops) / 2
    left, middle, right = (np.exp((edges[0] - x) * rates) for x in (starts, middles, stops))
    slopes = (right - left) / (stops - starts)
    lines = np.stack([(left + 4 * middle + right) / 6 - slopes * middles, slopes], axis=2)
    lines[-1] = 0
    return Bins(edges[0], edges[-2], int(first), lines)


class Potentials(NamedTuple):
    weights: Array
    scale: float  # 1 / the largest radius
    limit: float  # the largest reduced distance that counts
    bins: Bins
    totals: Array  # results, (radii, queries)
    moments: Array  # state, (OPEN_PACKETS, bins, 2, LANES)
    squares: Array  # float32 scratch, a tile in size
    square_bits: Array  # the same memory as int32
    weighted: Array  # float64 scratch, a tile in size

    def begin(self, packet: Packet) -> None:
        size = len(self.bins.lines) * 2 * LANES
        for offset in range(packet.slot * size, (packet.slot + 1) * size, LANES):
            store(self.moments, offset, full_like(self.moments, 0))

    def reach(self, packet: Packet) -> Vector:
        return full_like(packet.queries, self.limit)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        return bool(bits(gap <= full_like(gap, self.limit)))

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        lowest, highest = (
            full_like(self.squares, self.bins.lowest),
            full_like(self.squares, self.bins.highest),
        )
        for row in range(LEAF):
            square = to_float32(scaled_square(packet.measure, load(tile, row * LANES), self.scale)) + lowest
            square = where(square < highest, square, highest)
            store(self.squares, row * LANES, square)
            store(self.weighted, row * LANES, widen(square) * broadcast(self.weights, leaf * LEAF + row))
        base = (packet.slot * len(self.bins.lines) - self.bins.first) * 2 * LANES
        for row in range(LEAF):
            weight = peek(self.weights, leaf * LEAF + row)
            for lane in range(LANES):
                at = base + (peek(self.square_bits, row * LANES + lane) >> _BIN_SHIFT) * 2 * LANES + lane
                moment = peek(self.weighted, row * LANES + lane)
                poke(self.moments, at, peek(self.moments, at) + weight)
                poke(self.moments, at + LANES, peek(self.moments, at + LANES) + moment)

    def finish(self, packet: Packet) -> None:
        n_bins, n_radii, zero = len(self.bins.lines), len(self.totals), full_like(self.totals, 0)
        for number in range(n_bins):
            at = (packet.slot * n_bins + number) * 2 * LANES
            weight, moment = load(self.moments, at), load(self.moments, at + LANES)
            if bits(weight > zero):
                for radius in range(n_radii):
                    line, target = (
                        (number * n_radii + radius) * 2,
                        radius * self.totals.shape[1] + packet.first,
                    )
                    term = weight * broadcast(self.bins.lines, line) + moment * broadcast(
                        self.bins.lines, line + 1
                    )
                    store(self.totals, target, load(self.totals, target) + term)
