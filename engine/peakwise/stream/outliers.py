"""Keeps a few far rows from spoiling a stream's summary, which could not be made again."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from peakwise_kernels import Array, Backend

_FAR = 1000  # times an ordinary squared distance to the nearest centre
_MOST_FAR = 0.05  # of a chunk, and 2 rows more


class Outliers(NamedTuple):
    """Row numbers, on the host."""

    far: Array = np.empty(0, np.int64)
    lone: Array = np.empty(0, np.int64)  # those that are far from all but one other too, and so in no cluster


def find_outliers(backend: Backend, rows: Array, costs: Array, usual: float) -> Outliers:
    """A far row is about as far from one centre as from any other, so it would drag them all along.

    `costs` are squared distances to the nearest centres, and `usual` is that of earlier rows.
    """
    if float(costs.max()) <= _FAR * usual:
        return Outliers()
    last_ordinary = len(rows) - 1 - min(2 + int(_MOST_FAR * len(rows)), len(rows) // 4)
    limit = _FAR * max(usual, float(backend.xp.partition(costs, last_ordinary)[last_ordinary]))
    far = backend.xp.flatnonzero(costs.astype(np.float64) > limit)
    if not limit or not len(far):
        return Outliers()
    points, far = backend.to_host(rows[far]), backend.to_host(far)
    return Outliers(far, far[np.ravel(KDTree(points).query(points, [3])[0]) ** 2 > limit])


def without(backend: Backend, rows: Array, numbers: Array) -> Array:
    return rows[backend.asarray(np.delete(np.arange(len(rows)), numbers))] if len(numbers) else rows


def extent(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """Each column's range, less a few values at either end if they would more than double it."""
    few = min(2 + len(rows) // 1000, len(rows) // 20)
    ranks = backend.asarray(np.array([0, few, len(rows) - 1 - few, len(rows) - 1]))
    lowest, low, high, highest = backend.to_host(backend.xp.sort(rows, axis=0)[ranks]).astype(float)
    reach = np.where(low < high, high - low, np.inf)
    return np.where(low - lowest > reach, low, lowest), np.where(highest - high > reach, high, highest)
