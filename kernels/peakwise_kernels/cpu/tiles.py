"""The tile loop: squared distances from one vector of queries to one leaf, folded into a reducer.

A *packet* is `LANES` consecutive queries, one to a lane. A *tile* holds the packet's squared distances
to each row of a leaf. `scan_leaves` visits every leaf; `walk_tree` only those that the reducer wants.
"""

from typing import Any, NamedTuple, Protocol

from numba.extending import overload

from ..backend import Array
from .jit import INLINED, inlined, kernel
from .machine import LANES
from .panels import LEAF
from .vectors import Vector, bits, broadcast, count_bits, full_like, load, maximum, peek, poke, store

# A scan keeps this many packets open, so that a run of leaves is read from memory once for all.
OPEN_PACKETS = 32
_VALUES_PER_RUN = 1 << 15
STACK_DEPTH = 32


class Packet(NamedTuple):
    queries: Array  # panels
    n_columns: int
    first: int  # position of the query in lane 0
    slot: int  # which of the reducer's OPEN_PACKETS states it uses


class Reducer(Protocol):
    """A named tuple of arrays with these methods, which are compiled into the loop."""

    def begin(self, packet: Packet) -> None:
        """Reset the packet's state."""

    def reach(self, packet: Packet) -> Vector:
        """The squared distance beyond which no row can change the state."""

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        """Whether to look inside a node that is `gap` (squared) away."""

    def priority(self, node: int) -> int:
        """Of two equally near nodes, the lower goes first."""

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        """Take in one tile."""

    def finish(self, packet: Packet) -> None:
        """Write the packet's results."""


def _method(name: str) -> Any:
    """numba knows no methods on named tuples: look one up by the tuple's class while compiling."""

    def call(*arguments: Any) -> Any:
        raise TypeError(f"{name} can only be called from a kernel.")

    def find(*argument_types: Any) -> Any:
        return getattr(argument_types[0].instance_class, name)

    overload(call, jit_options=INLINED, strict=False)(find)
    return call


_begin, _reach, _enter = _method("begin"), _method("reach"), _method("enter")
_priority, _fold, _finish = _method("priority"), _method("fold"), _method("finish")


@inlined
def _load_queries(packet: Packet, column: int) -> Vector:
    panel = (packet.first & -LEAF) * packet.n_columns
    return load(packet.queries, panel + column * LEAF + (packet.first & (LEAF - 1)))


@inlined
def _load_box(packet: Packet, boxes: Array, node: int, column: int) -> tuple[Vector, Vector]:
    offset = 2 * node * packet.n_columns + column
    return broadcast(boxes, offset), broadcast(boxes, offset + packet.n_columns)


@inlined
def _add_column(total: Vector, difference: Vector) -> Vector:
    """Rows and boxes round through the same steps, so a box never seems farther than a row in it."""
    return total + difference * difference


@inlined
def _fill_tile(packet: Packet, panels: Array, leaf: int, tile: Array) -> None:
    for quarter in range(LEAF // 4):
        # Four sums at once hide the latency of each addition.
        a = b = c = d = full_like(tile, 0)
        for column in range(packet.n_columns):
            queries = _load_queries(packet, column)
            offset = (leaf * packet.n_columns + column) * LEAF + 4 * quarter
            a = _add_column(a, queries - broadcast(panels, offset))
            b = _add_column(b, queries - broadcast(panels, offset + 1))
            c = _add_column(c, queries - broadcast(panels, offset + 2))
            d = _add_column(d, queries - broadcast(panels, offset + 3))
        store(tile, 4 * quarter * LANES, a)
        store(tile, (4 * quarter + 1) * LANES, b)
        store(tile, (4 * quarter + 2) * LANES, c)
        store(tile, (4 * quarter + 3) * LANES, d)


@inlined
def _gap(packet: Packet, boxes: Array, node: int) -> Vector:
    zero = total = full_like(boxes, 0)
    for column in range(packet.n_columns):
        queries = _load_queries(packet, column)
        low, high = _load_box(packet, boxes, node, column)
        total = _add_column(total, maximum(maximum(low - queries, queries - high), zero))
    return total


@inlined
def farthest_corner(packet: Packet, boxes: Array, node: int) -> Vector:
    total = full_like(boxes, 0)
    for column in range(packet.n_columns):
        queries = _load_queries(packet, column)
        low, high = _load_box(packet, boxes, node, column)
        total = _add_column(total, maximum(queries - low, high - queries))
    return total


@kernel
def scan_leaves(reducer: Reducer, queries: Array, panels: Array, tile: Array, start: int, stop: int) -> None:
    """Fold every leaf into the queries from `start` to `stop`, which are at most OPEN_PACKETS packets."""
    n_packets = (stop - start + LANES - 1) // LANES
    run = max(1, _VALUES_PER_RUN // (panels.shape[1] * LEAF))
    for slot in range(n_packets):
        _begin(reducer, Packet(queries, panels.shape[1], start + slot * LANES, slot))
    for first_leaf in range(0, len(panels), run):
        for slot in range(n_packets):
            packet = Packet(queries, panels.shape[1], start + slot * LANES, slot)
            for leaf in range(first_leaf, min(first_leaf + run, len(panels))):
                _fill_tile(packet, panels, leaf, tile)
                _fold(reducer, packet, leaf, tile)
    for slot in range(n_packets):
        _finish(reducer, Packet(queries, panels.shape[1], start + slot * LANES, slot))


@kernel
def walk_tree(
    reducer: Reducer,
    queries: Array,
    panels: Array,
    tile: Array,
    boxes: Array,
    nodes: Array,
    gaps: Array,
    own_rows: bool,
    start: int,
    stop: int,
) -> None:
    """Search depth first for each packet, the nearer child first. `nodes` and `gaps` are the stack.

    The tree's `own_rows` start at their leaf and climb, which saves the descent.
    """
    first_leaf = len(boxes) // 2
    for first in range(start, stop, LANES):
        packet = Packet(queries, panels.shape[1], first, 0)
        _begin(reducer, packet)
        searched = first_leaf + first // LEAF if own_rows else 1
        poke(nodes, 0, searched)
        store(gaps, 0, full_like(gaps, 0))
        depth = 1
        while depth or searched > 1:
            if depth:
                depth -= 1
                node, gap = peek(nodes, depth), load(gaps, depth * LANES)
            else:
                node, gap = searched ^ 1, _gap(packet, boxes, searched ^ 1)
                searched >>= 1
            if not _enter(reducer, packet, node, gap):
                continue
            if node >= first_leaf:
                if node - first_leaf < len(panels):
                    _fill_tile(packet, panels, node - first_leaf, tile)
                    _fold(reducer, packet, node - first_leaf, tile)
                continue
            left, right = _gap(packet, boxes, 2 * node), _gap(packet, boxes, 2 * node + 1)
            votes = count_bits(bits(right < left)) - count_bits(bits(left < right))
            if votes == 0:
                votes = _priority(reducer, 2 * node) - _priority(reducer, 2 * node + 1)
            # Which child goes where is unpredictable, so it is arithmetic and not a branch.
            right_first = int(votes > 0)
            reach = _reach(reducer, packet)
            push_left, push_right = int(bits(left <= reach) != 0), int(bits(right <= reach) != 0)
            left_at = depth + (push_right & (1 - right_first) | 1 - push_left)
            right_at = 2 * depth + 1 - left_at
            poke(nodes, left_at, 2 * node)
            store(gaps, left_at * LANES, left)
            poke(nodes, right_at, 2 * node + 1)
            store(gaps, right_at * LANES, right)
            depth += push_left + push_right
        _finish(reducer, packet)
