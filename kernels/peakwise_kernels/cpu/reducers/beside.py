"""Two reducers in one scan of all tiles."""

from typing import NamedTuple

from ...backend import Array
from .. import tiles
from ..tiles import Packet, Reducer
from ..vectors import Vector


class Beside(NamedTuple):
    """The guest is shown what the host asks for, and costs no distances of its own."""

    host: Reducer
    guest: Reducer

    def begin(self, packet: Packet) -> None:
        tiles.begin(self.host, packet)
        tiles.begin(self.guest, packet)

    def reach(self, packet: Packet) -> Vector:
        return tiles.reach(self.host, packet)

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        tiles.fold(self.host, packet, leaf, tile)
        tiles.fold(self.guest, packet, leaf, tile)

    def finish(self, packet: Packet) -> None:
        tiles.finish(self.host, packet)
        tiles.finish(self.guest, packet)
