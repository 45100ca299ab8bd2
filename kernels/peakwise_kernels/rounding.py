"""Turns radii into bounds on squared distances, which is what kernels compare."""

import math
from typing import Any

import numpy as np


def squared_limit(radius: float, dtype: Any, *, inclusive: bool) -> float:
    """The largest squared distance whose rounded root is below `radius` (or, if `inclusive`, equal to it)."""
    largest = np.finfo(dtype).max

    def within(squared: Any) -> bool:
        distance = float(np.sqrt(squared))
        return distance <= radius if inclusive else distance < radius

    limit = largest.dtype.type(min(radius * radius, float(largest)))
    while limit < largest and within(np.nextafter(limit, largest)):
        limit = np.nextafter(limit, largest)
    while not within(limit):
        limit = np.nextafter(limit, -largest)
    return float(limit)


def gaussian_margin(radius: float, weight_ratio: float, dtype: Any) -> float:
    """The squared distance past the nearest row from which all terms together are below rounding.

    `weight_ratio` is the total weight over the smallest.
    """
    return radius * radius * math.log(weight_ratio / float(np.finfo(dtype).eps))
