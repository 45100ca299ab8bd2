"""The backend's operations on the rows within a radius of each other."""

import math
from typing import cast

import numpy as np

from ..backend import Array, Index
from . import kdtree
from .searches import CudaIndex, Searches, limit_of

_NO_MEMBER = 2**31 - 1
# Each round of linking takes runs of positions that are this many bits longer; the first takes leaves.
_BITS_PER_ROUND = 5
_ALL_BITS = 31


class RadiusSearches(Searches):
    def survey_within(
        self, index: Index, weights: Array | None, radius: float, enough: float
    ) -> tuple[Array, Array]:
        totals = self.weight_within(index, weights, math.nextafter(radius, math.inf), enough)
        return totals, self.xp.full(len(totals), -1, np.int32)

    def link_within(self, index: Index, is_member: Array, radius: float) -> Array:
        xp, index, n_rows = self.xp, cast(CudaIndex, index), len(is_member)
        roots, limit = (
            xp.where(is_member, self._count_to(n_rows), -1),
            limit_of(index, radius, inclusive=True),
        )
        forest = roots.copy(), index.order
        if index.tree is None or index.filter is not None:
            self.search(
                index, "Links", (forest, None, None, None, limit, 0, _ALL_BITS), "links", index.points
            )
            return self.find_roots(forest[0])
        members, all_bits = self._member_ranges(roots), (n_rows - 1).bit_length()
        for done_bits in range(0, all_bits, _BITS_PER_ROUND):
            self.report("links", n_rows * done_bits // all_bits, n_rows)
            lowest, highest = self._member_ranges(roots)
            joined_roots, run_bits = xp.where(lowest == highest, lowest, -1), done_bits + _BITS_PER_ROUND
            fields = forest, *members, joined_roots, limit, done_bits, min(run_bits, _ALL_BITS)
            self.search(index, "Links", fields, None, index.points)
            roots = self.find_roots(forest[0])
        self.report("links", n_rows, n_rows)
        return roots

    def nearest_within(
        self, index: Index, is_member: Array, points: Array, radius: float, *, in_order: bool = False
    ) -> Array:
        index = cast(CudaIndex, index)
        keys = self._with_ranges(index, self.xp.where(is_member, index.order, _NO_MEMBER))
        found = self._empty_graph(index, len(points), 1)
        for targets, queries in self._batches(points, "tiles" if in_order else index.route, "borders"):
            skipped = self.xp.full(len(targets), _NO_MEMBER, np.int32)
            fields = *keys, skipped, skipped, None, targets
            self._find_nearest(index, fields, found, None, queries, radius=radius)
        return found.indices[:, 0]

    def merge_sets(self, parents: Array, keys: Array, first: Array, second: Array) -> None:
        pairs = self._as(first, np.int32), self._as(second, np.int32)
        self.launch("merge_sets", np.float64, len(first), (parents, keys), *pairs, len(first))

    def label_rows(self, order: Array, roots: Array, labels: Array) -> Array:
        by_row = self.xp.empty_like(labels)
        by_row[order] = self.xp.where(roots < 0, -1, labels.take(roots))
        return by_row

    def find_roots(self, parents: Array) -> Array:
        roots = self.xp.empty_like(parents)
        self.launch("find_roots", np.float64, len(roots), (parents, None), len(roots), roots)
        return roots

    def _member_ranges(self, values: Array) -> tuple[Array, Array]:
        """Each node's lowest and highest value, leaving out -1."""
        lows = kdtree.node_lows(self.xp, self.xp.where(values < 0, _NO_MEMBER, values), _NO_MEMBER)
        return lows, kdtree.node_highs(self.xp, values, -1)
