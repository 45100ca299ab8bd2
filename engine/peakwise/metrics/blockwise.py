"""The scores of separation on host rows that do not fit in memory. Every pass reads them in order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, spill

from ..distances.lookups import own_and_nearest
from ..distances.spaces import Space
from ..validation import counting_from
from .groups import Grouping, goes_by_centers, group, mean_squares, moments, silhouettes

_VALUE_BYTES, _ROW_BYTES = 48, 128
_TILE_SIDE = 1024


class _Block(NamedTuple):
    start: int
    points: Array
    grouping: Grouping  # on the device
    clusters: Array  # on the host: the code of each of the grouping's clusters


def _blocks(
    backend: Backend, space: Space, X: Array, codes: Array, more_row_bytes: int = 0
) -> Iterator[_Block]:
    for rows in spill.runs(len(X), X.shape[1] * _VALUE_BYTES + _ROW_BYTES + more_row_bytes):
        grouping, clusters = group(codes[rows])
        with counting_from(rows.start):
            points = space.embed(backend, X[rows])
        if len(clusters):
            yield _Block(rows.start, points, Grouping(*map(backend.asarray, grouping)), clusters)


def moments_in_blocks(backend: Backend, space: Space, X: Array, codes: Array, k: int) -> tuple[Array, Array]:
    """As `moments`. Those of blocks are pooled as Chan, Golub and LeVeque do, which cancels no digits."""
    centers, scatter, sizes = np.zeros((k, X.shape[1])), np.zeros(k), np.zeros(k)
    for _, points, grouping, clusters in _blocks(backend, space, X, codes):
        more_centers, more_scatter, more = map(
            backend.to_host, (*moments(backend, points, grouping), grouping.sizes)
        )
        moves, share = more_centers - centers[clusters], more / (sizes[clusters] + more)
        scatter[clusters] += more_scatter + np.einsum("ij,ij->i", moves, moves) * sizes[clusters] * share
        centers[clusters] += moves * share[:, None]
        sizes[clusters] += more
    return backend.asarray(centers), backend.asarray(scatter)


def silhouettes_in_blocks(backend: Backend, space: Space, X: Array, codes: Array, sizes: Array) -> Array:
    """On the host; NaN for the rows that are not scored."""
    by_centers = goes_by_centers(space, len(sizes), int(sizes.sum()))
    values, k, sizes = spill.full(len(X), np.nan), len(sizes), backend.asarray(sizes)
    if by_centers:
        centers, scatter = moments_in_blocks(backend, space, X, codes, k)
    # A row takes its distances to a block's rows, which makes tiles about square, and its sums by cluster.
    n_bytes = spill.block_bytes() or 0
    tile_bytes = max(math.isqrt(16 * n_bytes), n_bytes // _TILE_SIDE)
    row_bytes = 32 * k + (0 if by_centers else tile_bytes)
    for start, points, (rows, labels, _), clusters in _blocks(backend, space, X, codes, row_bytes):
        labels = backend.asarray(clusters).take(labels)
        if by_centers:
            own, other = mean_squares(backend, points, rows, labels, centers, scatter / sizes)
        else:
            sums = _sum_distances(
                backend, space, points.take(rows, axis=0), _blocks(backend, space, X, codes, tile_bytes), k
            )
            own, other = own_and_nearest(backend.xp, sums.T / sizes, labels)
        found = silhouettes(backend, own, other, sizes.take(labels))
        values[start + backend.to_host(rows)] = backend.to_host(found)
        backend.report("blocks", start + len(points), len(X))
    return values


def _sum_distances(backend: Backend, space: Space, queries: Array, blocks: Iterator[_Block], k: int) -> Array:
    """For each cluster, from its rows to each query."""
    sums = backend.xp.zeros((k, len(queries)))
    for _, points, grouping, clusters in blocks:
        tile, first = backend.distances(points.take(grouping.rows, axis=0), queries, space.metric), 0
        for cluster, size in zip(clusters.tolist(), backend.to_host(grouping.sizes).tolist(), strict=True):
            sums[cluster] += tile[first : first + size].sum(axis=0, dtype=np.float64)
            first += size
    return sums
