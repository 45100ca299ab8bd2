"""The tile loop: reduced distances from one vector of queries to one leaf, folded into a reducer.

A *packet* is `LANES` consecutive queries, one to a lane. A *tile* holds the packet's reduced distances
to each row of a leaf. `scan_leaves` visits every leaf; `walk_tree` only those that the reducer wants.
"""

from typing import NamedTuple, Protocol

from ..backend import Array
from .jit import inlined, kernel, method
from .machine import LANES
from .metrics import Measure, add_column
from .panels import LEAF
from .vectors import (
    Vector,
    bits,
    broadcast,
    count_bits,
    full_like,
    load,
    lowest_bit,
    maximum,
    peek,
    poke,
    store,
)

# A scan keeps this many packets open, so that a run of leaves is read from memory once for all.
OPEN_PACKETS = 32
_VALUES_PER_RUN = 1 << 15
STACK_DEPTH = 32


class Packet(NamedTuple):
    measure: Measure
    queries: Array  # panels
    n_columns: int
    first: int  # position of the query in lane 0
    slot: int  # which of the reducer's OPEN_PACKETS states it uses


class Reducer(Protocol):
    """A named tuple of arrays with these methods, which are compiled into the loop."""

    def begin(self, packet: Packet) -> None:
        """Reset the packet's state."""

    def reach(self, packet: Packet) -> Vector:
        """The reduced distance beyond which no row can change the state; negative if none can."""

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        """Whether to look inside a node that is `gap` (reduced) away."""

    def priority(self, node: int) -> int:
        """Of two equally near nodes, the lower goes first."""

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        """Take in one tile."""

    def finish(self, packet: Packet) -> None:
        """Write the packet's results."""


begin, reach, enter = method("begin"), method("reach"), method("enter")
priority, fold, finish = method("priority"), method("fold"), method("finish")


@inlined
def _load_queries(packet: Packet, column: int) -> Vector:
    panel = (packet.first & -LEAF) * packet.n_columns
    return load(packet.queries, panel + column * LEAF + (packet.first & (LEAF - 1)))


@inlined
def _box_extremes(packet: Packet, boxes: Array, node: int, column: int) -> tuple[Vector, Vector]:
    """The least and the greatest difference, in one column, between the queries and a row in the box."""
    queries, offset = _load_queries(packet, column), 2 * node * packet.n_columns + column
    low, high = broadcast(boxes, offset), broadcast(boxes, offset + packet.n_columns)
    least = maximum(maximum(low - queries, queries - high), full_like(boxes, 0))
    return least, maximum(queries - low, high - queries)


@inlined
def fill_four(packet: Packet, panels: Array, leaf: int, rows: tuple[int, int, int, int], tile: Array) -> None:
    """Four sums at once hide the latency of each addition."""
    measure = packet.measure
    a = b = c = d = full_like(tile, 0)
    for column in range(packet.n_columns):
        queries, offset = _load_queries(packet, column), (leaf * packet.n_columns + column) * LEAF
        to_a, to_b = (
            queries - broadcast(panels, offset + rows[0]),
            queries - broadcast(panels, offset + rows[1]),
        )
        to_c, to_d = (
            queries - broadcast(panels, offset + rows[2]),
            queries - broadcast(panels, offset + rows[3]),
        )
        a, b = add_column(measure, a, column, to_a, to_a), add_column(measure, b, column, to_b, to_b)
        c, d = add_column(measure, c, column, to_c, to_c), add_column(measure, d, column, to_d, to_d)
    store(tile, rows[0] * LANES, a)
    store(tile, rows[1] * LANES, b)
    store(tile, rows[2] * LANES, c)
    store(tile, rows[3] * LANES, d)


@inlined
def fill_tile(packet: Packet, panels: Array, leaf: int, tile: Array) -> None:
    for row in range(0, LEAF, 4):
        fill_four(packet, panels, leaf, (row, row + 1, row + 2, row + 3), tile)


@inlined
def _gap(packet: Packet, boxes: Array, node: int) -> Vector:
    total = full_like(boxes, 0)
    for column in range(packet.n_columns):
        least, greatest = _box_extremes(packet, boxes, node, column)
        total = add_column(packet.measure, total, column, least, greatest)
    return total


@inlined
def farthest_corner(packet: Packet, boxes: Array, node: int) -> Vector:
    total = full_like(boxes, 0)
    for column in range(packet.n_columns):
        least, greatest = _box_extremes(packet, boxes, node, column)
        total = add_column(packet.measure, total, column, greatest, least)
    return total


@kernel
def scan_leaves(
    reducer: Reducer,
    measure: Measure,
    queries: Array,
    panels: Array,
    tile: Array,
    start: int,
    stop: int,
) -> None:
    """Fold every leaf into the queries from `start` to `stop`, which are at most OPEN_PACKETS packets."""
    n_packets = (stop - start + LANES - 1) // LANES
    run = max(1, _VALUES_PER_RUN // (panels.shape[1] * LEAF))
    for slot in range(n_packets):
        begin(reducer, Packet(measure, queries, panels.shape[1], start + slot * LANES, slot))
    for first_leaf in range(0, len(panels), run):
        for slot in range(n_packets):
            packet = Packet(measure, queries, panels.shape[1], start + slot * LANES, slot)
            for leaf in range(first_leaf, min(first_leaf + run, len(panels))):
                fill_tile(packet, panels, leaf, tile)
                fold(reducer, packet, leaf, tile)
    for slot in range(n_packets):
        finish(reducer, Packet(measure, queries, panels.shape[1], start + slot * LANES, slot))


@kernel
def walk_tree(
    reducer: Reducer,
    measure: Measure,
    queries: Array,
    panels: Array,
    tile: Array,
    boxes: Array,
    nodes: Array,
    gaps: Array,
    own_rows: bool,
    looks_back: bool,
    start: int,
    stop: int,
) -> None:
    """Search depth first for each packet, the nearer child first. `nodes` and `gaps` are the stack.

    The tree's `own_rows` start at their leaf and climb, which saves the descent. A walk that `looks_back`
    passes over the leaves after its own.
    """
    first_leaf = len(boxes) // 2
    for first in range(start, stop, LANES):
        packet = Packet(measure, queries, panels.shape[1], first, 0)
        begin(reducer, packet)
        searched = first_leaf + first // LEAF if own_rows else 1
        poke(nodes, 0, searched)
        store(gaps, 0, full_like(gaps, 0))
        depth = 1
        while depth or searched > 1:
            if depth:
                depth -= 1
                node, gap = peek(nodes, depth), load(gaps, depth * LANES)
            elif looks_back and not searched & 1:
                searched >>= lowest_bit(searched)
                continue
            elif count_bits(bits(reach(reducer, packet) < full_like(gaps, 0))) == LANES:
                break
            else:
                node, gap = searched ^ 1, _gap(packet, boxes, searched ^ 1)
                searched >>= 1
            if not enter(reducer, packet, node, gap):
                continue
            if node >= first_leaf:
                if node - first_leaf < len(panels):
                    fill_tile(packet, panels, node - first_leaf, tile)
                    fold(reducer, packet, node - first_leaf, tile)
                continue
            left, right = _gap(packet, boxes, 2 * node), _gap(packet, boxes, 2 * node + 1)
            votes = count_bits(bits(right < left)) - count_bits(bits(left < right))
            if votes == 0:
                votes = priority(reducer, 2 * node) - priority(reducer, 2 * node + 1)
            # Which child goes where is unpredictable, so it is arithmetic and not a branch.
            right_first = int(votes > 0)
            limit = reach(reducer, packet)
            push_left, push_right = int(bits(left <= limit) != 0), int(bits(right <= limit) != 0)
            left_at = depth + (push_right & (1 - right_first) | 1 - push_left)
            right_at = 2 * depth + 1 - left_at
            poke(nodes, left_at, 2 * node)
            store(gaps, left_at * LANES, left)
            poke(nodes, right_at, 2 * node + 1)
            store(gaps, right_at * LANES, right)
            depth += push_left + push_right
        finish(reducer, packet)
