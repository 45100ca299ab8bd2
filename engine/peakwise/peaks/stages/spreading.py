"""Spreads labels from the centres along the lists, and places the rows that they do not reach."""

import numpy as np

from peakwise_kernels import Array, Graph
from peakwise_kernels.cpu.lists import walks

from ...neighbors.routes import build_index, searching
from ..centers import Clusters
from ..rows import Rows
from .listing import EVERY_ENTRY, lowest_per_group, nearest_marked

UNLABELLED = -1
# A vote's lists grow no longer than this, nor hold more entries than the graph or, on few rows, this many.
_WIDEST_VOTE, _FEW_ENTRIES = 256, 1 << 18
_MARGIN = 1.001  # for rounding in the triangle inequality


def flood(rows: Rows, lists: Graph, is_open: Array, centers: Array) -> Clusters:
    """Spread from all centres at once, breadth first, through the open entries. The first claim wins."""
    indices, is_open, seeds = map(rows.backend.to_host, (lists.indices, is_open, centers))
    labels = _seeded(len(rows), seeds)
    walks.flood(indices, is_open, labels, seeds)
    return Clusters(rows.backend.asarray(labels), centers)


def flood_in_turn(rows: Rows, lists: Graph, is_open: Array, centers: Array) -> Clusters:
    """Each centre in turn takes the rows in its list, other centres aside, and spreads from those."""
    indices, is_open, seeds = map(rows.backend.to_host, (lists.indices, is_open, centers))
    labels = _seeded(len(rows), seeds)
    is_center = labels != UNLABELLED
    for label, listed in enumerate(indices[seeds]):
        taken = listed[~is_center[listed]]
        labels[taken] = label
        walks.flood(indices, is_open, labels, taken)
    return Clusters(rows.backend.asarray(labels), centers)


def vote(rows: Rows, lists: Graph, clusters: Clusters) -> Clusters:
    """Again and again, label the rows that have the most neighbours in one cluster.

    When no row has any, the lists grow by one. A group that even long lists leave cut off joins the nearest
    cluster as a whole.
    """
    backend, labels, width = (
        rows.backend,
        rows.backend.to_host(clusters.labels).copy(),
        lists.indices.shape[1],
    )
    voters = np.flatnonzero(labels == UNLABELLED)
    if len(voters):
        walks.vote(voters, backend.to_host(lists.indices[backend.asarray(voters)]), labels, width)
    width += 1  # a query finds the row itself too
    while len(voters := np.flatnonzero(labels == UNLABELLED)):
        longer = min(2 * width, len(rows), _WIDEST_VOTE, max(lists.indices.size, _FEW_ENTRIES) // len(voters))
        if longer <= width:
            return clusters._replace(labels=_adopt_groups(rows, lists, backend.asarray(labels)))
        found = backend.query(rows.index, rows.points.take(backend.asarray(voters), axis=0), longer)
        width = walks.vote(voters, backend.to_host(found.indices), labels, width)
    return clusters._replace(labels=backend.asarray(labels))


def join_closest(rows: Rows, clusters: Clusters, k: int) -> Clusters:
    """Give each unlabelled row the cluster whose k nearest members are closest on average."""
    backend, xp, labels = rows.plain, rows.xp, clusters.labels.copy()
    members, asking = xp.flatnonzero(labels != UNLABELLED), xp.flatnonzero(labels == UNLABELLED)
    if not len(asking):
        return clusters
    points, own = rows.points.take(members, axis=0), labels.take(members)
    queries = rows.points.take(asking, axis=0)
    index = build_index(backend, points, rows.metric, rows.search)
    found = searching(backend, index).query(index, queries, min(k, len(members))).indices
    listed = own.take(index.order).take(found)
    chosen = listed[:, 0].copy()
    # A cluster that holds all of a row's k nearest cannot be beaten.
    contested = xp.flatnonzero((listed != chosen[:, None]).any(axis=1))
    if len(contested):
        chosen[contested] = _closest_clusters(rows, points, own, queries[contested], chosen[contested], k)
    labels[asking] = chosen
    return clusters._replace(labels=labels)


def _closest_clusters(
    rows: Rows, points: Array, labels: Array, queries: Array, guesses: Array, k: int
) -> Array:
    """Try each query's guess, and then the clusters whose balls come nearer than its best so far."""
    backend, power = rows.plain, 0.5 if rows.metric.is_squared else 1.0
    count, chosen = int(labels.max()) + 1, backend.to_host(guesses).copy()
    parts = [
        points.take(backend.asarray(members), axis=0) for members in _by_label(backend.to_host(labels), count)
    ]
    indexes = [backend.build_index(part, rows.exact_index.route, rows.metric) for part in parts]
    middles, best = rows.xp.stack([part[len(part) // 2] for part in parts]), np.full(len(chosen), np.inf)

    def from_middle(label: int, others: Array) -> Array:
        return rows.space.paired(backend, others, middles[label]) ** power

    def try_cluster(label: int, asking: Array) -> None:
        if len(asking):
            found = backend.query(indexes[label], queries[backend.asarray(asking)], min(k, len(parts[label])))
            means = backend.to_host(backend.neighbor_distances(found, None, found.indices.shape[1])[0])
            wins = (means < best[asking]) | ((means == best[asking]) & (label < chosen[asking]))
            best[asking[wins]], chosen[asking[wins]] = means[wins], label

    groups, reaches = _by_label(chosen, count), np.full(count, -np.inf)
    for label, asking in enumerate(groups):
        try_cluster(label, asking)
        offsets = from_middle(label, queries[backend.asarray(asking)])
        reaches[label] = np.max(offsets + best[asking] ** power, initial=-np.inf)
    for label, part in enumerate(parts):
        backend.report("borders", label, count)
        radius = from_middle(label, part).max()
        near = np.flatnonzero(from_middle(label, middles) <= (radius + reaches) * _MARGIN)
        asking = np.concatenate([np.empty(0, int), *(groups[other] for other in near if other != label)])
        offsets = from_middle(label, queries[backend.asarray(asking)])
        try_cluster(label, asking[offsets <= (radius + best[asking] ** power) * _MARGIN])
    backend.report("borders", count, count)
    return backend.asarray(chosen)


def _by_label(labels: Array, count: int) -> list[Array]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def _seeded(n_rows: int, seeds: Array) -> Array:
    labels = np.full(n_rows, UNLABELLED, np.int32)
    labels[seeds] = np.arange(len(seeds))
    return labels


def _adopt_groups(rows: Rows, lists: Graph, labels: Array) -> Array:
    xp, is_labelled = rows.xp, labels != UNLABELLED
    left, limits = xp.flatnonzero(~is_labelled), xp.where(is_labelled, -1.0, np.inf)
    groups = rows.backend.lists.join_listed(lists, limits, rows.order, EVERY_ENTRY).take(left)
    gaps, nearest = nearest_marked(rows, is_labelled, left)
    closest = lowest_per_group(rows, groups, len(rows), gaps, rows.order.take(left))
    labels[groups.take(closest)] = labels.take(nearest.take(closest))
    labels[left] = labels.take(groups)
    return labels
