"""`Nearest` for lists of middling length, which take most of a tree's time.

Rows that may be near enough are set aside, and the lists hold only their *codes*: the leading bits of the
distance as a float32, above the row's place among those set aside. That is a fifth of the work. Where the
leading bits tie, or the places run out, the rows are entered exactly after all.
"""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from .. import tiles
from ..elementary import bits_as_floats, floats_as_bits
from ..jit import inlined
from ..machine import LANES, LEAF
from ..tiles import Packet
from ..vectors import (
    Vector,
    bits,
    broadcast,
    full_like,
    load,
    lowest_bit,
    maximum,
    minimum,
    narrow_like,
    peek,
    poke,
    store,
    to_float32,
    widen,
)
from .nearest import (
    Nearest,
    allowed_distance,
    enter_by_lists,
    insert,
    priority_in_lists,
    reach_of_lists,
    rows_within,
)

_SHORTEST_LIST = 5
_INFINITY, _LAST_KEY = 0x7F800000, 2**31 - 1
_EXACT = -1


def count_places(n_columns: int) -> int:
    """A power of two. More would leave fewer bits to the distance."""
    return 256 if n_columns <= 2 else 512 if n_columns <= 4 else 1024


class CodedNearest(NamedTuple):
    """For one packet at a time. Until rows are entered exactly, `lists` holds only a bound, as its last."""

    lists: Nearest
    aside: Array  # state, (places, LANES)
    aside_keys: Array  # (places,)
    codes: Array  # (k + 1, LANES), int32: one more shows a tie at the end
    count: Array  # one number: of the rows set aside, or _EXACT

    def begin(self, packet: Packet) -> None:
        tiles.begin(self.lists, packet)
        is_coded = len(self.codes) > _SHORTEST_LIST and self.lists.beyond == np.inf
        poke(self.count, 0, 0 if is_coded else _EXACT)
        for rank in range(len(self.codes)):
            store(self.codes, rank * LANES, full_like(self.codes, _INFINITY))

    reach, enter, priority = reach_of_lists, enter_by_lists, priority_in_lists  # type: ignore[misc]

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        if peek(self.count, 0) == _EXACT:
            tiles.fold(self.lists, packet, leaf, tile)
            return
        rows = rows_within(tile, tiles.reach(self.lists, packet))
        if not rows:
            return
        while rows:
            first = _set_aside(self, packet, leaf, lowest_bit(rows), tile)
            rows &= rows - 1
            second = (
                _set_aside(self, packet, leaf, lowest_bit(rows), tile)
                if rows
                else full_like(first, _INFINITY)
            )
            rows &= rows - 1
            _insert_two(self.codes, minimum(first, second), maximum(first, second))
        last, places = (len(self.codes) - 2) * LANES, full_like(self.codes, len(self.aside))
        code = load(self.codes, last)
        bound = minimum((code | places - full_like(code, 1)) + full_like(code, 1), full_like(code, _INFINITY))
        store(self.lists.best, last, narrow_like(widen(bits_as_floats(bound)), self.lists.best))
        store(self.lists.best_keys, last, full_like(self.lists.best_keys, _LAST_KEY))
        # Among many copies of one row, only their keys can end the search.
        if peek(self.count, 0) + LEAF > len(self.aside) or bits(code < places):
            _enter_exactly(self)

    def finish(self, packet: Packet) -> None:
        if peek(self.count, 0) != _EXACT and _has_ties(self):
            _enter_exactly(self)
        if peek(self.count, 0) != _EXACT:
            for at in range((len(self.codes) - 1) * LANES):
                place = peek(self.codes, at) & len(self.aside) - 1
                poke(self.lists.best, at, peek(self.aside, place * LANES + (at & LANES - 1)))
                poke(self.lists.best_keys, at, peek(self.aside_keys, place))
        tiles.finish(self.lists, packet)


@inlined
def _set_aside(self: CodedNearest, packet: Packet, leaf: int, row: int, tile: Array) -> Vector:
    """Gives its code."""
    place, distance = peek(self.count, 0), allowed_distance(self.lists, packet, leaf, row, tile)
    store(self.aside, place * LANES, distance)
    poke(self.aside_keys, place, peek(self.lists.keys, leaf * LEAF + row))
    poke(self.count, 0, place + 1)
    leading = floats_as_bits(to_float32(distance)) & full_like(self.codes, -len(self.aside))
    return leading | full_like(leading, place)


@inlined
def _insert_two(codes: Array, lower: Vector, higher: Vector) -> None:
    """Each slot keeps its own code, or takes one of the two, or one of the two above it."""
    first, second = lower, higher
    pushed = full_like(codes, _LAST_KEY)
    for rank in range(len(codes)):
        held = load(codes, rank * LANES)
        store(codes, rank * LANES, minimum(minimum(held, first), pushed))
        first, second, pushed = maximum(held, lower), maximum(held, higher), second


@inlined
def _has_ties(self: CodedNearest) -> bool:
    places = full_like(self.codes, len(self.aside))
    closest = places
    for at in range(0, (len(self.codes) - 1) * LANES, LANES):
        closest = minimum(closest, load(self.codes, at) ^ load(self.codes, at + LANES))
    return bool(bits(closest < places))


@inlined
def _enter_exactly(self: CodedNearest) -> None:
    lists, last = self.lists, (len(self.codes) - 2) * LANES
    bound = load(lists.best, last)
    store(lists.best, last, full_like(lists.best, np.inf))
    store(lists.best_keys, last, full_like(lists.best_keys, -1))
    for place in range(peek(self.count, 0)):
        if bits(load(self.aside, place * LANES) <= bound):
            insert(lists, 0, load(self.aside, place * LANES), broadcast(self.aside_keys, place))
    poke(self.count, 0, _EXACT)
