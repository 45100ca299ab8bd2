"""What a device must offer for sums and borders over the pairs within a radius."""

from typing import Any, Protocol

import numpy as np

from .backend import Array, Index
from .metric import Metric

NO_LABEL = 2**31 - 1
POTENTIAL_ERROR = 2e-4
# Beyond this (distance / radius)² a term is below 2e-14.
POTENTIAL_REACH = 32.0


class Fields(Protocol):
    """The index is one of the device's own, on an exact route."""

    def potentials(self, index: Index, weights: Array, radii: Array) -> Array:
        """For each of these ascending host radii, each row's sum of weight * exp(-(distance / radius)²).

        The row itself is included. All radii share one pass, and a term may be off by POTENTIAL_ERROR of
        its weight. The result has one line per radius.
        """

    def highest_per_label(
        self,
        index: Index,
        labels: Array,
        values: Array,
        radii: Array,
        positions: Array,
        after: Array,
        width: int,
    ) -> tuple[Array, Array]:
        """For each of the ascending `positions`: the lower labels around it, and the highest value of each.

        Two rows count if they are at most as far apart as the smaller of their labels' host `radii`. Both
        results are (width, positions), and hold the lowest labels above `after`, then NO_LABEL.
        """


def reduced_limits(metric: Metric, radii: Array, dtype: Any) -> Array:
    """For each of many radii, the largest reduced distance whose rounded distance is at most that."""
    largest = np.finfo(dtype).max
    word = np.dtype(f"i{largest.itemsize}").type
    # Floats that are not negative order like their bits, so the answer is found one bit at a time.
    found = np.zeros(len(radii), word)
    for bit in reversed(range(8 * largest.itemsize - 1)):
        trial = np.minimum(found | word(1 << bit), largest.view(word))
        found = np.where(metric.distance(trial.view(dtype)) <= radii, trial, found)
    return found.view(dtype)
