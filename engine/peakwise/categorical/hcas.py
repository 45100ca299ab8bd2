"""The HCAS estimator."""

import math
from numbers import Real
from typing import Any

import numpy as np

from peakwise_kernels import Array, Progress, move
from peakwise_kernels.categories import TIE

from ..saving.checks import checked_array, require
from ..validation import check_choice
from .base import CategoricalEstimator
from .rows import Rows, entropies
from .surplus import Similarity, find_founders, is_boundary, merge_and_reassign, settle_boundary


class HCAS(CategoricalEstimator):
    """Clusters categories with no parameter: the mean similarity of all pairs is the threshold.

    After Chu Kexin and Xun Yaling; the steps that their paper leaves open are reconstructed.
    A row that ends alone is noise, -1. Clusters are numbered by their first rows.

    Parameters
    ----------
    threshold : float, optional
        The share of the columns' weight in which similar rows match. By default its mean over all pairs.
        A higher one finds more clusters.
    weights : {"entropy", "per_value"}
        A column weighs its entropy, or that divided by its number of values.
    drop_identifiers : bool
        Leave out columns in which few rows share a value, such as ids.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_, n_iter_, device_
    mean_similarity_, threshold_
        The mean over all pairs, and what was used.
    weights_
        Of each column; they add up to 1.
    mismatch_, paper_threshold_
        The paper's credit for a mismatch, and the threshold on its scale. Neither can change a label.
    founders_
        The row that founded each initial cluster.
    boundary_
        Whether a row was in several initial clusters.
    merges_, merge_similarities_
        Each merge's two initial clusters, of which the first lives on, and their mean similarity.
    categories_, identifier_columns_
        Each column's values, with None for missing ones; the positions of the columns that were left out.
    """

    def __init__(
        self,
        *,
        threshold: float | None = None,
        weights: str = "entropy",
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.threshold = threshold
        self.weights = weights
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("weights", self.weights, ["entropy", "per_value"])
        given: Any = self.threshold
        if given is not None and not (isinstance(given, Real) and 0 <= float(given) <= 1):
            raise ValueError(f"threshold must be None or a number from 0 to 1, not {given!r}.")

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        totals = rows.count_slots()
        self._weigh(totals, rows.codes.starts, len(rows))
        similarity = self._similarity()
        self.founders_, marks = find_founders(rows, similarity, totals)
        self.boundary_ = move(is_boundary(marks), rows.home)
        initial = settle_boundary(rows, similarity, marks, len(self.founders_))
        clusters, merges, self.n_iter_ = merge_and_reassign(rows, similarity, initial)
        self.merges_, self.merge_similarities_ = merges[:, :2].astype(np.int64), merges[:, 2].copy()
        is_kept = similarity.sizes(clusters.counts) >= min(2, len(rows))
        labels, order = rows.number_by_first_row(clusters.labels, is_kept)
        self._counts = clusters.counts[:, order]
        return labels, len(order)

    def _weigh(self, totals: Array, starts: Array, n_rows: int) -> None:
        weights = entropies(totals, starts)
        total = float(weights.sum())
        if self.weights == "per_value":
            weights = weights / np.add.reduceat(totals > 0, starts[:-1], dtype=np.int64)
        weights = weights / weights.sum() if total else np.full(len(weights), 1 / len(weights))
        matching_pairs = np.add.reduceat(totals * (totals - 1), starts[:-1])
        mean = float((weights * matching_pairs).sum() / (n_rows * (n_rows - 1))) if total else 1.0
        self.weights_ = np.zeros(self.n_features_in_)
        self.weights_[self._category_columns] = weights
        self.mean_similarity_ = mean
        self.threshold_ = mean if self.threshold is None else float(self.threshold)
        self.mismatch_ = total / max(1, math.floor(total / 10 + 0.5)) / 20
        self.paper_threshold_ = self.mismatch_ + (1 - self.mismatch_) * self.threshold_

    def _similarity(self) -> Similarity:
        return Similarity(self.weights_[self._category_columns], self.threshold_, self._starts)

    def _predict(self, rows: Rows) -> Array:
        """The cluster with the largest surplus, or -1 where all are negative."""
        if not self.n_clusters_:
            return rows.backend.xp.full(len(rows), -1, np.int32)
        return rows.kernels.best_clusters(rows.codes, self._similarity().surpluses(self._counts, -TIE))

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        checked_array(state, "weights_", np.float64, (self.n_features_in_,), within=(0, 1))
        checked_array(state, "_counts", np.int32, (self._starts[-1], self.n_clusters_))
        require(
            isinstance(self.threshold_, float) and math.isfinite(self.threshold_), "threshold_ is no number"
        )
