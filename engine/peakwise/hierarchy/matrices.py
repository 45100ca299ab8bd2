"""Linkage through a condensed matrix of all distances, which every rule can update."""

from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.linkage.matrix_store import sweep_matrix
from peakwise_kernels.cpu.linkage.sweep import Sweep
from peakwise_kernels.linkage import Condensed, Links, Rule, condense, row_start

from .centers import safe_unit
from .rounds import merge_all
from .tree import MergeTree

# With no more than this share of the slots in use, their distances are gathered for the sweep.
_SPARSE = 1 / 8


def require_matrix_memory(backend: Backend, n_rows: int, dtype: Any) -> None:
    n_bytes = n_rows * (n_rows - 1) // 2 * np.dtype(dtype).itemsize
    backend.require_memory(
        n_bytes,
        f"The distances between {n_rows:,} rows take {n_bytes:,} bytes in {np.dtype(dtype)}. Single, Ward, "
        "centroid and median linkage of rows need no such matrix, nor does any linkage with connectivity.",
    )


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
