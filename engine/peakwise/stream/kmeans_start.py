"""HPStream's first clusters: k-means with spare centres, whose cheapest pairs then merge."""

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.memberships.spares import Prices, merge_cheapest

from ..kmeans.estimator import KMeans
from .first_rows import distinct_rows
from .numbering import match_centers

_FARTHEST = 1e12  # deviations; it lets k-means work in float32
_FEWEST_SPARES, _MOST_SPARES, _MOST_CENTERS = 4, 32, 2000  # merging keeps a table of all pairs


def kmeans_labels(
    backend: Backend,
    points: Array,
    count: int,
    last_centers: Array,
    random_state: int | np.random.RandomState | None,
    n_jobs: int | None,
) -> Array:
    """On the host. Clusters keep the numbers of `last_centers`, if they are as many.

    One run with spares misses fewer clusters than the best of several without.
    """
    points = points.clip(-_FARTHEST, _FARTHEST).astype(np.float32)
    n_spares = min(_FEWEST_SPARES + count // 4, _MOST_SPARES) * (count <= _MOST_CENTERS)
    k = min(count + n_spares, len(distinct_rows(backend, points)))
    kmeans = KMeans(k, n_init=1, random_state=random_state, device=backend.device, n_jobs=n_jobs).fit(points)
    centers = backend.to_host(kmeans.cluster_centers_)
    if k > count:
        sizes = np.bincount(backend.to_host(kmeans.labels_), minlength=k)
        centers = merge_cheapest(centers, sizes, np.zeros(k, bool), Prices(), range(count, count + 1))[0]
        kmeans.set_params(n_clusters=count, init=centers).fit(points)
        centers = backend.to_host(kmeans.cluster_centers_)
    labels = backend.to_host(kmeans.labels_)
    return (
        np.argsort(match_centers(last_centers, centers))[labels]
        if len(last_centers) == len(centers)
        else labels
    )
