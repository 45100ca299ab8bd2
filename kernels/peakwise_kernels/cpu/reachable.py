"""The backend's operations on the rows within a radius of each other."""

import math
from functools import partial
from typing import cast

import numpy as np

from ..backend import Array, Index
from ..rounding import reduced_limit
from . import forest, kdtree
from .machine import LANES, LEAF
from .metrics import measure_for
from .panels import aligned, pack, padded
from .reducers.beside import Beside
from .reducers.links import NO_MEMBER, Links, link_leaves
from .searches import CpuIndex, Searches

_LEAVES_PER_BLOCK = 2048


class RadiusSearches(Searches):
    def survey_within(
        self, index: Index, weights: Array | None, radius: float, enough: float
    ) -> tuple[Array, Array]:
        index, rows = cast(CpuIndex, index), index.order
        weigher = self._weigher(index, weights, math.nextafter(radius, math.inf), enough)
        found = self._nearest(
            index, rows, rows, index.panels, rows, rows, rows, 1, "density", radius, partial(Beside, weigher)
        )
        return weigher.totals[: len(rows)], found.indices[:, 0]

    def link_within(self, index: Index, is_member: Array, radius: float) -> Array:
        index = cast(CpuIndex, index)
        panels, n_rows, first_leaf = index.panels, len(is_member), kdtree.first_leaf_node(len(is_member))
        parents, keys = padded(is_member, np.int32), padded(index.order, np.int32, NO_MEMBER)
        parents -= 1
        first_members, is_joined = (
            np.full(2 * first_leaf, NO_MEMBER, np.int32),
            np.ones(2 * first_leaf, np.int8),
        )
        limit = reduced_limit(index.metric, radius, panels.dtype, inclusive=True)
        measure = measure_for(index.metric, panels.dtype)
        idle = int(is_member.argmax()) if index.route == "tiles" and is_member.any() else -1

        def reducer(n_slots: int) -> Links:
            roots = aligned((n_slots, LANES), np.int32)
            return Links(parents, keys, first_members, is_joined, index.boxes, limit, idle, roots)

        def link_own_leaves(start: int, stop: int) -> None:
            scratch = aligned((LEAF, LANES), panels.dtype), aligned((2, LEAF), np.int32)
            link_leaves(reducer(1), measure, panels, *scratch, start, stop)

        self.pool.run(link_own_leaves, len(panels), _LEAVES_PER_BLOCK)
        kdtree.summarize_branches(first_members, np.minimum)
        is_joined[:first_leaf] = first_members[:first_leaf] == NO_MEMBER
        self._search(index, panels, n_rows, reducer, "links", effort=0.5, sieved=True, looks_back=True)
        return self.find_roots(parents[:n_rows])

    def nearest_within(
        self, index: Index, is_member: Array, points: Array, radius: float, *, in_order: bool = False
    ) -> Array:
        is_grouped = in_order or index.route != "kdtree"
        targets = (
            np.arange(len(points), dtype=np.int32) if is_grouped else kdtree.spatial_order(points, self.pool)
        )
        keys, skipped = np.where(is_member, index.order, NO_MEMBER), np.full(len(points), NO_MEMBER)
        names, queries = np.arange(len(keys), dtype=np.int32), pack(points, targets, self.pool)
        found = self._nearest(index, keys, names, queries, targets, skipped, skipped, 1, "borders", radius)
        return found.indices[:, 0]

    def merge_sets(self, parents: Array, keys: Array, first: Array, second: Array) -> None:
        self.pool.map(forest.merge_sets, len(first), parents, keys, first, second)

    def label_rows(self, order: Array, roots: Array, labels: Array) -> Array:
        by_row = np.empty_like(labels)
        self.pool.map(forest.label_rows, len(order), order, roots, labels, by_row)
        return by_row

    def find_roots(self, parents: Array) -> Array:
        roots = np.empty_like(parents)
        self.pool.map(forest.find_roots, len(parents), parents, roots)
        return roots
