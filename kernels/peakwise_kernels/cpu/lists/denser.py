"""The reducer that finds the cheapest denser row. Its cost is its distance times two weights' sum."""

from typing import NamedTuple

from ...backend import Array
from .. import metrics
from ..machine import LANES, LEAF
from ..tiles import Packet
from ..vectors import Vector, bits, broadcast, full_like, load, peek, precedes, store, where


class CheapestDenser(NamedTuple):
    """The queries are the rows themselves."""

    ranks: Array  # per row, as wide as the coordinates
    rank_boxes: Array
    weights: Array
    weight_boxes: Array
    own_ranks: Array  # 0 in spare lanes, which so find nothing
    factor: float  # with the next, bounds a distance's reduced one
    squares: bool
    costs: Array  # results, which start infinite
    found: Array  # ranks, which start at -1

    def begin(self, packet: Packet) -> None:
        pass

    def reach(self, packet: Packet) -> Vector:
        lightest = load(self.weights, packet.first) + broadcast(self.weight_boxes, 2)
        farthest = load(self.costs, packet.first) / lightest * full_like(lightest, self.factor)
        has_denser = full_like(self.ranks, 0) < load(self.own_ranks, packet.first)
        return where(has_denser, farthest * farthest if self.squares else farthest, full_like(lightest, -1))

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        rank = broadcast(self.rank_boxes, 2 * node)
        weight = load(self.weights, packet.first) + broadcast(self.weight_boxes, 2 * node)
        cost = metrics.distance(packet.measure, gap) * weight
        may_win = precedes(cost, rank, load(self.costs, packet.first), load(self.found, packet.first))
        return bool(bits(may_win & (rank < load(self.own_ranks, packet.first))))

    def priority(self, node: int) -> int:
        return int(peek(self.rank_boxes, 2 * node))

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        own_rank, own_weight = load(self.own_ranks, packet.first), load(self.weights, packet.first)
        best, found = load(self.costs, packet.first), load(self.found, packet.first)
        for row in range(LEAF):
            rank, weight = (
                broadcast(self.ranks, leaf * LEAF + row),
                broadcast(self.weights, leaf * LEAF + row),
            )
            cost = metrics.distance(packet.measure, load(tile, row * LANES)) * (own_weight + weight)
            wins = (rank < own_rank) & precedes(cost, rank, best, found)
            best, found = where(wins, cost, best), where(wins, rank, found)
        store(self.costs, packet.first, best)
        store(self.found, packet.first, found)

    def finish(self, packet: Packet) -> None:
        pass
