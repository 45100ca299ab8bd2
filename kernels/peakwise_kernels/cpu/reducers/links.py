"""Merges the sets of rows that lie within a radius of each other.

A node is *joined* once all its members are known to be in one set. A query in that set passes over it,
and any other needs one link to it. Joined nodes stay joined, so threads share the marks with no lock.
"""

from typing import NamedTuple

from ...backend import Array
from ..atomics import peek_shared, poke_shared
from ..forest import find, unite
from ..jit import inlined, kernel
from ..machine import LANES, LEAF
from ..metrics import Measure
from ..tiles import Packet, farthest_corner, fill_tile
from ..vectors import (
    Vector,
    bits,
    broadcast,
    full_like,
    load,
    load_leaf,
    lowest,
    lowest_bit,
    peek,
    poke,
    store,
    where,
)

NO_MEMBER = 2**31 - 1


class Links(NamedTuple):
    """For the index's own rows, after `link_leaves`. A walk looks only at the leaves before its own."""

    forest: Array
    keys: Array
    first_members: Array  # per node
    is_joined: Array  # per node; also where it has no member
    boxes: Array
    limit: float  # the largest reduced distance that links
    # Where each pair is met from both sides, one set need not look: the row outside it finds the pair.
    idle: int  # a member of that set, or -1
    roots: Array  # state, (OPEN_PACKETS, LANES): a row of each query's set, its root when last seen; or -1

    def begin(self, packet: Packet) -> None:
        store(self.roots, packet.slot * LANES, load(self.forest, packet.first))

    def reach(self, packet: Packet) -> Vector:
        roots, limit = load(self.roots, packet.slot * LANES), full_like(packet.queries, self.limit)
        idle = full_like(roots, find(self.forest, self.idle) if self.idle >= 0 else -1)
        return where((roots < full_like(roots, 0)) | (roots == idle), full_like(limit, -1), limit)

    def enter(self, packet: Packet, node: int, gap: Vector) -> bool:
        roots, limit = load(self.roots, packet.slot * LANES), full_like(gap, self.limit)
        near, member = bits((gap <= limit) & (roots >= full_like(roots, 0))), peek(self.first_members, node)
        if not near or member >= packet.first & -LEAF:
            return False
        if not peek_shared(self.is_joined, node) and not _join_branch(self, node):
            return True
        root = find(self.forest, member)
        near &= ~bits(roots == full_like(roots, root))
        if not near:
            return False
        whole = near & bits(farthest_corner(packet, self.boxes, node) <= limit)
        return bool(_link_lanes(self, packet, whole, root) & near)

    def priority(self, node: int) -> int:
        return 0

    def fold(self, packet: Packet, leaf: int, tile: Array) -> None:
        limit, node = full_like(tile, self.limit), len(self.is_joined) // 2 + leaf
        roots = load(self.roots, packet.slot * LANES)
        zero = full_like(roots, 0)
        if peek_shared(self.is_joined, node):
            near = zero < zero
            for row in range(LEAF):
                is_member = broadcast(self.forest, leaf * LEAF + row) >= zero
                near = near | is_member & (load(tile, row * LANES) <= limit)
            if _member_lanes(near, roots):
                _link_lanes(self, packet, _member_lanes(near, roots), peek(self.first_members, node))
            return
        for row in range(LEAF):
            parent = broadcast(self.forest, leaf * LEAF + row)
            lanes = _member_lanes((load(tile, row * LANES) <= limit) & (parent >= zero), roots)
            if lanes & ~bits(parent == roots):
                _link_lanes(self, packet, lanes, leaf * LEAF + row)
                roots = load(self.roots, packet.slot * LANES)
        _join_leaf(self, leaf)

    def finish(self, packet: Packet) -> None:
        _join_leaf(self, packet.first // LEAF)


@inlined
def _member_lanes(near: Vector, roots: Vector) -> int:
    return int(bits(near & (roots >= full_like(roots, 0))))


@inlined
def _link_lanes(links: Links, packet: Packet, lanes: int, row: int) -> int:
    """Merge these lanes' sets with the row's. Returns the lanes that are not known to be in it."""
    state, root = packet.slot * LANES, find(links.forest, row)
    roots = load(links.roots, state)
    while True:
        inside = roots == full_like(roots, root)
        lanes &= ~bits(inside)
        if not lanes:
            return int(~bits(inside))
        other = peek(links.roots, state + lowest_bit(lanes))
        root = unite(links.forest, links.keys, root, other)
        roots = where(inside | (roots == full_like(roots, other)), full_like(roots, root), roots)
        store(links.roots, state, roots)


@inlined
def _join_branch(links: Links, node: int) -> bool:
    """Mark a node whose children are joined, and to each other."""
    if 2 * node >= len(links.is_joined):
        return False
    if not peek_shared(links.is_joined, 2 * node) & peek_shared(links.is_joined, 2 * node + 1):
        return False
    left, right = peek(links.first_members, 2 * node), peek(links.first_members, 2 * node + 1)
    if max(left, right) != NO_MEMBER and find(links.forest, left) != find(links.forest, right):
        return False
    poke_shared(links.is_joined, node, 1)
    return True


@inlined
def _join_leaf(links: Links, leaf: int) -> None:
    """Mark the leaf if it is joined by now, and each ancestor that this completes."""
    node = len(links.is_joined) // 2 + leaf
    if not peek_shared(links.is_joined, node):
        member = peek(links.first_members, node)
        root = find(links.forest, member)
        for row in range(member + 1, (leaf + 1) * LEAF):
            parent = peek(links.forest, row)
            if parent >= 0 and parent != root and find(links.forest, row) != root:
                return
        poke_shared(links.is_joined, node, 1)
    # Marking a node again would take its cache line from the other threads.
    while node > 1 and (peek_shared(links.is_joined, node >> 1) or _join_branch(links, node >> 1)):
        node >>= 1


@kernel
def link_leaves(
    links: Links, measure: Measure, panels: Array, tile: Array, masks: Array, start: int, stop: int
) -> None:
    """Turn `forest`, which comes as 0 for a member and -1 for any other, into the sets within each leaf.

    These are most of all merges, and as a leaf has one owner they are bit masks and need no atomics.
    `masks` is scratch for two leaves: each row's bit, then its neighbours' bits.
    """
    for row in range(LEAF):
        poke(masks, row, 1 << row)
    own_bits, limit = load_leaf(masks, 0), full_like(tile, links.limit)
    zero, first_leaf = full_like(own_bits, 0), len(links.is_joined) // 2
    for leaf in range(start, stop):
        parents, keys = load_leaf(links.forest, leaf * LEAF), load_leaf(links.keys, leaf * LEAF)
        waiting, n_sets = bits(parents == zero), 0
        if not waiting:
            continue
        poke(links.first_members, first_leaf + leaf, leaf * LEAF + lowest_bit(waiting))
        store(masks, LEAF, zero)
        for lane in range(0, LEAF, LANES):
            fill_tile(Packet(measure, panels, panels.shape[1], leaf * LEAF + lane, 0), panels, leaf, tile)
            for row in range(LEAF):
                poke(
                    masks,
                    LEAF + row,
                    peek(masks, LEAF + row) | bits(load(tile, row * LANES) <= limit) << lane,
                )
        neighbors = load_leaf(masks, LEAF)
        while waiting:
            group, grown = 0, waiting & -waiting
            while grown != group:
                group = grown
                grown |= bits(neighbors & full_like(zero, group) > zero) & waiting
            inside = own_bits & full_like(zero, group) > zero
            lowest_key = lowest(where(inside, keys, full_like(keys, NO_MEMBER)))
            root = leaf * LEAF + lowest_bit(bits(keys == full_like(keys, lowest_key)))
            parents = where(inside, full_like(parents, root), parents)
            waiting, n_sets = waiting & ~group, n_sets + 1
        store(links.forest, leaf * LEAF, parents)
        poke(links.is_joined, first_leaf + leaf, n_sets == 1)
