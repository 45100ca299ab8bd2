"""The radius of the covers: its default, and which rows lie within it."""

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Backend
from peakwise_kernels.rounding import reduced_limit

_QUANTILE, _SAMPLE = 0.1, 2000
_ROWS_PER_BLOCK = 256
# Far more than the relative rounding of a float64 distance. Bounds are loosened by it.
SLACK = 1e-9


def default_radius(backend: Backend, points: Array) -> float:
    """The 10% quantile of the distances among evenly spaced rows.

    Where that is 0, half the least distance between distinct ones, or 1 if all are equal.
    """
    size = min(len(points), _SAMPLE)
    if size == 1:
        return 1.0
    sample = points.take(backend.asarray(np.arange(size) * (len(points) - 1) // (size - 1)), axis=0)
    distances = _pair_distances(backend, sample)
    whole, share = divmod(_QUANTILE * (len(distances) - 1), 1)
    place = int(whole)
    distances = backend.xp.partition(distances, place)
    radius = float(distances[place])
    if share:
        radius += share * (float(distances[place + 1 :].min()) - radius)
    if radius:
        return radius
    distances = distances[distances > 0]
    return float(distances.min()) / 2 if len(distances) else 1.0


def _pair_distances(backend: Backend, points: Array) -> Array:
    """Each pair's, once."""
    xp, parts = backend.xp, []
    for start in range(0, len(points), _ROWS_PER_BLOCK):
        block, later = points[start : start + _ROWS_PER_BLOCK], points[start + _ROWS_PER_BLOCK :]
        parts.append(backend.distances(block, None)[xp.arange(len(block))[:, None] < xp.arange(len(block))])
        if len(later):
            parts.append(backend.distances(block, later).ravel())
    return xp.concatenate(parts)


class Reach:
    """Tests rows against one radius, on one backend."""

    def __init__(self, backend: Backend, radius: float) -> None:
        self.backend, self.radius = backend, radius
        self.limit = reduced_limit(EUCLIDEAN, radius, np.float64, inclusive=True)

    def is_covered(self, points: Array, centers: Array) -> Array:
        xp = self.backend.xp
        if not len(points) or not len(centers):
            return xp.zeros(len(points), bool)
        index = self.backend.build_index(centers, "kdtree")
        return self.backend.covers.count_within(index, points, xp.full(len(points), self.limit)) > 0
