"""What a device must offer for fuzzy memberships and stream updates.

With squared distances D to the centres and a fuzzifier m, a row's *closeness* to centre i is
t = (min D / D_i)^(1 / (m - 1)), which cannot overflow, and its *membership* is u = t / sum t. The nearest
centres have a closeness of 1 even at distance 0. Whatever has one entry per centre is a NumPy array on every
backend.
"""

from typing import NamedTuple, Protocol

from .backend import Array


class Step(NamedTuple):
    """One round of weighted fuzzy c-means."""

    centers: Array  # the means under w u^m, in the rows' type; a centre that gets no weight stays
    weights: Array  # the sum of w u, for the centres as they were, like all that follows
    inertia: float  # the sum of w min D
    objective: float  # the sum of w u^m D
    move: float  # the longest, over the root of the rows' variance within and between the clusters
    gain: float  # what all the moves take from the objective


class Blend(Protocol):
    """Weighted rows that are shared out among centres round after round."""

    def step(self, centers: Array) -> Step:
        """The centres have the rows' type. Sums repeat exactly."""

    @property
    def labels(self) -> Array:
        """Each row's nearest centre in the last step, ties to the first. The next may reuse the array."""

    @property
    def costs(self) -> Array:
        """Each row's squared distance to that centre, likewise."""


class MicroClusters(NamedTuple):
    """HPStream's clusters, one in each of the first places. The arrays have one place to spare."""

    weights: Array
    means: Array  # (places, columns)
    variances: Array  # (places, columns): kept instead of sums of squares, which cancel far from the origin
    numbers: Array  # int64
    last_rows: Array  # int64: when each last took a row


class Walk(NamedTuple):
    """How far HPStream has come."""

    n_clusters: int
    n_rows: int
    n_numbers: int  # that have been given out
    variance: float  # of the last grown cluster that took a row; it serves young ones while none is grown


class Absorbing(NamedTuple):
    """How rows join micro-clusters."""

    dimensions: float  # how many a cluster has on average
    spread: float  # a cluster's limit, in radii
    fading: float  # of all weights, for each row
    young: float  # below this weight, a cluster's radius is at least the average one


class Memberships(Protocol):
    def blend(self, X: Array, weights: Array | None, m: float, negligible: float) -> Blend:
        """A closeness below `negligible` counts as 0, as does one near the underflow of the rows' type."""

    def table(self, X: Array, centers: Array, m: float) -> Array:
        """Each row's membership of each centre."""

    def nearest_projected(self, X: Array, means: Array, shares: Array, limits: Array) -> Array:
        """For float64 rows, the int32 cluster with the least sum of `shares` * |row - mean|.

        Ties go to the least sum of |row - mean|, and then to the first. Past that cluster's limit it is -1.
        """

    def absorb(
        self, X: Array, clusters: MicroClusters, has_varied: Array, walk: Walk, rule: Absorbing
    ) -> tuple[Array, Walk]:
        """Take float64 rows one by one, as HPStream does, and give the number of each one's cluster.

        Only the columns in `has_varied` count. That and the clusters are updated in place.
        The work is sequential, so it runs on the CPU.
        """


def least_ratio(m: float, negligible: float, itemsize: int) -> float:
    """The min D / D below which a closeness is negligible, or the product of the two would underflow."""
    tiny = 1e-36 if itemsize == 4 else 1e-300
    return float(max(negligible ** (m - 1), tiny ** ((m - 1) / m), tiny))
