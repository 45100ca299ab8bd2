"""The sweep over clusters' centres, in linear memory.

A merged centre takes the place of one of its parts in the kd-tree, whose boxes follow it. The tree is built
anew as it thins out.
"""

import math
from typing import NamedTuple

import numpy as np

from ...backend import Array, Route
from ...linkage import NO_LINK, ROUNDING_MARGIN, Rule, spreads_of
from .. import kdtree
from ..centers.blocks import exact_leaf
from ..jit import inlined
from ..panels import LEAF, pack, padded
from ..pool import Pool
from ..tiles import STACK_DEPTH
from ..vectors import bits, full_like, load_leaf, lowest_bit, peek, poke, store
from .rules import join_centers, spread_of
from .sweep import GONE, Sweep, is_better

# Clusters are arranged anew when this share of them is gone, and enough to repay the fixed cost of that.
_THINNING = {"kdtree": (0.5, 1024), "tiles": (0.1, 384)}
_LARGEST = float(np.finfo(np.float64).max)


def sweep_centers(sweep: Sweep, centers: Array, sizes: Array, rule: Rule, route: Route) -> None:
    """`centers` and `sizes` are float64, and are used up."""
    pool, places = Pool(1), np.empty(len(centers), np.int32)
    while (count := sweep.n_clusters) > 1:
        members = np.flatnonzero(sweep.births != GONE).astype(np.int32)
        if route == "kdtree":
            members = members[kdtree.spatial_order(centers[members], pool)]
        else:
            members = members[np.argsort(sweep.births[members])]
        places[members] = np.arange(count)
        panels = pack(centers, members, pool)
        spreads = padded(spreads_of(np, sizes[members], rule), np.float64)
        births = padded(sweep.births[members], np.float64, np.inf)
        boxes, spread_boxes, birth_boxes = (
            kdtree.node_boxes(values, count, np.inf, pool)
            for values in (panels, spreads.reshape(-1, 1, LEAF), births.reshape(-1, 1, LEAF))
        )
        summaries = boxes, spread_boxes[:, 1, 0].copy(), birth_boxes[:, 0, 0].copy()
        scratch = np.empty(LEAF), np.empty(STACK_DEPTH, np.int64), np.empty(STACK_DEPTH)
        arranged = places, members, panels, spreads, births
        tree = _Centers(int(rule), route == "kdtree", centers, sizes, *arranged, *summaries, *scratch)
        # A tree prunes less with each column.
        visited = min(count, 256 * centers.shape[1] ** 2) if tree.has_boxes else count
        share, fewest = _THINNING[route]
        sweep.run(tree, max(1, count - max(int(count * share), fewest)), visited * centers.shape[1])


class _Centers(NamedTuple):
    rule: int
    has_boxes: bool  # without, every leaf is measured
    centers: Array  # per cluster
    sizes: Array
    places: Array
    members: Array  # per place
    panels: Array
    spreads: Array
    births: Array  # infinite where the place is empty
    boxes: Array  # per node
    widest: Array
    oldest: Array
    squares: Array  # scratch
    nodes: Array
    gaps: Array

    def nearest(self, births: Array, cluster: int) -> tuple[float, int]:
        place, first_leaf = self.places[cluster], len(self.boxes) // 2
        spread, birth = self.spreads[place], self.births[place]
        best, found = _LARGEST, NO_LINK
        if self.has_boxes:
            best, found = _climb(self, cluster, first_leaf + place // LEAF, spread, birth)
        else:
            for leaf in range(len(self.panels)):
                if peek(self.oldest, first_leaf + leaf) < birth:
                    best, found = _look_in_leaf(self, cluster, leaf, spread, birth, best, found)
        return np.inf if found == NO_LINK else math.sqrt(best), found

    def join(self, births: Array, kept: int, gone: int) -> None:
        place, emptied = self.places[kept], self.places[gone]
        if self.sizes[gone] > self.sizes[kept]:  # the larger part moves less
            place, emptied = emptied, place
        join_centers(self.rule, self.centers, self.sizes, kept, gone)
        self.sizes[kept] += self.sizes[gone]
        self.places[kept], self.members[place] = place, kept
        self.births[place], self.births[emptied] = births[kept], np.inf
        self.spreads[place] = spread_of(self.rule, self.sizes[kept])
        for column in range(self.centers.shape[1]):
            self.panels[place // LEAF, column, place % LEAF] = self.centers[kept, column]
        if self.has_boxes:
            _refit(self, place // LEAF)
            if emptied // LEAF != place // LEAF:
                _refit(self, emptied // LEAF)


@inlined
def _look_in_leaf(
    tree: _Centers, cluster: int, leaf: int, spread: float, birth: float, best: float, found: int
) -> tuple[float, int]:
    squares = exact_leaf(tree.centers, cluster, tree.panels, leaf)
    spreads = load_leaf(tree.spreads, leaf * LEAF) + full_like(squares, spread)
    is_older = load_leaf(tree.births, leaf * LEAF) < full_like(squares, birth)
    candidates = bits(is_older & (squares <= spreads * full_like(squares, best * ROUNDING_MARGIN)))
    if candidates:
        store(tree.squares, 0, squares / spreads)
    while candidates:
        row = lowest_bit(candidates)
        candidates &= candidates - 1
        cost, other = peek(tree.squares, row), peek(tree.members, leaf * LEAF + row)
        if is_better(cost, other, best, found, cluster):
            best, found = cost, other
    return best, found


@inlined
def _gap(tree: _Centers, cluster: int, node: int) -> float:
    total, n_columns = 0.0, tree.centers.shape[1]
    for column in range(n_columns):
        value, low = peek(tree.centers, cluster * n_columns + column), 2 * node * n_columns + column
        least = max(peek(tree.boxes, low) - value, value - peek(tree.boxes, low + n_columns), 0.0)
        total += least * least
    return total


@inlined
def _climb(tree: _Centers, cluster: int, searched: int, spread: float, birth: float) -> tuple[float, int]:
    """From the cluster's own leaf up to the root, and depth first through each sibling on the way."""
    best, found, first_leaf, depth = _LARGEST, NO_LINK, len(tree.boxes) // 2, 1
    tree.nodes[0], tree.gaps[0] = searched, 0.0
    while depth or searched > 1:
        if depth:
            depth -= 1
            node, gap = peek(tree.nodes, depth), peek(tree.gaps, depth)
        else:
            node, gap = searched ^ 1, _gap(tree, cluster, searched ^ 1)
            searched >>= 1
        if (
            gap > best * ROUNDING_MARGIN * (spread + peek(tree.widest, node))
            or peek(tree.oldest, node) >= birth
        ):
            continue
        if node >= first_leaf:
            best, found = _look_in_leaf(tree, cluster, node - first_leaf, spread, birth, best, found)
            continue
        left, right = _gap(tree, cluster, 2 * node), _gap(tree, cluster, 2 * node + 1)
        right_first = int(right < left)
        poke(tree.nodes, depth, 2 * node + 1 - right_first)
        poke(tree.nodes, depth + 1, 2 * node + right_first)
        poke(tree.gaps, depth, max(left, right))
        poke(tree.gaps, depth + 1, min(left, right))
        depth += 2
    return best, found


@inlined
def _refit(tree: _Centers, leaf: int) -> None:
    """Summarise a leaf anew, and its ancestors as far as they change."""
    node, boxes, n_columns = len(tree.boxes) // 2 + leaf, tree.boxes, tree.centers.shape[1]
    oldest, widest = np.inf, 0.0
    living = bits(load_leaf(tree.births, leaf * LEAF) < full_like(load_leaf(tree.births, 0), np.inf))
    for column in range(n_columns):
        low, high, rest = np.inf, -np.inf, living
        while rest:
            row = lowest_bit(rest)
            rest &= rest - 1
            value = peek(tree.panels, (leaf * n_columns + column) * LEAF + row)
            low, high = min(low, value), max(high, value)
            oldest = min(oldest, peek(tree.births, leaf * LEAF + row))
            widest = max(widest, peek(tree.spreads, leaf * LEAF + row))
        boxes[node, 0, column], boxes[node, 1, column] = low, high
    tree.oldest[node], tree.widest[node] = oldest, widest
    has_changed = True
    while has_changed and node > 1:
        child, sibling, node = node, node ^ 1, node >> 1
        oldest = min(tree.oldest[child], tree.oldest[sibling])
        widest = max(tree.widest[child], tree.widest[sibling])
        has_changed = (oldest != tree.oldest[node]) | (widest != tree.widest[node])
        tree.oldest[node], tree.widest[node] = oldest, widest
        for column in range(n_columns):
            low = min(boxes[child, 0, column], boxes[sibling, 0, column])
            high = max(boxes[child, 1, column], boxes[sibling, 1, column])
            has_changed |= (low != boxes[node, 0, column]) | (high != boxes[node, 1, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high
