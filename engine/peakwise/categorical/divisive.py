"""What MGR, MTMDP and MNIG share: one value at a time is split from the rest of a cluster."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array, Progress

from ..frames.values import Value
from ..saving.checks import checked_array
from ..validation import check_count
from .base import CategoricalEstimator
from .leaves import Leaf
from .rows import Rows, column_of_slots, first_best


class DivisiveEstimator(CategoricalEstimator):
    _why_fewer = "X has no more distinct rows"

    @property
    def splits_(self) -> list[tuple[int, int, Value]]:
        """Split i is (cluster, column, value): the cluster's rows with another value became cluster i + 1."""
        check_is_fitted(self)
        columns, categories = self._category_columns, self._used_categories
        return [
            (leaf, columns[place], categories[place][code]) for leaf, place, code in self._splits.tolist()
        ]

    def _choose(self, leaves: list[Leaf], n_rows: int) -> tuple[int, int] | None:
        """The leaf to split, and the slot that stays in it."""
        raise NotImplementedError

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        xp, starts, k = rows.backend.xp, rows.codes.starts, self.n_clusters or len(rows)
        labels, leaves = xp.zeros(len(rows), np.int32), [Leaf.of(rows)] if k > 1 else []
        splits: list[tuple[int, int, int]] = []
        while len(splits) + 1 < k and (choice := self._choose(leaves, len(rows))):
            rows.backend.report("splitting", len(splits), k - 1)
            (label, slot), whole = choice, leaves[choice[0]]
            column = int(column_of_slots(starts)[slot])
            splits.append((label, column, int(slot - starts[column])))
            _split(rows, labels, splits[-1], len(splits))
            if len(splits) + 1 < k:
                # The smaller side is counted, and the other is what that leaves.
                small, large = label, len(splits)
                if 2 * whole.counts[slot] >= whole.size:
                    small, large = large, small
                leaves.append(whole)
                leaves[small] = Leaf.of(_labelled(rows, labels, small))
                leaves[large] = whole.without(leaves[small], partial(_labelled, rows, labels, large))
        self._splits = np.array(splits, np.int32).reshape(-1, 3)
        self._warn_of_fewer(len(splits) + 1, self._why_fewer)
        return labels, len(splits) + 1

    def _predict(self, rows: Rows) -> Array:
        labels = rows.backend.xp.zeros(len(rows), np.int32)
        for new_label, split in enumerate(self._splits.tolist(), start=1):
            _split(rows, labels, split, new_label)
        return labels

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        splits = checked_array(state, "_splits", np.int32, (self.n_clusters_ - 1, 3), within=(0, np.inf))
        checked_array(
            {"_splits": splits[:, 1]}, "_splits", np.int32, (None,), within=(0, len(self._starts) - 2)
        )


def _labelled(rows: Rows, labels: Array, label: int) -> Rows:
    return rows.take(rows.backend.xp.flatnonzero(labels == label))


def _split(rows: Rows, labels: Array, split: Sequence[int], new_label: int) -> None:
    label, column, code = split
    labels += ((labels == label) & (rows.codes.columns[column] != code)) * np.int32(new_label - label)


class WorstLeafEstimator(DivisiveEstimator):
    """Splits whichever cluster is most mixed."""

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_clusters", self.n_clusters, optional=False)

    def _disorder(self, leaf: Leaf) -> float:
        raise NotImplementedError

    def _score_columns(self, leaf: Leaf) -> Array:
        """Higher is better."""
        raise NotImplementedError

    def _score_values(self, leaf: Leaf, column: int) -> Array:
        """Per slot, likewise; only this column's count."""
        raise NotImplementedError

    def _choose(self, leaves: list[Leaf], n_rows: int) -> tuple[int, int] | None:
        is_mixed = np.array([leaf.varies.any() for leaf in leaves])
        if not is_mixed.any():
            return None
        label = first_best(np.array([self._disorder(leaf) for leaf in leaves]), is_mixed)
        leaf = leaves[label]
        # Values that a few rows each hold seem to explain every other column, and would split off only those.
        is_sound = leaf.varies & (leaf.n_values < leaf.size / 8 + 16)
        column = first_best(self._score_columns(leaf), is_sound if is_sound.any() else leaf.varies)
        return label, first_best(self._score_values(leaf, column), leaf.is_held(column))
