"""The covers, stored by pattern.

A row's *pattern* lists the centres that cover it, nearest first. Its regions and its label follow from that
alone, and in few columns a million rows have some hundred patterns. So clusters are worked out on patterns.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend

from .radius import Reach

_FIRST_WIDTH, _GROWTH = 4, 4
_ENTRIES_PER_BLOCK = 1 << 20
REMEDY = "Pass fewer rows, or choose another delta."


class Patterns(NamedTuple):
    """Only `of_row` is on the device. One list may occur as several patterns."""

    of_row: Array  # int32
    sizes: Array  # per pattern: its rows
    lengths: Array  # per pattern: its centres
    centers: Array  # pattern after pattern

    def owners(self) -> Array:
        """The pattern of each entry of `centers`."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def matrix(self, n_centers: int) -> Any:
        """Which centres each pattern has."""
        entries = np.ones(len(self.centers), bool), (self.owners(), self.centers)
        return sparse.csr_array(entries, shape=(len(self.lengths), n_centers))

    def per_row(self, backend: Backend, matrix: Any) -> Any:
        """A boolean matrix with a row for each pattern, as one with a row for each row."""
        matrix = matrix.sorted_indices()
        total = int((np.diff(matrix.indptr) * self.sizes).sum())
        dtype = np.int32 if max(total, matrix.nnz) < 2**31 else np.int64
        backend.require_memory(total * (np.dtype(dtype).itemsize + 1), REMEDY)
        starts, items = (backend.asarray(part.astype(dtype)) for part in (matrix.indptr, matrix.indices))
        starts, items = map(backend.to_host, backend.covers.pick_lists(starts, items, self.of_row, total))
        shape = len(self.of_row), matrix.shape[1]
        return sparse.csr_array((np.ones(total, bool), items, starts), shape=shape)


def find_patterns(reach: Reach, points: Array, centers: Array) -> Patterns:
    """Each row is asked for a few nearest centres, and for more if all of those cover it."""
    backend, xp = reach.backend, reach.backend.xp
    index, of_row = backend.build_index(centers, "kdtree"), xp.empty(len(points), np.int32)
    rows, width, n_patterns, n_entries, parts = xp.arange(len(points)), _FIRST_WIDTH, 0, 0, []
    while len(rows):
        width, longer = min(width, len(centers)), []
        for start in range(0, len(rows), step := max(1, _ENTRIES_PER_BLOCK // width)):
            backend.report("covers", start, len(rows))
            block = rows[start : start + step]
            found = backend.query(index, points.take(block, axis=0), width)
            numbers = index.order.astype(np.float64).take(found.indices)
            lists = xp.where(found.distances <= reach.radius, numbers, -1.0)
            is_cut_short = (lists[:, -1] >= 0) & (width < len(centers))
            longer.append(block[is_cut_short])
            if len(longer[-1]) == len(block):
                continue
            if len(longer[-1]):
                block, lists = block[~is_cut_short], lists[~is_cut_short]
            part = _fold_equal(backend, lists)
            of_row[block] = part.of_row + n_patterns
            n_patterns, n_entries = n_patterns + len(part.sizes), n_entries + len(part.centers)
            backend.require_memory(32 * n_entries, REMEDY)
            parts.append(part[1:])
        rows, width = xp.concatenate(longer), width * _GROWTH
    return Patterns(of_row, *map(np.concatenate, zip(*parts, strict=True)))


def _fold_equal(backend: Backend, lists: Array) -> Patterns:
    """Of lists that are padded with -1."""
    xp, first = backend.xp, backend.first_occurrences(lists)
    distinct = xp.flatnonzero(first == xp.arange(len(lists), dtype=np.int32)).astype(np.int32)
    of_row = backend.positions(distinct, len(lists)).take(first)
    sizes = backend.to_host(backend.sum_per_label(of_row, None, len(distinct))).astype(np.int64)
    kept = backend.to_host(lists.take(distinct, axis=0).astype(np.int32))
    return Patterns(of_row, sizes, (kept >= 0).sum(axis=1), kept[kept >= 0])


def extend(backend: Backend, old: Patterns, changed: Array, new: Patterns) -> Patterns:
    """`new` has first the `changed` rows of `old`, then rows to append. Patterns left without rows go."""
    xp, n_old = backend.xp, len(old.sizes)
    of_row = xp.concatenate([old.of_row, new.of_row[len(changed) :] + n_old])
    sizes, lengths, centers = map(np.concatenate, zip(old[1:], new[1:], strict=True))
    if not len(changed):
        return Patterns(of_row, sizes, lengths, centers)
    sizes[:n_old] -= backend.to_host(backend.sum_per_label(of_row.take(changed), None, n_old)).astype(
        np.int64
    )
    of_row[changed] = new.of_row[: len(changed)] + n_old
    is_used = sizes > 0
    numbers = backend.asarray((np.cumsum(is_used) - 1).astype(np.int32))
    return Patterns(
        backend.gather(numbers, of_row),
        sizes[is_used],
        lengths[is_used],
        centers[np.repeat(is_used, lengths)],
    )
