"""The ROCK estimator."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from peakwise_kernels import Array, Progress
from peakwise_kernels.categories import TIE, Neighborhood, code_type
from peakwise_kernels.cpu.categories.merging import merge_best_pairs

from ..memory import require_host_memory
from ..saving.checks import checked_array, require
from ..validation import check_count
from .base import CategoricalEstimator
from .rows import Rows, survivors
from .seeds import generator


class ROCK(CategoricalEstimator):
    """Merges the clusters whose rows share the most neighbours (Guha, Rastogi and Shim, 2000).

    A missing value matches nothing and counts against nothing. A row that ends alone is noise, -1.

    Parameters
    ----------
    n_clusters : int
        Merging stops at this many, noise rows included. It also stops when no two clusters share a
        neighbour, so more are normal.
    theta : float
        The least Jaccard similarity of two neighbours, from 0 to below 1.
    sample_size : int, optional
        The most rows that are merged. Each other row joins the cluster in which it has the most neighbours
        for that cluster's size. None merges all, in memory that grows with the square of their number.
    random_state : int or RandomState, optional
        Draws the sample.
    drop_identifiers : bool
        Leave out columns in which few rows share a value, such as ids.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Attributes
    ----------
    labels_, n_clusters_, device_
    sample_indices_
        The rows that were merged, or None if all were.
    categories_, identifier_columns_
        Each column's values, with None for missing ones; the positions of the columns that were left out.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        theta: float = 0.5,
        sample_size: int | None = 10_000,
        random_state: int | np.random.RandomState | None = 0,
        drop_identifiers: bool = True,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.theta = theta
        self.sample_size = sample_size
        self.random_state = random_state
        self.drop_identifiers = drop_identifiers
        self.device = device
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_options(self) -> None:
        super()._check_options()
        check_count("n_clusters", self.n_clusters, optional=False)
        check_count("sample_size", self.sample_size)
        if not (isinstance(self.theta, Real) and 0 <= float(self.theta) < 1):
            raise ValueError(f"theta must be at least 0 and below 1, not {self.theta!r}.")
        if self.sample_size is not None and self.sample_size <= self.n_clusters:
            raise ValueError(f"sample_size={self.sample_size} must be above n_clusters={self.n_clusters}.")

    def _passes(self) -> int:
        return self.sample_size or 10_000

    def _fit(self, rows: Rows) -> tuple[Array, int]:
        n_merged = min(len(rows), self.sample_size or len(rows))
        for require_memory in (rows.backend.require_memory, require_host_memory):
            require_memory(n_merged**2 * 17 // 4, "Lower sample_size.")
        self._theta = float(self.theta)
        self.sample_indices_: Array | None = None
        if n_merged == len(rows):
            return self._merge(rows)
        self.sample_indices_ = np.sort(
            generator(self.random_state).choice(len(rows), n_merged, replace=False)
        )
        sample_labels, n_clusters = self._merge(rows.take(self.sample_indices_))
        labels = self._predict(rows)
        # A sampled row that ended alone is no more noise than the rows outside the sample.
        sampled, xp = rows.backend.asarray(self.sample_indices_), rows.backend.xp
        labels[sampled] = xp.where(sample_labels >= 0, sample_labels, labels[sampled])
        return labels, n_clusters

    def _merge(self, rows: Rows) -> tuple[Array, int]:
        patterns, backend = rows.patterns(), rows.backend
        patterns[patterns == np.diff(self._starts) - 2] = np.array(-1).astype(patterns.dtype)
        links = rows.kernels.links(rows.codes, self._neighborhood(patterns))
        powers = np.arange(len(rows) + 1.0) ** (1 + 2 * self._exponent)
        report, sizes = partial(backend.report, "merging"), np.ones(len(rows))
        pairs, _ = merge_best_pairs(links, sizes, report, floor=0, powers=powers, n_left=self.n_clusters)
        # Each cluster lives on in its first row.
        roots = survivors(pairs, len(rows))
        is_kept = np.bincount(roots, minlength=len(rows)) >= min(2, len(rows))
        labels = np.where(is_kept, is_kept.cumsum() - 1, -1).astype(np.int32)[roots]
        order = np.lexsort((self._count_items(patterns), labels))[np.count_nonzero(labels < 0) :]
        self._members, self._member_counts = patterns[order], np.bincount(labels[order]).astype(np.int32)
        return backend.asarray(labels), len(self._member_counts)

    def _predict(self, rows: Rows) -> Array:
        if not len(self._members):
            return rows.backend.xp.full(len(rows), -1, np.int32)
        is_item = np.ones(rows.codes.n_slots)
        is_item[rows.codes.starts[1:] - 2] = 0
        sizes = rows.kernels.row_sums(rows.codes, is_item).astype(np.int32)
        bounds = np.cumsum([0, *self._member_counts], dtype=np.int32)
        divisors = (self._member_counts + 1.0) ** self._exponent
        return rows.kernels.most_neighbors(
            rows.codes, sizes, self._neighborhood(self._members), bounds, divisors
        )

    @property
    def _exponent(self) -> float:
        """A row in a cluster of n is expected to have n to this power of neighbours there."""
        return (1 - self._theta) / (1 + self._theta)

    @staticmethod
    def _count_items(patterns: Array) -> Array:
        """A pattern has -1 for a missing value."""
        return (patterns != np.array(-1).astype(patterns.dtype)).sum(axis=1, dtype=np.int32)

    def _neighborhood(self, patterns: Array) -> Neighborhood:
        """Rows with t items between them and s matches have a similarity of s / (t - s)."""
        least, n_items = self._theta - TIE, np.arange(2 * patterns.shape[1] + 1)
        needed = np.maximum(np.ceil(n_items * least / (1 + least)), least > 0).astype(np.int32)
        return Neighborhood(patterns, self._count_items(patterns), needed)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        counts = checked_array(state, "_member_counts", np.int32, (self.n_clusters_,), within=(1, np.inf))
        shape = int(counts.sum()), len(self._category_columns)
        self._members = np.ascontiguousarray(checked_array(state, "_members", code_type(self._starts), shape))
        require(0 <= self._theta < 1, "theta is out of range")
