"""Of equal rows, lists of k neighbours name only the first k + 1. The others are surplus."""

from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph

from .costs import FEW_COLUMNS

_WORTH_DROPPING, _IN_SAMPLE = 1 / 8, 1 / 16  # of the rows; a sample shows fewer copies
_SAMPLE, _LEAST_STEP = 4096, 8


class Essential(NamedTuple):
    """The rows that are not surplus."""

    rows: Array
    stand_ins: Array  # per input row: the place, among those, of one that has the same list

    def expand(self, lists: Graph) -> Graph:
        """From their lists, those of all rows."""
        parts = lists.distances, self.rows.take(lists.indices)
        return Graph(*(part.take(self.stand_ins, axis=0) for part in parts))


def find_essential(backend: Backend, X: Array, k: int) -> Essential | None:
    """None where few rows are surplus. No filter tells copies apart, so many would slow a search."""
    xp, step = backend.xp, len(X) // _SAMPLE
    # In few columns a search is so quick that only a sample is worth a look.
    if X.shape[1] <= FEW_COLUMNS:
        if step < _LEAST_STEP:
            return None
        if _share_of_copies(backend.first_occurrences(xp.ascontiguousarray(X[::step])), xp) < _IN_SAMPLE:
            return None
    if _share_of_copies(first := backend.first_occurrences(X), xp) <= _WORTH_DROPPING:
        return None
    earlier = count_earlier_copies(backend, first)
    rows = xp.flatnonzero(earlier <= k).astype(np.int32)
    if len(X) - len(rows) <= _WORTH_DROPPING * len(X):
        return None
    stand_ins, last = backend.positions(rows, len(X)), xp.flatnonzero(earlier == k)
    of_last = xp.zeros(len(X), np.int32)
    of_last[first.take(last)] = stand_ins.take(last)
    return Essential(rows, xp.where(earlier <= k, stand_ins, of_last.take(first)))


def _share_of_copies(first: Array, xp: Any) -> float:
    return int((first != xp.arange(len(first), dtype=np.int32)).sum()) / len(first)


def count_earlier_copies(backend: Backend, first: Array) -> Array:
    """For each row, from the `first` row that equals it."""
    xp = backend.xp
    order = xp.argsort(first, kind="stable").astype(np.int32)
    first = first.take(order)
    return (xp.arange(len(first)) - xp.searchsorted(first, first)).take(backend.positions(order, len(first)))
