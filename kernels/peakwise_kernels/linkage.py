"""What a device must offer for hierarchical clustering.

Where merges tie, the pair whose numbers have the least exclusive-or goes first. Both sides of a pair see that
order alike, and it pairs tied clusters off, where "the lowest number" would queue them all behind one.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from .backend import Array, Graph, Index
from .metric import Metric

NO_LINK = -1
# Covers the rounding of a product that stands in for a quotient, in float32 too.
ROUNDING_MARGIN = 1 + 2.0**-20
_VALUES_PER_BAND = 1 << 22


class Rule(IntEnum):
    """How far a merged cluster is from the others. From WARD on, a matrix holds squared distances."""

    SINGLE = 0
    COMPLETE = 1
    AVERAGE = 2
    WEIGHTED = 3
    WARD = 4
    CENTROID = 5
    MEDIAN = 6

    @property
    def has_centers(self) -> bool:
        return self >= Rule.WARD

    @property
    def is_reducible(self) -> bool:
        """Whether a merged cluster is never nearer to another than the nearer of its parts was."""
        return self <= Rule.WARD


class Links(NamedTuple):
    """Per position: the nearest row with another label or, with NO_LINK, a lower bound on its distance."""

    lengths: Array
    targets: Array


class Condensed(NamedTuple):
    """Distances between clusters, in SciPy's condensed form. A merged cluster keeps its lower slot."""

    values: Array
    n_slots: int
    slots: Array  # per cluster, ascending
    sizes: Array


class Linking(Protocol):
    """Queries are given in ascending order, with no repeats."""

    def nearest_foreign(self, index: Index, labels: Array, positions: Array, bounds: Array) -> Links:
        """For each of `positions`, the nearest row with another label; ties go to the earlier input row.

        Where that is beyond the query's bound, the answer may be the bound and NO_LINK.
        """

    def cheapest_partners(self, index: Index, numbers: Array, spreads: Array, positions: Array) -> Links:
        """For each of `positions`, the other row with the least distance / √(the sum of both spreads)."""

    def renew_links(self, graph: Graph, labels: Array, links: Links) -> None:
        """Move each link that ends in its own label on to the first foreign row in its list, if any."""

    def shortest_links(self, order: Array, labels: Array, n_labels: int, links: Links) -> Array:
        """The position with each label's shortest link, or NO_LINK. Ties go to the earliest pair of rows."""

    def condensed_distances(self, X: Array, metric: Metric) -> Array: ...

    def nearest_in_matrix(self, matrix: Condensed, asking: Array) -> Links:
        """The nearest other cluster to each of these."""

    def merge_in_matrix(self, matrix: Condensed, mates: Array, rule: Rule) -> None:
        """Update the values for each cluster joining its mate; one that stays as it is names itself."""


def spreads_of(xp: Any, sizes: Array, rule: Rule) -> Array:
    """A merge's squared height is the squared distance of the centres over the sum of their spreads."""
    return 0.5 / sizes if rule is Rule.WARD else xp.full(len(sizes), 0.5)


def reduced_bounds(xp: Any, metric: Metric, bounds: Array) -> Array:
    """Finite reduced distances that are no less than those of these distances."""
    largest, bounds = np.finfo(bounds.dtype), bounds.astype(np.float64)
    if metric.name in ("euclidean", "periodic", "haversine"):
        bounds = (bounds / metric.sphere_radius) ** 2  # a chord is shorter than its arc
    elif metric.name == "cosine":
        bounds = 2 * bounds
    return xp.minimum(bounds * 1.001 + float(largest.tiny), float(largest.max)).astype(largest.dtype)


def row_start(n_slots: int, slot: Any) -> Any:
    """Add a higher slot to get the place of the pair in a condensed matrix."""
    return (slot * (2 * n_slots - slot - 3) >> 1) - 1


def condense(xp: Any, n_rows: int, dtype: Any, band: Callable[[int, int], Array]) -> Array:
    """`band(top, bottom)` gives those rows of a square matrix, from column `top` on."""
    values = xp.empty(n_rows * (n_rows - 1) // 2, dtype)
    height, filled = max(1, min(n_rows // 16 + 64, _VALUES_PER_BAND // n_rows)), 0
    for top in range(0, n_rows - 1, height):
        rows = band(top, min(top + height, n_rows))
        upper = rows[xp.arange(rows.shape[1]) > xp.arange(len(rows))[:, None]]
        values[filled : filled + len(upper)] = upper
        filled += len(upper)
    return values
