"""Chooses the representatives' centres.

Rows are walked by falling number of neighbours, ties to the first, and one that is in no cover yet becomes a
centre. Only a row that could be next needs an exact count, so large inputs are walked under bounds.
"""

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Index

from ..neighbors.costs import estimate_costs
from .bounds import Balls, Bounds, Shadows, count_neighbors, major_columns
from .radius import Reach

_ROWS_PER_MATRIX = 256
# With fewer rows, or fewer neighbours to a row, counting for all costs less than the rounds under bounds.
_MIN_BOUNDED_ROWS, _MIN_BOUNDED_COUNT = 1 << 15, 2048
_PROBES = 64
_MIN_SHADOWED_ROWS, _FEW_COLUMNS = 1 << 12, 3  # in so few columns, balls bound better than shadows
_MIN_OPENED = 16


def choose_centers(reach: Reach, points: Array) -> Array:
    """Their row numbers, in the order of the walk."""
    backend = reach.backend
    index = backend.build_index(points, "kdtree")
    order = index.order
    if len(points) >= _MIN_SHADOWED_ROWS and points.shape[1] > 3 * _FEW_COLUMNS:
        columns = major_columns(reach, points)
        if _FEW_COLUMNS < len(columns) <= points.shape[1] / 3:
            return _walk_under_bounds(reach, index, points, Shadows(reach, points, columns))
    if estimate_costs(backend, points, EUCLIDEAN).exact_route == "tiles":
        # In the tree's order, a filter can rule out the queries of one vector together.
        index = backend.build_index(points.take(order, axis=0), "tiles")
    elif len(points) >= _MIN_BOUNDED_ROWS:
        probes = order[:: -(-len(points) // _PROBES)]
        if float(_count(reach, index, points, probes).mean()) >= _MIN_BOUNDED_COUNT:
            return _walk_under_bounds(reach, index, points, Balls(reach, index))
    by_count = _by_count(reach, order, count_neighbors(reach, index), len(points))
    return _walk(reach, points, by_count, (0, len(points)))


def _count(reach: Reach, index: Index, points: Array, rows: Array) -> Array:
    limits = reach.backend.xp.full(len(rows), reach.limit)
    return reach.backend.covers.count_within(index, points.take(rows, axis=0), limits)


def _by_count(reach: Reach, rows: Array, counts: Array, n_rows: int) -> Array:
    return reach.backend.xp.sort((n_rows - counts) * n_rows + rows) % n_rows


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


def _walk_under_bounds(reach: Reach, index: Index, points: Array, rule: Bounds) -> Array:
    """Best first: open the nodes with the highest bounds, and walk the rows that beat all bounds left."""
    xp, nodes = reach.backend.xp, rule.top()
    bounds = rule.most_neighbors(nodes)
    rows, counts, centers = (xp.zeros(0, np.int64) for _ in range(3))
    while len(nodes):
        by_bound = xp.argsort(-bounds, kind="stable")
        n_opened = max(_MIN_OPENED, int(rule.opened_share * len(nodes)))
        below, members = rule.open(nodes.take(by_bound[:n_opened]))
        nodes, bounds = nodes[by_bound[n_opened:]], bounds[by_bound[n_opened:]]
        chosen = points[centers]
        if len(below := below[~rule.is_covered(below, chosen)]):
            nodes = xp.concatenate([nodes, below])
            bounds = xp.concatenate([bounds, rule.most_neighbors(below)])
        if len(members := members[~reach.is_covered(points[members], chosen)]):
            rows = xp.concatenate([rows, members])
            counts = xp.concatenate([counts, _count(reach, index, points, members)])

        highest = int(bounds.max()) if len(nodes) else 0
        done = len(points) - highest
        reach.backend.report("centres", done, len(points))
        if bool((is_next := counts > highest).any()):
            ready = _by_count(reach, rows[is_next], counts[is_next], len(points))
            centers = xp.concatenate([centers, new := _walk(reach, points, ready, (done, done))])
            is_open = ~rule.is_covered(nodes, points[new])
            nodes, bounds = nodes[is_open], bounds[is_open]
            is_open = ~reach.is_covered(points[rows], points[new])
            rows, counts = rows[is_open], counts[is_open]
    # Rows may be left that waited only for nodes which the last centres covered.
    last = _walk(reach, points, _by_count(reach, rows, counts, len(points)), (len(points), len(points)))
    return xp.concatenate([centers, last])
