"""Bounds how far a cluster reaches from its centre, by giving a wide one further centres."""

import numpy as np

from peakwise_kernels import Array, Backend, Metric

from ..labelling import NOISE
from ..neighbors.distinct import DistinctRows
from ..neighbors.routes import build_index
from .centers import Clusters, densest_first
from .parents import DecisionGraph, link_to_denser, nearest_denser

_SCRAMBLE = 0x9E3779B1


def bound_extent(
    backend: Backend,
    rows: DistinctRows,
    points: Array,
    decision: DecisionGraph,
    clusters: Clusters,
    max_radius: float,
    min_size: float | None,
) -> Clusters:
    """Clusters that fit are kept. The rows of the others go to the nearest centre within the radius.

    A further centre is out of every other's reach, and the densest row within half the radius. It takes
    sparser rows only, and must get `min_size` of weight. Rows that none takes are noise.
    Without `min_size`, there are as many centres as it takes to reach every row. `points` go by position.
    """
    xp, metric, (labels, centers) = backend.xp, rows.index.metric, clusters
    is_member = labels != NOISE
    own = centers.take(xp.maximum(labels, 0)).astype(np.int32)[:, None]
    distances = backend.nearest_listed(points, points, own, 1, metric).distances[:, 0].astype(np.float64)
    extents = backend.max_per_label(xp.maximum(labels, 0), xp.where(is_member, distances, 0.0), len(centers))
    is_wide = extents > max_radius
    if not bool(is_wide.any()):
        return clusters
    loose = xp.flatnonzero(is_member & is_wide.take(labels))
    half = max_radius / (4 if metric.is_squared else 2)
    peaks = loose[decision.delta.take(loose) > half]
    chosen = _spread_out(
        backend, points, metric, centers[is_wide], peaks, decision.rank.take(peaks), max_radius
    )
    if min_size is None:
        # In order of density, a long slope would take a round for each centre.
        scrambled = rows.source.take(loose).astype(np.int64) * _SCRAMBLE % 2**32
        chosen = _spread_out(backend, points, metric, chosen, loose, scrambled, max_radius)

    def gather(chosen: Array) -> Clusters:
        everyone = densest_first(decision, xp.concatenate([centers[~is_wide], chosen]))
        numbers = backend.positions(everyone.astype(np.int32), len(labels))
        gathered = xp.where(is_member, numbers.take(own[:, 0]), NOISE)
        gathered[loose] = NOISE
        if len(chosen):
            n_denser = xp.searchsorted(decision.rank.take(chosen), decision.rank.take(loose), side="right")
            nearest = _nearest_within(
                backend, points, metric, chosen, loose, max_radius, None if min_size is None else n_denser
            )
            gathered[loose] = xp.where(nearest < 0, NOISE, numbers.take(chosen.take(nearest)))
        return Clusters(gathered, everyone)

    found = gather(chosen := densest_first(decision, chosen))
    sizes = backend.sum_per_label(found.labels + 1, rows.weights, len(found.centers) + 1)
    is_large = sizes.take(found.labels.take(chosen) + 1) >= (min_size or 0)
    return found if bool(is_large.all()) else gather(chosen[is_large])


def by_own_weight(
    backend: Backend, rows: DistinctRows, decision: DecisionGraph, clusters: Clusters, k: int
) -> tuple[DecisionGraph, Clusters]:
    """Rows that weigh more than a list of k holds are all equally dense. Make the heaviest the centres."""
    xp, labels = backend.xp, clusters.labels
    decision = link_to_denser(backend, rows.index, decision.density * xp.maximum(rows.weights / k, 1), None)
    scores = xp.where(labels == NOISE, -np.inf, -decision.rank.astype(np.float64))
    best = -backend.max_per_label(xp.maximum(labels, 0), scores, len(clusters.centers))
    return decision, Clusters(labels, backend.positions(decision.rank, len(rows)).take(best.astype(np.int32)))


def _spread_out(
    backend: Backend,
    points: Array,
    metric: Metric,
    chosen: Array,
    waiting: Array,
    turns: Array,
    radius: float,
) -> Array:
    """Add each waiting row that no chosen one reaches, lowest turn first. A round adds all that are sure."""
    xp, newest = backend.xp, chosen
    while len(waiting):
        is_free = _nearest_within(backend, points, metric, newest, waiting, radius) < 0
        waiting, turns = waiting[is_free], turns[is_free]
        if not len(waiting):
            break
        index = build_index(backend, points.take(waiting, axis=0), metric)
        rank = backend.rank(-turns.take(index.order).astype(np.float64), index.order)
        distance, _ = nearest_denser(backend, index, rank, xp.arange(len(rank), dtype=np.int32))
        newest = waiting.take(index.order[distance.astype(np.float64) > radius])
        chosen = xp.concatenate([chosen, newest.astype(chosen.dtype)])
    return chosen


def _nearest_within(
    backend: Backend,
    points: Array,
    metric: Metric,
    centers: Array,
    asking: Array,
    radius: float,
    n_allowed: Array | None = None,
) -> Array:
    """For each asking row, the nearest of the first `n_allowed` centres, by place; -1 beyond the radius."""
    xp, index = backend.xp, build_index(backend, points.take(centers, axis=0), metric)
    ends = xp.full(len(asking), len(centers), np.int32)
    starts = ends if n_allowed is None else n_allowed.astype(np.int32)
    distance, nearest = backend.query_outside(index, index.order, points.take(asking, axis=0), starts, ends)
    return xp.where(distance.astype(np.float64) <= radius, index.order.take(nearest), -1)
