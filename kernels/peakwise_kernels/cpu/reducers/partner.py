"""The cheapest row that carries another label. Its cost is its reduced distance over two spreads' sum."""

from typing import NamedTuple

from ...backend import Array
from ...linkage import ROUNDING_MARGIN
from .. import metrics
from ..jit import inlined
from ..machine import LANES, LEAF
from ..tiles import Packet
from ..vectors import Vector, bits, broadcast, full_like, load, lowest_bit, precedes, store, where


class Partner(NamedTuple):
    """Of equal costs, the row whose key has the least exclusive-or with the query's salt wins."""

    labels: Array
    label_boxes: Array
    keys: Array
    spreads: Array
    spread_boxes: Array
    spread_step: int  # 0 where one spread stands for all
    own_labels: Array  # per query, as are the rest
    own_spreads: Array
    salts: Array
    costs: Array  # from the highest that counts to the results; negative in spare lanes
    ties: Array
    found: Array

    def begin(self, packet: Packet) -> None:
        pass

    def reach(self, packet: Packet) -> Vector:
        return _node_reach(self, packet, 1)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        own = load(self.own_labels, packet.first)
        lowest, highest = broadcast(self.label_boxes, 2 * node), broadcast(self.label_boxes, 2 * node + 1)
        return bool(bits(((lowest < own) | (highest > own)) & (gap <= _node_reach(self, packet, node))))

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        own, reach = load(self.own_labels, packet.first), _node_reach(self, packet, 1)
        candidates = 0
        for row in range(LEAF):
            label = broadcast(self.labels, leaf * LEAF + row)
            is_open = (load(tile, row * LANES) <= reach) & ((label < own) | (label > own))
            candidates |= int(bits(is_open) != 0) << row
        if not candidates:
            return
        own_spread, salt = load(self.own_spreads, packet.first), load(self.salts, packet.first)
        best, best_tie = load(self.costs, packet.first), load(self.ties, packet.first)
        found = load(self.found, packet.first)
        while candidates:
            row = lowest_bit(candidates)
            candidates &= candidates - 1
            position, reduced = leaf * LEAF + row, load(tile, row * LANES)
            label, tie = broadcast(self.labels, position), broadcast(self.keys, position) ^ salt
            cost = reduced / (own_spread + broadcast(self.spreads, position * self.spread_step))
            wins = (reduced <= reach) & ((label < own) | (label > own)) & precedes(cost, tie, best, best_tie)
            best, best_tie = where(wins, cost, best), where(wins, tie, best_tie)
            found = where(wins, full_like(found, position), found)
        store(self.costs, packet.first, best)
        store(self.ties, packet.first, best_tie)
        store(self.found, packet.first, found)

    def finish(self, packet: Packet) -> None:
        store(self.costs, packet.first, metrics.distance(packet.measure, load(self.costs, packet.first)))


@inlined
def _node_reach(reducer: Partner, packet: Packet, node: int) -> Vector:
    widest = broadcast(reducer.spread_boxes, (2 * node + 1) * reducer.spread_step)
    spread = (load(reducer.own_spreads, packet.first) + widest) * full_like(widest, ROUNDING_MARGIN)
    return load(reducer.costs, packet.first) * spread
