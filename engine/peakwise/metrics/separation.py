"""Scores that need no known classes: how tight the clusters are, and how far apart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_random_state

from peakwise_kernels import Array, Backend, Metric, Progress, gpu_of, move

from ..distances.choice import MetricParams, choose_space
from ..distances.lookups import own_and_nearest
from ..distances.spaces import Space, row_blocks
from ..running import open_backend
from ..validation import check_choice, check_count, check_points, on_host
from .labels import compact, encode_labels

# Beyond one cluster for this many rows, going through the centres saves nothing.
_ROWS_PER_CENTER = 32


class _Grouping(NamedTuple):
    rows: Array  # those that are scored, cluster by cluster
    labels: Array  # of each of them
    sizes: Array


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    noise: str = "cluster",
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Array:
    """Each row's silhouette (Rousseeuw), from -1 to 1, in memory linear in the rows.

    It is `(b - a) / max(a, b)`, where `a` is the row's mean distance to the others in its cluster, and `b`
    its least mean distance to another cluster; 0 for a row alone in its cluster.

    With `noise="drop"`, rows labelled -1 are no cluster, and get NaN. The other options are those of
    `pairwise_distances`.
    """
    return _silhouettes(X, labels, metric, metric_params, noise, None, None, device, n_jobs, progress)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    noise: str = "cluster",
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> float:
    """The mean of `silhouette_samples`; with `sample_size`, among that many random rows alone."""
    check_count("sample_size", sample_size)
    values = _silhouettes(
        X, labels, metric, metric_params, noise, sample_size, random_state, device, n_jobs, progress
    )
    return float(np.nanmean(on_host(values)))


def calinski_harabasz_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    noise: str = "cluster",
    device: str = "auto",
    n_jobs: int | None = None,
) -> float:
    """The variance between clusters over that within them; 1 if there is none within.

    With `noise="drop"`, rows labelled -1 are left out.
    """
    points = check_points(X)
    grouping = _group(labels, len(points), noise)
    with open_backend(device, n_jobs, False, points) as backend:
        rows, codes, sizes = map(backend.asarray, grouping)
        centers, scatter = _moments(backend, backend.asarray(points), _Grouping(rows, codes, sizes))
        centers = centers - centers[0]
        offsets = centers - (centers * sizes[:, None]).sum(axis=0) / len(rows)
        between, within = float((offsets * offsets * sizes[:, None]).sum()), float(scatter.sum())
    return between / within * (len(rows) - len(sizes)) / (len(sizes) - 1) if within else 1.0


def _silhouettes(
    X: ArrayLike,
    labels: ArrayLike,
    metric: str,
    metric_params: MetricParams,
    noise: str,
    sample_size: int | None,
    random_state: int | np.random.RandomState | None,
    device: str,
    n_jobs: int | None,
    progress: bool | Progress,
) -> Array:
    """NaN for the rows that are not scored."""
    space = choose_space(metric, metric_params)
    table = space.check(X)
    grouping = _group(labels, table.shape[0], noise, sample_size, random_state)
    with open_backend(device, n_jobs, progress, space.job(table), space.metric) as backend:
        points = space.fit(backend, table)
        values = backend.xp.full(len(points), np.nan)
        values[backend.asarray(grouping.rows)] = _grouped_silhouettes(backend, space, points, grouping)
        return move(values, gpu_of(table))


def _grouped_silhouettes(backend: Backend, space: Space, points: Array, grouping: _Grouping) -> Array:
    xp = backend.xp
    rows, codes, sizes = grouping = _Grouping(*map(backend.asarray, grouping))
    if space.metric.is_squared and len(sizes) * _ROWS_PER_CENTER <= len(rows):
        own, other = _mean_squares(backend, points, grouping)
    else:
        own, other = space.searches(backend).cluster_distances(points[rows], sizes, space.metric)
    size = sizes.take(codes)
    own = own * size / xp.maximum(size - 1, 1)
    larger = xp.maximum(own, other)
    return xp.where(size > 1, (other - own) / xp.where(larger > 0, larger, 1), 0)


def mean_silhouette(backend: Backend, space: Space, points: Array, labels: Array) -> float:
    """Of points that a space has embedded, with host labels. Where it is undefined, the worst score."""
    if not 2 <= len(np.unique(labels)) < len(labels):
        return -1.0
    return float(_grouped_silhouettes(backend, space, points, _group(labels, len(labels), "cluster")).mean())


def _group(
    labels: ArrayLike,
    n_rows: int,
    noise: str,
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> _Grouping:
    check_choice("noise, without known classes,", noise, ("cluster", "drop"))
    codes, is_noise = encode_labels(labels, "labels")
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but there are {len(codes):,} labels.")
    rows = np.flatnonzero(~is_noise) if noise == "drop" else np.arange(n_rows)
    if sample_size is not None:
        rows = check_random_state(0 if random_state is None else random_state).permutation(rows)[:sample_size]
    codes = compact(codes.take(rows))
    sizes = np.bincount(codes).astype(np.int32)
    if not 2 <= len(sizes) < len(rows):
        raise ValueError(
            "This score needs at least 2 clusters, and fewer clusters than rows. "
            f"There are {len(sizes):,} among {len(rows):,} rows."
        )
    # NumPy sorts narrow integers by radix.
    order = codes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    return _Grouping(rows.take(order), np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), sizes)


def _moments(backend: Backend, points: Array, grouping: _Grouping) -> tuple[Array, Array]:
    """Each cluster's centre, and its rows' total squared distance to it, in float64."""
    xp, (rows, labels, sizes) = backend.xp, grouping
    n_columns = points.shape[1]
    blocks = list(row_blocks(backend, len(rows), n_columns))
    # Measured from one of them, equal rows have their exact centre, and no scatter.
    origins = points.take(rows.take(sizes.cumsum() - 1), axis=0).astype(np.float64)
    sums, squares = xp.zeros(origins.shape), xp.empty(len(rows))
    for block in blocks:
        own = labels[block]
        first, stop = int(own[0]), int(own[-1]) + 1
        offsets = points.take(rows[block], axis=0) - origins.take(own, axis=0)
        cells = ((own - first)[:, None] * n_columns + xp.arange(n_columns)).ravel()
        totals = backend.sum_per_label(cells, offsets.ravel(), (stop - first) * n_columns)
        sums[first:stop] += totals.reshape(-1, n_columns)
    centers = origins + sums / sizes[:, None]
    for block in blocks:
        offsets = points.take(rows[block], axis=0) - centers.take(labels[block], axis=0)
        squares[block] = xp.einsum("ij,ij->i", offsets, offsets)
    return centers, backend.sum_per_label(labels, squares, len(sizes))


def _mean_squares(backend: Backend, points: Array, grouping: _Grouping) -> tuple[Array, Array]:
    """As `cluster_distances`: a mean squared distance is that to the centre plus the cluster's variance."""
    xp, (rows, labels, sizes) = backend.xp, grouping
    centers, scatter = _moments(backend, points, grouping)
    own, other = xp.empty(len(rows)), xp.empty(len(rows))
    for block in row_blocks(backend, len(rows), max(centers.shape) // 8 + 1):
        members = points.take(rows[block], axis=0).astype(np.float64)
        means = backend.distances(members, centers, Metric("sqeuclidean")) + scatter / sizes
        own[block], other[block] = own_and_nearest(xp, means, labels[block])
    return own, other
