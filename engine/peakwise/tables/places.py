"""Where each cluster lies: its centre, how far it reaches, and its most central rows. On the host."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, select_backend

from ..distances.choice import METRICS, choose_space, resolve_metric
from ..distances.spaces import Space, row_blocks
from ..validation import on_host

N_EXEMPLARS = 3


class Places(NamedTuple):
    center_rows: Array | None  # None where the centre is the mean
    extents: Array
    exemplars: list[list[int]]


def sum_by_cluster(labels: Array, weights: Array, values: Array, n_clusters: int) -> Array:
    """Weighted float64 sums of each column. The last row is that of the noise."""
    sums = np.zeros((n_clusters + 1, values.shape[1]))
    for rows in row_blocks(select_backend("cpu"), len(labels), 1 + values.shape[1] // 16):
        places = labels[rows] % (n_clusters + 1), np.arange(len(labels[rows]) + 1)
        sums += sparse.csc_array((weights[rows], *places), (n_clusters + 1, len(places[0]))) @ values[rows]
    return sums


def space_of(model: Any) -> Space | None:
    """None where distances cannot be had from the rows by a built-in metric."""
    params = model.get_params()
    name, options = resolve_metric(
        params.get("metric", "euclidean"), params.get("metric_params"), params.get("p")
    )
    return (
        choose_space(name, options)
        if isinstance(name, str) and name in METRICS and name != "precomputed"
        else None
    )


def locate_clusters(
    model: Any, space: Space, X: Array, labels: Array, weights: Array, n_clusters: int
) -> Places:
    """A centre is the model's peak; else the mean or, in a curved space, the row nearest to that."""
    backend = select_backend("cpu")
    points = space.fit(backend, X)

    def distances_to(centers: Array) -> Array:
        blocks = row_blocks(backend, *points.shape)
        return np.concatenate([space.paired(backend, points[rows], centers[labels[rows]]) for rows in blocks])

    center_rows = on_host(getattr(model, "center_indices_", None))
    if center_rows is None:
        totals = np.bincount(labels + 1, weights, n_clusters + 1)[1:, None]
        distances = distances_to(
            sum_by_cluster(labels, weights, points, n_clusters)[:-1] / np.where(totals > 0, totals, 1)
        )
        if space.metric.name in ("haversine", "periodic", "cosine"):
            center_rows = _nearest_rows(labels, distances, n_clusters)
    if center_rows is not None:
        distances = distances_to(points[center_rows].astype(np.float64))
    extents = np.zeros(n_clusters + 1)
    np.maximum.at(extents, labels, distances)
    return Places(center_rows, extents[:-1], pick_exemplars(labels, distances, n_clusters))


def pick_exemplars(labels: Array, remoteness: Array, n_clusters: int) -> list[list[int]]:
    """The least remote rows of each cluster. Of equally remote ones, which may be copies, only the first."""
    remoteness, found = remoteness.astype(np.float64), []
    for _ in range(N_EXEMPLARS):
        found.append(rows := _nearest_rows(labels, remoteness, n_clusters))
        remoteness[remoteness <= np.append(remoteness[rows], np.inf)[labels]] = np.inf
    return [[row for row in rows if row >= 0] for rows in np.transpose(found).tolist()]


def _nearest_rows(labels: Array, distances: Array, n_clusters: int) -> Array:
    """-1 for a cluster with no row at a finite distance."""
    least, first = np.full(n_clusters + 1, np.inf), np.full(n_clusters + 1, -1)
    np.minimum.at(least, labels, distances)
    rows = np.flatnonzero((distances == least[labels]) & (distances < np.inf))[::-1]
    first[labels[rows]] = rows
    return first[:-1]
