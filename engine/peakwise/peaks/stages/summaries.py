"""One figure for each cluster, on the host. No row may be noise."""

import numpy as np

from peakwise_kernels import Array

from ..centers import Clusters
from ..parents import DecisionGraph
from ..rows import Rows


def cluster_sizes(rows: Rows, clusters: Clusters) -> Array:
    """The number of rows in each cluster."""
    sizes = rows.backend.sum_per_label(clusters.labels, None, len(clusters.centers))
    return rows.backend.to_host(sizes).astype(np.int64)


def cluster_means(rows: Rows, clusters: Clusters, values: Array) -> Array:
    """The mean of each cluster's values."""
    sums = rows.backend.sum_per_label(clusters.labels, values, len(clusters.centers))
    return rows.backend.to_host(sums) / cluster_sizes(rows, clusters)


def cluster_spreads(rows: Rows, clusters: Clusters) -> Array:
    """The mean distance from each cluster's rows to its centre."""
    centers = rows.points.take(clusters.centers, axis=0)
    to_own = rows.backend.nearest_listed(rows.points, centers, clusters.labels[:, None], 1, rows.metric)
    return cluster_means(rows, clusters, to_own.distances[:, 0])


def density_quantiles(rows: Rows, clusters: Clusters, decision: DecisionGraph, quantile: float) -> Array:
    """A quantile of each cluster's densities, interpolated as in NumPy."""
    backend, sizes = rows.backend, cluster_sizes(rows, clusters)
    order = rows.xp.argsort(clusters.labels.astype(np.int64) * len(rows) - decision.rank, kind="stable")
    places = quantile * (sizes - 1)
    below, above = (
        backend.to_host(decision.density.take(order.take(backend.asarray(sizes.cumsum() - sizes + steps))))
        for steps in (np.floor(places).astype(np.int64), np.ceil(places).astype(np.int64))
    )
    return below + (above - below) * (places % 1)
