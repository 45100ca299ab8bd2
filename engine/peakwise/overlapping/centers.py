"""Chooses the representatives' centres.

Rows are walked by falling number of neighbours, ties to the first, and one that is in no cover yet becomes a
centre. Only a row that could be next needs an exact count, so large inputs are walked under bounds.
"""

import math

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Index
from peakwise_kernels.covers import ROWS_PER_BOX

from ..neighbors.costs import estimate_costs
from .radius import SLACK, Reach

_ROWS_PER_MATRIX = 256
# With fewer rows, or fewer neighbours to a row, counting for all costs less than the rounds under bounds.
_MIN_BOUNDED_ROWS, _MIN_BOUNDED_COUNT = 1 << 15, 2048
_PROBES = 64
_LEVELS_PER_STEP = 3
# A round opens this many nodes, or this share of those that wait.
_MIN_OPENED, _OPENED_SHARE = 16, 1 / 16
_UNDERFLOW = 1e-150  # lengths below it lose digits when squared


def choose_centers(reach: Reach, points: Array) -> Array:
    """Their row numbers, in the order of the walk."""
    backend = reach.backend
    index = backend.build_index(points, "kdtree")
    order = index.order
    if estimate_costs(backend, points, EUCLIDEAN).exact_route == "tiles":
        # In the tree's order, a filter can rule out the queries of one vector together.
        index = backend.build_index(points.take(order, axis=0), "tiles")
    elif len(points) >= _MIN_BOUNDED_ROWS:
        probes = order[:: -(-len(points) // _PROBES)]
        if float(_count(reach, index, points, probes).mean()) >= _MIN_BOUNDED_COUNT:
            return _walk_under_bounds(reach, index, points)
    counts = backend.weight_within(index, None, math.nextafter(reach.radius, math.inf))
    return _walk(reach, points, _by_count(reach, order, counts, len(points)), (0, len(points)))


def _count(reach: Reach, index: Index, points: Array, rows: Array) -> Array:
    limits = reach.backend.xp.full(len(rows), reach.limit)
    return reach.backend.covers.count_within(index, points.take(rows, axis=0), limits)


def _by_count(reach: Reach, rows: Array, counts: Array, n_rows: int) -> Array:
    return reach.backend.xp.sort((n_rows - counts.astype(np.int64)) * n_rows + rows) % n_rows


def _walk(reach: Reach, points: Array, rows: Array, span: tuple[int, int]) -> Array:
    """The centres among uncovered rows in this order. Progress moves through `span`."""
    backend = reach.backend
    if len(rows) <= _ROWS_PER_MATRIX:
        backend.report("centres", span[1], len(points))
        if len(rows) <= 1:
            return rows
        return rows[backend.covers.walk(backend.distances(points.take(rows, axis=0), None) <= reach.radius)]
    half, middle = len(rows) // 2, sum(span) // 2
    first, later = _walk(reach, points, rows[:half], (span[0], middle)), rows[half:]
    later = later[~reach.is_covered(points.take(later, axis=0), points.take(first, axis=0))]
    return backend.xp.concatenate([first, _walk(reach, points, later, (middle, span[1]))])


class _Balls:
    """A ball around each node of the kd-tree, loose enough for any rounding."""

    def __init__(self, reach: Reach, index: Index) -> None:
        self.reach, self.index, self.xp = reach, index, reach.backend.xp
        self.lows, self.highs = reach.backend.covers.boxes(index)
        self.first_leaf = len(self.lows) // 2

    def top(self) -> Array:
        """The nodes from which whole steps lead to the leaves."""
        first = 1 << (self.first_leaf.bit_length() - 1) % _LEVELS_PER_STEP
        return self._with_rows(self.xp.arange(first, 2 * first))

    def open(self, nodes: Array) -> tuple[Array, Array]:
        """The nodes a step below the branches, and the rows of the leaves."""
        is_leaf, order = nodes >= self.first_leaf, self.index.order
        positions = self._spread(nodes[is_leaf] - self.first_leaf, ROWS_PER_BOX)
        below = self._spread(nodes[~is_leaf], 1 << _LEVELS_PER_STEP)
        return self._with_rows(below), order.take(positions[positions < len(order)])

    def most_neighbors(self, nodes: Array) -> Array:
        """No row of a node has more."""
        middles, radii = self._balls(nodes)
        return self.reach.backend.covers.count_within(self.index, middles, (self.reach.radius + radii) ** 2)

    def is_covered(self, nodes: Array, centers: Array) -> Array:
        """Whether one of the centres surely covers all rows of a node."""
        backend = self.reach.backend
        if not len(nodes) or not len(centers):
            return self.xp.zeros(len(nodes), bool)
        middles, radii = self._balls(nodes)
        rest = self.reach.radius - radii
        counts = backend.covers.count_within(backend.build_index(centers, "kdtree"), middles, rest**2)
        return (counts > 0) & (rest > 0)

    def _balls(self, nodes: Array) -> tuple[Array, Array]:
        lows, highs = self.lows[nodes], self.highs[nodes]
        middles = (lows + highs) / 2
        radii = self.xp.sqrt((self.xp.maximum(middles - lows, highs - middles) ** 2).sum(axis=1))
        return middles, radii + (radii + self.reach.radius) * SLACK + _UNDERFLOW

    def _spread(self, numbers: Array, factor: int) -> Array:
        return (numbers[:, None] * factor + self.xp.arange(factor)).ravel()

    def _with_rows(self, nodes: Array) -> Array:
        return nodes[self.xp.isfinite(self.lows[nodes][:, 0])]


def _walk_under_bounds(reach: Reach, index: Index, points: Array) -> Array:
    """Best first: open the nodes with the highest bounds, and walk the rows that beat all bounds left."""
    xp, balls = reach.backend.xp, _Balls(reach, index)
    nodes = balls.top()
    bounds = balls.most_neighbors(nodes)
    rows, counts, centers = (xp.zeros(0, np.int64) for _ in range(3))
    while len(nodes):
        by_bound = xp.argsort(-bounds, kind="stable")
        n_opened = max(_MIN_OPENED, int(_OPENED_SHARE * len(nodes)))
        below, members = balls.open(nodes.take(by_bound[:n_opened]))
        nodes, bounds = nodes[by_bound[n_opened:]], bounds[by_bound[n_opened:]]
        chosen = points[centers]
        if len(below := below[~balls.is_covered(below, chosen)]):
            nodes = xp.concatenate([nodes, below])
            bounds = xp.concatenate([bounds, balls.most_neighbors(below)])
        if len(members := members[~reach.is_covered(points[members], chosen)]):
            rows = xp.concatenate([rows, members])
            counts = xp.concatenate([counts, _count(reach, index, points, members)])

        highest = int(bounds.max()) if len(nodes) else 0
        done = len(points) - highest
        reach.backend.report("centres", done, len(points))
        if bool((is_next := counts > highest).any()):
            ready = _by_count(reach, rows[is_next], counts[is_next], len(points))
            centers = xp.concatenate([centers, new := _walk(reach, points, ready, (done, done))])
            is_open = ~balls.is_covered(nodes, points[new])
            nodes, bounds = nodes[is_open], bounds[is_open]
            is_open = ~reach.is_covered(points[rows], points[new])
            rows, counts = rows[is_open], counts[is_open]
    # Rows may be left that waited only for nodes which the last centres covered.
    last = _walk(reach, points, _by_count(reach, rows, counts, len(points)), (len(points), len(points)))
    return xp.concatenate([centers, last])
