"""DBSCAN's three searches: which rows are core, which core rows are linked, and where other rows belong."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Index

NOISE = -1


class Cores(NamedTuple):
    """What it takes to label any other row."""

    index: Index
    is_core: Array  # per position
    labels: Array  # per input row of the index, and then NOISE, which row -1 picks
    radius: float


class Clustering(NamedTuple):
    labels: Array
    core_rows: Array
    n_clusters: int
    cores: Cores | None


def cluster(
    backend: Backend, points: Array, index: Index, weights: Array | None, radius: float, min_samples: int
) -> Clustering:
    """Clusters are numbered in the order of their first core rows."""
    xp = backend.xp
    is_core, may_border = _classify(backend, index, weights, radius, min_samples)
    labels, undecided = xp.full(len(points) + 1, NOISE, np.int64), index.order[may_border]
    if not bool(is_core.any()):
        return Clustering(labels[:-1], xp.zeros(0, np.int64), 0, None)
    if index.route == "kdtree" or bool(is_core.all()):
        n_clusters = _number_clusters(backend, index, is_core, radius, labels)
        core_rows, cores = xp.flatnonzero(labels != NOISE), Cores(index, is_core, labels, radius)
    else:
        # Only a tree can pass over the rows that are not core.
        core_rows = xp.flatnonzero(is_core)
        index = backend.build_index(points.take(core_rows, axis=0), index.route, index.metric)
        cores = Cores(
            index, xp.ones(len(core_rows), bool), xp.full(len(core_rows) + 1, NOISE, np.int64), radius
        )
        n_clusters = _number_clusters(backend, index, cores.is_core, radius, cores.labels)
        labels[core_rows] = cores.labels[:-1]
    if len(undecided):
        labels[undecided] = label_by_cores(backend, cores, points.take(undecided, axis=0), in_order=True)
    kept = cores._replace(labels=cores.labels.astype(np.int32))
    return Clustering(labels[:-1], core_rows, n_clusters, kept)


def label_by_cores(backend: Backend, cores: Cores, points: Array, *, in_order: bool = False) -> Array:
    nearest = backend.nearest_within(cores.index, cores.is_core, points, cores.radius, in_order=in_order)
    return cores.labels.take(nearest).astype(np.int64, copy=False)


def _classify(
    backend: Backend, index: Index, weights: Array | None, radius: float, min_samples: int
) -> tuple[Array, Array]:
    """Per position: whether a row is core, and whether it is not but may have a core row near."""
    weights = None if weights is None else weights.take(index.order)
    # A total that can fall again must be summed to the end.
    enough = math.inf if weights is not None and float(weights.min()) < 0 else min_samples
    totals = backend.weight_within(index, weights, math.nextafter(radius, math.inf), enough)
    is_core = totals >= min_samples
    return is_core, ~is_core & (totals > 1) if weights is None else ~is_core


def _number_clusters(backend: Backend, index: Index, is_core: Array, radius: float, labels: Array) -> int:
    """Write the core rows' labels, by input row of the index."""
    xp, roots = backend.xp, backend.link_within(index, is_core, radius)
    firsts = xp.flatnonzero(roots == xp.arange(len(roots), dtype=np.int32))
    numbers = xp.full(len(roots) + 1, NOISE, np.int32)
    numbers[firsts.take(xp.argsort(index.order.take(firsts), kind="stable"))] = xp.arange(len(firsts))
    labels[index.order] = numbers.take(roots)
    return len(firsts)
