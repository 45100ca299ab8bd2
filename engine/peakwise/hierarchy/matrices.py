"""Linkage through a condensed matrix of all distances, which every rule can update."""

from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend, Metric
from peakwise_kernels.cpu.linkage.growth import grow_tree
from peakwise_kernels.cpu.linkage.matrix_store import sweep_matrix
from peakwise_kernels.cpu.linkage.sweep import Sweep
from peakwise_kernels.linkage import Condensed, Links, Rule, condense, row_start

from ..validation import on_host
from .centers import safe_unit
from .rounds import merge_all
from .tree import MergeTree, in_order_of_height

# With no more than this share of the slots in use, their distances are gathered for the sweep.
_SPARSE = 1 / 8
_CACHED_ROWS = 1024
_WITHOUT_MATRIX = (
    "Single, Ward, centroid and median linkage of rows need no such matrix, nor does any linkage with "
    "connectivity."
)


def require_matrix_memory(
    backend: Backend, n_rows: int, dtype: Any, n_copies: int = 1, remedy: str = _WITHOUT_MATRIX
) -> None:
    n_bytes = n_rows * (n_rows - 1) // 2 * np.dtype(dtype).itemsize
    size = f"The distances between {n_rows:,} rows take {n_bytes:,} bytes in {np.dtype(dtype)}"
    copies = f", and are held {n_copies} times" if n_copies > 1 else ""
    backend.require_memory(n_bytes * n_copies, f"{size}{copies}. {remedy}")


def link_single(backend: Backend, values: Array, n_rows: int) -> MergeTree:
    """`values` is square or condensed, and is only read."""
    rows, heights = grow_tree(
        on_host(values), n_rows, lambda done: backend.report("merges", done, n_rows - 1)
    )
    return in_order_of_height(np.column_stack([rows[:-1], rows[1:]]), heights)


def link_measured(backend: Backend, points: Array, metric: Metric, sizes: Array, rule: Rule) -> MergeTree:
    require_matrix_memory(backend, len(points), points.dtype)
    order = backend.xp.arange(len(points), dtype=np.int32)
    if len(points) > _CACHED_ROWS:  # clusters that merge then share cache lines
        order = backend.build_index(points, "kdtree").order
    values = backend.linking.condensed_distances(points.take(order, axis=0), metric)
    tree = link_matrix(backend, values, sizes.take(order), rule)
    return MergeTree(backend.to_host(order)[tree.pairs], tree.heights)


def link_matrix(backend: Backend, values: Array, sizes: Array, rule: Rule) -> MergeTree:
    """`values` is used up. Under a rule with centres it is float64."""
    count, unit = len(sizes), safe_unit(float(values.max())) if rule.has_centers else 1.0
    if rule.has_centers:
        values /= unit
        values *= values
    matrix = Condensed(values, count, backend.xp.arange(count, dtype=np.int32), sizes)
    tree = merge_all(backend, _Matrix(backend, matrix, rule), count, rule)
    return MergeTree(tree.pairs, np.sqrt(tree.heights) * unit) if rule.has_centers else tree


class _Matrix:
    is_indexed = False

    def __init__(self, backend: Backend, matrix: Condensed, rule: Rule) -> None:
        self.backend, self.matrix, self.rule = backend, matrix, rule

    def nearest(self, asking: Array) -> Links:
        return self.backend.linking.nearest_in_matrix(self.matrix, asking)

    def merge(self, mates: Array, kept: Array, survivors: Array) -> None:
        self.backend.linking.merge_in_matrix(self.matrix, mates, self.rule)
        slots, sizes = self.matrix.slots, self.matrix.sizes
        sizes[kept] = sizes.take(kept) + sizes.take(mates.take(kept))
        self.matrix = self.matrix._replace(slots=slots.take(survivors), sizes=sizes.take(survivors))

    def finish(self, sweep: Sweep) -> None:
        xp, to_host = self.backend.xp, self.backend.to_host
        values, n_slots, slots, sizes = self.matrix
        if (count := len(slots)) <= _SPARSE * n_slots:
            starts, whole = row_start(n_slots, slots.astype(np.int64)), values

            def band(top: int, bottom: int) -> Array:
                return whole.take(starts[top:bottom, None] + slots[top:])

            values, n_slots, slots = (
                condense(xp, count, whole.dtype, band),
                count,
                xp.arange(count, dtype=np.int32),
            )
        sweep_matrix(sweep, Condensed(to_host(values), n_slots, to_host(slots), to_host(sizes)), self.rule)
