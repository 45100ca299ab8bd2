"""DBSCAN's three searches: which rows are core, which core rows are linked, and where other rows belong."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Index, Metric, Route

from ..labelling import NOISE
from ..neighbors.costs import estimate_costs

# A tree does better here than in a search for neighbours: `eps` bounds every walk, and most end early.
_TREE_COLUMNS, _TREE_ADVANTAGE = 10, 5
# Core rows end their walks early in any dimension. On few rows that saves more than the tiles' filter.
_FEW_ROWS, _PROBES, _MOSTLY_CORE = 4096, 32, 0.87
_WORTH_FOLDING = 0.9  # the share of rows that are distinct


@dataclass(frozen=True)
class Cores:
    """What it takes to label any other row."""

    index: Index
    is_core: Array  # per position
    labels: Array  # per input row of the index
    radius: float


class Clustering(NamedTuple):
    labels: Array
    core_rows: Array
    n_clusters: int
    cores: Cores | None


def choose_route(
    backend: Backend, points: Array, metric: Metric, radius: float | None = None, min_samples: int = 1
) -> Route:
    if points.shape[1] <= _TREE_COLUMNS:
        return "kdtree"
    if radius is not None and len(points) <= _FEW_ROWS:
        probes = backend.xp.ascontiguousarray(points[:: max(len(points) // _PROBES, 16)])
        counts = (backend.distances(probes, points, metric) <= radius).sum(axis=1)
        if int((counts >= min_samples).sum()) >= _MOSTLY_CORE * len(probes):
            return "kdtree"
    costs = estimate_costs(backend, points, metric)
    prunes = costs.kdtree < points.size / 2
    return "kdtree" if prunes and costs.kdtree <= _TREE_ADVANTAGE * costs.tiles else costs.exact_route


def rounded_eps(eps: float, dtype: Any) -> float:
    """As distances are, so that one of exactly `eps` is within it even if it was rounded up."""
    return float(dtype.type(min(eps, float(np.finfo(dtype).max))))


def cluster(
    backend: Backend, points: Array, index: Index, weights: Array | None, radius: float, min_samples: int
) -> Clustering:
    """Clusters are numbered in the order of their first core rows."""
    xp = backend.xp
    if index.route == "tiles" and weights is None:
        first = backend.first_occurrences(points)
        if int((first == xp.arange(len(first), dtype=np.int32)).sum()) <= _WORTH_FOLDING * len(first):
            return _cluster_copies(backend, points, first, index.metric, radius, min_samples)
    is_core, undecided, hints = classify(backend, index, weights, radius, min_samples)
    if not bool(is_core.any()):
        return Clustering(xp.full(len(points), NOISE, np.int64), xp.zeros(0, np.int64), 0, None)
    if index.route == "kdtree" or bool(is_core.all()):
        cores, n_clusters = _link_cores(backend, index, is_core, radius)
        labels, core_rows = cores.labels.astype(np.int64), xp.flatnonzero(cores.labels != NOISE)
    else:
        # Only a tree can pass over the rows that are not core. Other routes keep the input's order.
        labels, core_rows = xp.full(len(points), NOISE, np.int64), xp.flatnonzero(is_core)
        index = backend.build_index(points.take(core_rows, axis=0), index.route, index.metric)
        cores, n_clusters = _link_cores(backend, index, xp.ones(len(core_rows), bool), radius)
        labels[core_rows] = cores.labels
    if hints is not None:
        # A row's nearest row is often core, which spares it a second search through all tiles.
        hints = hints.take(undecided)
        is_settled = (hints >= 0) & is_core.take(hints)
        labels[undecided] = xp.where(is_settled, labels.take(hints), NOISE)
        undecided = undecided.take(xp.flatnonzero(~is_settled))
    if len(undecided):
        labels[undecided] = label_by_cores(backend, cores, points.take(undecided, axis=0), in_order=True)
    return Clustering(labels, core_rows, n_clusters, cores)


def _cluster_copies(
    backend: Backend, points: Array, first: Array, metric: Metric, radius: float, min_samples: int
) -> Clustering:
    """Each row's `first` occurrence stands for it. A tree counts copies together; tiles would pair them."""
    xp = backend.xp
    originals = xp.flatnonzero(first == xp.arange(len(first), dtype=np.int32)).astype(np.int32)
    distinct, copied = points.take(originals, axis=0), backend.positions(originals, len(first)).take(first)
    counts, is_core = backend.sum_per_label(copied, None, len(distinct)), xp.zeros(len(distinct), bool)
    index = backend.build_index(distinct, "tiles", metric)
    found = cluster(backend, distinct, index, counts, radius, min_samples)
    is_core[found.core_rows] = True
    labels, core_rows, cores = found.labels.take(copied), xp.flatnonzero(is_core.take(copied)), None
    if len(core_rows):
        index = backend.build_index(points.take(core_rows, axis=0), "tiles", metric)
        cores = Cores(index, xp.ones(len(core_rows), bool), labels.take(core_rows).astype(np.int32), radius)
    return Clustering(labels, core_rows, found.n_clusters, cores)


def label_by_cores(backend: Backend, cores: Cores, points: Array, *, in_order: bool = False) -> Array:
    nearest = backend.nearest_within(cores.index, cores.is_core, points, cores.radius, in_order=in_order)
    return backend.xp.where(nearest < 0, NOISE, cores.labels.take(nearest)).astype(np.int64)


def classify(
    backend: Backend, index: Index, weights: Array | None, radius: float, min_samples: int
) -> tuple[Array, Array, Array | None]:
    """Whether each position is core; the other rows that may be near one, in the index's order; any hints."""
    weights = None if weights is None else weights.take(index.order)
    # A total that can fall again must be summed to the end.
    enough = math.inf if weights is not None and float(weights.min()) < 0 else min_samples
    if index.route == "tiles":
        totals, hints = backend.survey_within(index, weights, radius, enough)
    else:
        totals, hints = backend.weight_within(index, weights, math.nextafter(radius, math.inf), enough), None
    is_core = totals >= min_samples
    may_border = ~is_core & (totals > 1) if weights is None else ~is_core
    return is_core, index.order.take(backend.xp.flatnonzero(may_border)), hints


def _link_cores(backend: Backend, index: Index, is_core: Array, radius: float) -> tuple[Cores, int]:
    xp, roots = backend.xp, backend.link_within(index, is_core, radius)
    firsts = xp.flatnonzero(roots == xp.arange(len(roots), dtype=np.int32))
    numbers = xp.empty(len(roots), np.int32)
    numbers[firsts.take(xp.argsort(index.order.take(firsts), kind="stable"))] = xp.arange(len(firsts))
    return Cores(index, is_core, backend.label_rows(index.order, roots, numbers), radius), len(firsts)
