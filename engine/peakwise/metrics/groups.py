"""Rows grouped by cluster, and what the scores of separation measure of the groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_random_state

from peakwise_kernels import Array, Backend, Metric, spill

from ..distances.lookups import own_and_nearest
from ..distances.spaces import Space, row_blocks
from ..labelling import NOISE
from ..validation import check_choice
from .labels import LABEL_BYTES, count_labels, encode_labels, map_labels

# Beyond one cluster for this many rows, going through the centres saves nothing.
_ROWS_PER_CENTER = 32
_FAR = 1e5  # times a cluster's spread


class Grouping(NamedTuple):
    rows: Array  # those that are scored, cluster by cluster
    labels: Array  # of each of them
    sizes: Array


def scored_codes(
    labels: ArrayLike,
    n_rows: int,
    noise: str,
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[Array, Array]:
    """Each row's cluster, numbered without gaps, or -1 if it is not scored; and the clusters' sizes."""
    check_choice("noise, without known classes,", noise, ("cluster", "drop"))
    codes, is_noise = encode_labels(labels, "labels")
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but there are {len(codes):,} labels.")
    for rows in spill.runs(n_rows, LABEL_BYTES) if noise == "drop" else ():
        codes[rows][is_noise[rows]] = NOISE
    if sample_size is not None:
        sample = _draw(codes, sample_size, check_random_state(0 if random_state is None else random_state))
        codes[:], codes[sample] = NOISE, codes[sample]
    sizes = count_labels(codes)[1:]
    if not (is_used := sizes > 0).all():
        codes = map_labels(np.append(np.cumsum(is_used) - 1, NOISE).take, codes)
    if not 2 <= is_used.sum() < sizes.sum():
        raise ValueError(
            "This score needs at least 2 clusters, and fewer clusters than rows. "
            f"There are {is_used.sum():,} among {sizes.sum():,} rows."
        )
    return codes, sizes[is_used].astype(np.int32)


def scored_rows(codes: Array) -> Array:
    rows, count = spill.zeros(len(codes) - int(count_labels(codes)[0]), np.int32), 0
    for run in spill.runs(len(codes), LABEL_BYTES):
        found = np.flatnonzero(codes[run] >= 0) + run.start
        rows[count : count + len(found)], count = found, count + len(found)
    return rows


def _draw(codes: Array, size: int, random: np.random.RandomState) -> Array:
    """The rows that scikit-learn would draw."""
    random.shuffle(rows := scored_rows(codes))
    return rows[:size]


def group(codes: Array) -> tuple[Grouping, Array]:
    """Also gives the code of each cluster that has rows."""
    counts = count_labels(codes)
    present = np.flatnonzero(counts[1:])
    # NumPy sorts narrow integers by radix.
    order = (codes + 1).astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    sizes = counts[1:][present].astype(np.int32)
    return Grouping(
        order[counts[0] :], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), sizes
    ), present


def moments(backend: Backend, points: Array, grouping: Grouping) -> tuple[Array, Array]:
    """Each cluster's centre, and its rows' total squared distance to it, in float64."""
    xp, (rows, own, sizes), k = backend.xp, grouping, len(grouping.sizes)
    partition, labels = backend.partition(points, None), xp.full(len(points), k, np.int32)
    labels[rows] = own

    def squares_around(spots: Array) -> Array:
        costs = partition.costs(np.vstack([spots, spots[:1]]), labels)
        return backend.to_host(backend.sum_per_label(labels, costs, k + 1))[:k]

    members, counts = partition.rows(backend.to_host(rows.take(sizes.cumsum() - 1))), backend.to_host(sizes)
    spreads = squares_around(members) / counts
    # Sums from one origin would lose a cluster that is far from it, as from a common fill value.
    if ((spreads > 0) & (np.square(members - partition.origin).sum(axis=1) / _FAR**2 > spreads)).any():
        origins, sums = members, _sum_offsets(backend, points, grouping, members)
    else:
        origins, sums = partition.origin, partition.sums(labels, k + 1)[0][:k, :-2]
    # Equal rows must have their exact centre, and no scatter.
    centers = np.where(spreads[:, None] > 0, origins + sums / counts[:, None], members)
    rounded = centers.astype(points.dtype)  # as rows are measured against them
    scatter = squares_around(rounded) - counts * np.square(centers - rounded).sum(axis=1)
    return backend.asarray(centers), backend.asarray(np.maximum(scatter, 0))


def _sum_offsets(backend: Backend, points: Array, grouping: Grouping, origins: Array) -> Array:
    """Of each cluster's rows from its own origin, on the host."""
    xp, n_columns, origins = backend.xp, points.shape[1], backend.asarray(origins.astype(np.float64))
    sums = xp.zeros(origins.shape)
    for block in row_blocks(backend, len(grouping.rows), n_columns):
        own = grouping.labels[block]
        first, stop = int(own[0]), int(own[-1]) + 1
        offsets = points.take(grouping.rows[block], axis=0) - origins.take(own, axis=0)
        cells = ((own - first)[:, None] * n_columns + xp.arange(n_columns)).ravel()
        totals = backend.sum_per_label(cells, offsets.ravel(), (stop - first) * n_columns)
        sums[first:stop] += totals.reshape(-1, n_columns)
    return backend.to_host(sums)


def goes_by_centers(space: Space, n_clusters: int, n_rows: int) -> bool:
    return space.metric.is_squared and n_clusters * _ROWS_PER_CENTER <= n_rows


def mean_squares(
    backend: Backend, points: Array, rows: Array, labels: Array, centers: Array, variances: Array
) -> tuple[Array, Array]:
    """As `cluster_distances`: a mean squared distance is that to the centre plus the cluster's variance."""
    xp = backend.xp
    own, other = xp.empty(len(rows)), xp.empty(len(rows))
    for block in row_blocks(backend, len(rows), max(centers.shape) // 8 + 1):
        members = points.take(rows[block], axis=0).astype(np.float64)
        means = backend.distances(members, centers, Metric("sqeuclidean")) + variances
        own[block], other[block] = own_and_nearest(xp, means, labels[block])
    return own, other


def silhouettes(backend: Backend, own: Array, other: Array, size: Array) -> Array:
    """From what `cluster_distances` gives, and the size of each row's cluster."""
    xp = backend.xp
    own = own * size / xp.maximum(size - 1, 1)
    larger = xp.maximum(own, other)
    return xp.where(size > 1, (other - own) / xp.where(larger > 0, larger, 1), 0)
