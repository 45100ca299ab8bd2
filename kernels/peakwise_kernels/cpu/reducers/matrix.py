"""Keeps every distance."""

from typing import NamedTuple

from ...backend import Array
from ..machine import LANES
from ..metrics import distance
from ..panels import LEAF
from ..tiles import Packet
from ..vectors import load, store


class Matrix(NamedTuple):
    """For scans only: a tree has nothing to prune. Having no state, it takes any number of packets."""

    distances: Array  # results, (rows, queries), both padded to whole leaves

    def begin(self, packet: Packet) -> None:
        pass

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        for row in range(LEAF):
            offset = (leaf * LEAF + row) * self.distances.shape[1] + packet.first
            store(self.distances, offset, distance(packet.measure, load(tile, row * LANES)))

    def finish(self, packet: Packet) -> None:
        pass
