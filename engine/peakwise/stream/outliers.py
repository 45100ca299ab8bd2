"""Keeps a few far rows from spoiling a stream's summary, which could not be made again."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from peakwise_kernels import Array, Backend

_FAR = 1000  # times an ordinary squared distance to the nearest centre
_MOST_FAR = 0.05  # of a chunk, and 2 rows more
# So many far rows are a cluster: if they are not far from each other, and if nearer than to a centre.
_TIGHT_GROUP, _LOOSE_GROUP = 3, 6


class Outliers(NamedTuple):
    """Row numbers, on the host."""

    far: Array = np.empty(0, np.int64)
    lone: Array = np.empty(0, np.int64)  # those of them that form no cluster with others


def find_outliers(backend: Backend, rows: Array, centers: Array, costs: Array, usual: float) -> Outliers:
    """A far row is about as far from one centre as from another, so it would drag them all along.

    `costs` are squared distances to the nearest centres, and `usual` is that of earlier rows.
    """
    if float(costs.max()) <= _FAR * usual:
        return Outliers()
    last_ordinary = len(rows) - 1 - min(2 + int(_MOST_FAR * len(rows)), len(rows) // 4)
    limit = _FAR * max(usual, float(backend.xp.partition(costs, last_ordinary)[last_ordinary]))
    span = float(np.square(np.ptp(centers, axis=0), dtype=np.float64).sum())
    far = backend.xp.flatnonzero(costs.astype(np.float64) > max(limit, span))
    if not limit or not len(far):
        return Outliers()
    points, costs, far = map(backend.to_host, (rows[far], costs[far], far))
    few, many = np.square(KDTree(points).query(points, [_TIGHT_GROUP, _LOOSE_GROUP])[0]).T
    return Outliers(far, far[(few > limit) & (many > costs / 2)])


def without(backend: Backend, rows: Array, numbers: Array) -> Array:
    return rows[backend.asarray(np.delete(np.arange(len(rows)), numbers))] if len(numbers) else rows
