"""Sums of rows per label, in an order that the labels alone decide."""

import numpy as np

from ...backend import Array
from ..launcher import Launcher
from ..runs import Runs

_PIECE = 128  # rows that one thread sums


class LabelSums:
    def __init__(
        self, launch: Launcher, X: Array, weights: Array | None, origin: Array, n_labels: int
    ) -> None:
        self.launch, self.X, self.weights, self.origin = launch, X, weights, origin
        self.totals = launch.xp.zeros((n_labels, X.shape[1] + 2))
        self.labels = launch.xp.full(len(X), -1, np.int32)

    def update(self, labels: Array, afresh: bool) -> int:
        """Bring `totals` in line with these labels, and count those that changed."""
        xp = self.launch.xp
        changed = xp.flatnonzero(labels != self.labels)
        # A row that changed is summed twice: out of one label, and into another.
        if afresh or 2 * len(changed) > len(labels):
            self.totals[:] = 0
            self._add(labels, None)
        elif len(changed):
            self._add(xp.concatenate([labels.take(changed), self.labels.take(changed)]), changed)
        self.labels[:] = labels
        return len(changed)

    def _add(self, keys: Array, rows: Array | None) -> None:
        """`keys` and `rows` are as in the kernel's `Entries`."""
        launch, X, pieces = self.launch, self.X, Runs(self.launch, keys, _PIECE)
        sums = launch.xp.empty((len(pieces.keys), self.totals.shape[1]))
        entries = pieces.order, pieces.bounds, len(sums), rows, len(X if rows is None else rows)
        launch("sum_pieces", X.dtype, sums.size, X, X.shape[1], self.origin, self.weights, entries, sums)
        # The pieces are sorted already.
        runs = Runs(launch, pieces.keys)
        self.totals[runs.keys] += runs.combine("sum_runs", sums)
