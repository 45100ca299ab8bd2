"""Upper bounds on the rows' numbers of neighbours, which spare the walk most exact counts."""

import math
from typing import Protocol

import numpy as np

from peakwise_kernels import Array, Index
from peakwise_kernels.covers import ROWS_PER_BOX

from .radius import SLACK, Reach

_LEVELS_PER_STEP = 3
_UNDERFLOW = 1e-150  # lengths below it lose digits when squared
_SAMPLE = 1024
_MINOR = 0.02  # of the squared radius: what the columns that a shadow lacks add to a usual squared distance


class Bounds(Protocol):
    """Of *nodes*, each of which stands for some rows."""

    opened_share: float  # of the waiting nodes, in a round

    def top(self) -> Array:
        """Nodes that stand for all rows."""

    def open(self, nodes: Array) -> tuple[Array, Array]:
        """The smaller nodes, and the rows, that take their place."""

    def most_neighbors(self, nodes: Array) -> Array:
        """No row of a node has more."""

    def is_covered(self, nodes: Array, centers: Array) -> Array:
        """Whether the centres surely cover all rows of a node."""


class Balls:
    """A ball around each node of the kd-tree, loose enough for any rounding."""

    opened_share = 1 / 16

    def __init__(self, reach: Reach, index: Index) -> None:
        self.reach, self.index, self.xp = reach, index, reach.backend.xp
        self.lows, self.highs = reach.backend.covers.boxes(index)
        self.first_leaf = len(self.lows) // 2

    def top(self) -> Array:
        """The nodes from which whole steps lead to the leaves."""
        first = 1 << (self.first_leaf.bit_length() - 1) % _LEVELS_PER_STEP
        return self._with_rows(self.xp.arange(first, 2 * first))

    def open(self, nodes: Array) -> tuple[Array, Array]:
        """The nodes a step below the branches, and the rows of the leaves."""
        is_leaf, order = nodes >= self.first_leaf, self.index.order
        positions = self._spread(nodes[is_leaf] - self.first_leaf, ROWS_PER_BOX)
        below = self._spread(nodes[~is_leaf], 1 << _LEVELS_PER_STEP)
        return self._with_rows(below), order.take(positions[positions < len(order)])

    def most_neighbors(self, nodes: Array) -> Array:
        middles, radii = self._balls(nodes)
        return self.reach.backend.covers.count_within(self.index, middles, (self.reach.radius + radii) ** 2)

    def is_covered(self, nodes: Array, centers: Array) -> Array:
        backend = self.reach.backend
        if not len(nodes) or not len(centers):
            return self.xp.zeros(len(nodes), bool)
        middles, radii = self._balls(nodes)
        rest = self.reach.radius - radii
        counts = backend.covers.count_within(backend.build_index(centers, "kdtree"), middles, rest**2)
        return (counts > 0) & (rest > 0)

    def _balls(self, nodes: Array) -> tuple[Array, Array]:
        lows, highs = self.lows[nodes], self.highs[nodes]
        middles = (lows + highs) / 2
        radii = self.xp.sqrt((self.xp.maximum(middles - lows, highs - middles) ** 2).sum(axis=1))
        return middles, radii + (radii + self.reach.radius) * SLACK + _UNDERFLOW

    def _spread(self, numbers: Array, factor: int) -> Array:
        return (numbers[:, None] * factor + self.xp.arange(factor)).ravel()

    def _with_rows(self, nodes: Array) -> Array:
        return nodes[self.xp.isfinite(self.lows[nodes][:, 0])]


class Shadows:
    """A node is a row. Without some columns it can only have more neighbours, which are quicker to count."""

    opened_share = 1 / 64

    def __init__(self, reach: Reach, points: Array, columns: Array) -> None:
        backend, self.reach, self.points = reach.backend, reach, points
        index = backend.build_index(points.take(backend.asarray(columns), axis=1), "kdtree")
        self.counts = backend.xp.empty(len(points), np.int64)
        self.counts[index.order] = count_neighbors(reach, index)

    def top(self) -> Array:
        return self.reach.backend.xp.arange(len(self.points))

    def open(self, nodes: Array) -> tuple[Array, Array]:
        return nodes[:0], nodes

    def most_neighbors(self, nodes: Array) -> Array:
        return self.counts.take(nodes)

    def is_covered(self, nodes: Array, centers: Array) -> Array:
        return self.reach.is_covered(self.points.take(nodes, axis=0), centers)


def count_neighbors(reach: Reach, index: Index) -> Array:
    """Of each position, itself included."""
    return reach.backend.weight_within(index, None, math.nextafter(reach.radius, math.inf)).astype(np.int64)


def major_columns(reach: Reach, points: Array) -> Array:
    """On the host, and in order: all but those that hardly decide which rows are neighbours."""
    sample = points[:: max(len(points) // _SAMPLE, 1)]
    variances = reach.backend.to_host(((sample - sample.mean(axis=0)) ** 2).mean(axis=0))
    order = np.argsort(variances, kind="stable")
    return np.sort(order[np.sqrt(2 / _MINOR * variances[order].cumsum()) > reach.radius])
