"""Turns radii into bounds on reduced distances, which is what kernels compare."""

import bisect
import functools
import math
from typing import Any

import numpy as np

from .metric import Metric

_ULPS = 7  # a guess is rarely off by more


@functools.lru_cache(64)  # one fit asks several times
def reduced_limit(metric: Metric, radius: float, dtype: Any, *, inclusive: bool) -> float:
    """The largest reduced distance whose rounded distance is below `radius` (or, if `inclusive`, equal)."""
    largest = np.finfo(dtype).max
    word = np.dtype(f"i{largest.itemsize}").type

    # Floats that are not negative order like their bits.
    def distance(bits: int) -> float:
        return float(metric.distance(word(bits).view(dtype)))

    search = bisect.bisect_right if inclusive else bisect.bisect_left
    if 0 < (guess := roughly_reduced(metric, float(radius))) < float(largest) / 2:
        centre = int(largest.dtype.type(guess).view(word))
        near = np.arange(max(centre - _ULPS, 0), centre + _ULPS, dtype=word).view(dtype)
        if 0 < (n_within := search(metric.distance(near).tolist(), radius)) < len(near):
            return float(near[n_within - 1])
    n_within = search(range(int(largest.view(word)) + 1), radius, key=distance)
    return float(word(n_within - 1).view(dtype)) if n_within else -1.0


def roughly_reduced(metric: Metric, distance: Any) -> Any:
    """Undoes `metric.distance`, to within rounding."""
    if metric.name in ("euclidean", "periodic"):
        return distance * distance
    scaled = distance / metric.scaling[0]
    return 4 * np.sin(np.minimum(scaled, math.pi / 2)) ** 2 if metric.name == "haversine" else scaled


def first_beyond(metric: Metric, radius: float, dtype: Any) -> float:
    """The smallest reduced distance whose rounded distance is more than `radius`."""
    if radius == math.inf:
        return math.inf
    with np.errstate(over="ignore", under="ignore"):
        limit = np.dtype(dtype).type(reduced_limit(metric, radius, dtype, inclusive=True))
        return float(np.nextafter(limit, np.inf))


def gaussian_margin(metric: Metric, radius: float, weight_ratio: float, dtype: Any) -> float:
    """The reduced distance past the nearest row from which all terms together are below rounding.

    `weight_ratio` is the total weight over the smallest. One margin serves however far the nearest row is,
    because every metric's square is convex in its reduced distance.
    """
    negligible = radius * math.sqrt(math.log(weight_ratio / float(np.finfo(dtype).eps)))
    return reduced_limit(metric, negligible, dtype, inclusive=True)


def squares_error(dtype: Any, n_columns: int) -> tuple[float, float]:
    """The factor by which a computed squared distance can be off, and how far underflow can move it."""
    limits = np.finfo(dtype)
    return (1 - float(limits.eps) / 2) ** -(n_columns + 2), n_columns * float(limits.smallest_subnormal)
