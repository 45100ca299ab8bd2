"""Ward, centroid and median linkage of rows. A cluster is its centre and its size, so memory is linear."""

import math
from functools import cached_property

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Backend, Metric, Route
from peakwise_kernels.cpu.linkage.center_store import sweep_centers
from peakwise_kernels.cpu.linkage.matrix_store import sweep_matrix
from peakwise_kernels.cpu.linkage.sweep import Sweep
from peakwise_kernels.linkage import Condensed, Links, Rule, condense, spreads_of

from ..neighbors.costs import estimate_costs
from .rounds import FEW_CLUSTERS, merge_all
from .tree import MergeTree

# The costs are for neighbour lists. A kd-tree finds one partner more cheaply, and the sweep has no filter.
_TREE_IN_ROUNDS, _TREE_IN_SWEEP = 2.5, 0.9
_WIDE = 24  # columns, from which few clusters are better measured once, into a matrix
_LARGEST_SQUARED = 2.0**400  # beyond this, a square times a cluster's size could overflow


def link_centers(backend: Backend, points: Array, sizes: Array, rule: Rule) -> MergeTree:
    centers, unit = as_centers(backend, points)
    tree = merge_all(backend, _Centers(backend, centers, sizes, rule), len(points), rule)
    return MergeTree(tree.pairs, tree.heights * unit)


def as_centers(backend: Backend, points: Array) -> tuple[Array, float]:
    """A float64 copy with the same differences to the bit, in the unit that is returned with it.

    Means of values far from the origin would lose digits. A column whose values are all within a factor of
    two can be measured from one of them, as such a subtraction never rounds.
    """
    xp, centers = backend.xp, points.astype(np.float64)
    if points.dtype == np.float32:
        return centers, 1.0
    first = points[0]
    is_far = (xp.abs(points - first) <= xp.abs(first) / 2).all(axis=0)
    centers -= xp.where(is_far, first, 0.0)
    unit = safe_unit(max(float(centers.max()), -float(centers.min())))
    centers /= unit
    return centers, unit


def safe_unit(magnitude: float) -> float:
    return math.ldexp(1.0, max(0, math.frexp(magnitude / _LARGEST_SQUARED)[1])) if magnitude else 1.0


class _Centers:
    def __init__(self, backend: Backend, centers: Array, sizes: Array, rule: Rule) -> None:
        self.backend, self.centers, self.sizes, self.rule = backend, centers, sizes, rule
        self.numbers = backend.xp.arange(len(centers), dtype=np.int32)

    @cached_property
    def _routes(self) -> tuple[Route, Route]:
        """Of the rounds and of the sweep."""
        costs = estimate_costs(self.backend, self.centers, EUCLIDEAN)
        if costs.kdtree >= _TREE_IN_SWEEP * self.centers.size:
            return "tiles", "tiles"
        return "kdtree" if costs.kdtree < _TREE_IN_ROUNDS * costs.tiles else "tiles", "kdtree"

    @property
    def is_indexed(self) -> bool:
        return self._routes[0] == "kdtree"

    def nearest(self, asking: Array) -> Links:
        backend, xp, count = self.backend, self.backend.xp, len(self.centers)
        index = backend.build_index(self.centers, self._routes[0])
        order = index.order
        # Searches go in the index's order, so that those of one packet are close together.
        turns = xp.full(count, -1, np.int32)
        turns[asking] = xp.arange(len(asking), dtype=np.int32)
        turns = turns.take(order)
        positions, spreads = xp.flatnonzero(turns >= 0), spreads_of(xp, self.sizes.take(order), self.rule)
        found = backend.linking.cheapest_partners(index, self.numbers.take(order), spreads, positions)
        answers = backend.positions(turns.take(positions), len(asking))
        return Links(found.lengths.take(answers), order.take(found.targets).take(answers))

    def merge(self, mates: Array, kept: Array, survivors: Array) -> None:
        gone = mates.take(kept)
        own, sizes = self.centers.take(kept, axis=0), self.sizes.take(kept) + self.sizes.take(gone)
        shares = (self.sizes.take(gone) / sizes)[:, None]
        self.centers[kept], self.sizes[kept] = own + (self.centers.take(gone, axis=0) - own) * shares, sizes
        self.centers, self.sizes, self.numbers = (
            values.take(survivors, axis=0) for values in (self.centers, self.sizes, self.numbers)
        )

    def finish(self, sweep: Sweep) -> None:
        to_host, (count, n_columns) = self.backend.to_host, self.centers.shape
        sizes = to_host(self.sizes)
        if not 1 < count <= FEW_CLUSTERS or n_columns < _WIDE:
            sweep_centers(sweep, to_host(self.centers), sizes, self.rule, self._routes[1])
            return
        squares = to_host(self.backend.linking.condensed_distances(self.centers, Metric("sqeuclidean")))
        if (spreads := spreads_of(np, sizes, self.rule)).min() < 0.5:
            squares /= condense(
                np, count, np.float64, lambda top, bottom: spreads[top:bottom, None] + spreads[top:]
            )
        with sweep.in_squares():
            sweep_matrix(sweep, Condensed(squares, count, np.arange(count), sizes), self.rule)
