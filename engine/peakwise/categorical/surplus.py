"""The steps of HCAS. A row's surplus in a cluster sums its similarities to the others, less the threshold.

All of them work from counts of values per cluster, so no pair of rows is ever stored.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from peakwise_kernels import Array
from peakwise_kernels.categories import MARKS_PER_WORD, TIE, Scoring
from peakwise_kernels.cpu.categories.merging import merge_best_pairs

from .rows import Rows, survivors

MOST_FOUNDERS = 4096
_MOST_ROUNDS, _LEAST_GAIN = 50, 1e-12
_CANDIDATES = 256
_BYTES_PER_COUNT, _BYTES_PER_PAIR = 40, 24
_FEWER_FOUNDERS = "Lower the threshold, leave out columns with very many values, or use KModes."


class Clusters(NamedTuple):
    labels: Array
    counts: Array  # (slots, clusters)
    names: Array  # each cluster's number among the initial ones


@dataclass(frozen=True)
class Similarity:
    """The weight of the columns in which two rows match."""

    weights: Array
    threshold: float
    starts: Array

    @property
    def slot_weights(self) -> Array:
        return np.repeat(self.weights, np.diff(self.starts))

    def sizes(self, counts: Array) -> Array:
        return counts[: self.starts[1]].sum(axis=0, dtype=np.int64)

    def table_of(self, patterns: Array) -> Array:
        """The entries for a row's slots add up to its similarity with each pattern."""
        table = np.zeros((self.starts[-1], len(patterns)))
        table[self.starts[:-1] + patterns, np.arange(len(patterns))[:, None]] = self.weights
        return table

    def surpluses(self, counts: Array, floor: float) -> Scoring:
        table, bias = counts * self.slot_weights[:, None], -self.threshold * self.sizes(counts)
        return Scoring(table, bias, floor, handicap=1 - self.threshold)

    def total_surplus(self, counts: Array) -> float:
        """With that of each row with itself, which no move changes."""
        squares = np.square(counts, dtype=np.int64).sum(axis=1)
        return float((squares * self.slot_weights).sum() - self.threshold * (self.sizes(counts) ** 2).sum())

    def pair_totals(self, counts: Array) -> Array:
        """The summed similarity between the rows of each two clusters, as a condensed matrix."""
        if 16 * np.count_nonzero(counts) < counts.size:
            held = sparse.csr_array(counts, dtype=np.float64)
            return squareform((held.T @ (held * self.slot_weights[:, None])).toarray(), checks=False)
        # Not through BLAS, whose threads are beyond `n_jobs`.
        held = counts.astype(np.float64)
        return squareform(np.einsum("sp,sq->pq", held, held * self.slot_weights[:, None]), checks=False)


def find_founders(rows: Rows, similarity: Similarity, totals: Array) -> tuple[Array, Array]:
    """The rows that no earlier founder is similar to, and the marks of the rows that are similar to each.

    A row that can be similar to no other founds nothing: it would end alone, as noise.
    """
    backend, xp, least = rows.backend, rows.backend.xp, similarity.threshold - TIE
    is_waiting = xp.ones(len(rows), bool)
    if (totals == 1).any() and len(rows) > 1:
        is_waiting = rows.sums(similarity.slot_weights * (totals > 1)) >= least
    founders: list[int] = []
    words: list[Array] = []
    while len(waiting := xp.flatnonzero(is_waiting)):
        backend.report("founders", len(rows) - len(waiting), len(rows))
        if len(founders) == MOST_FOUNDERS:
            raise ValueError(
                f"The rows are so unlike that HCAS would start from over {MOST_FOUNDERS:,} clusters, "
                f"which is its limit. {_FEWER_FOUNDERS}"
            )
        # The more founders these yield, the fewer passes over all rows are needed.
        candidates = backend.to_host(waiting[: _CANDIDATES + len(rows) // _CANDIDATES])
        n_taken = len(founders) % MARKS_PER_WORD
        patterns = rows.take(candidates).patterns()
        chosen = _unlike_each_other(patterns, similarity.weights, least, MARKS_PER_WORD - n_taken)
        founders += candidates[chosen].tolist()
        _require_memory(rows, len(founders))
        table = rows.bundles.spread(similarity.table_of(patterns[chosen]))
        marks = rows.kernels.mark_sums(rows.bundles.codes, table, least)
        words.append(words.pop() | marks << n_taken if n_taken else marks)
        is_waiting &= marks == 0
    return np.array(founders, np.int64), xp.stack(words) if words else xp.zeros((0, len(rows)), np.uint32)


def _unlike_each_other(patterns: Array, weights: Array, least: float, limit: int) -> list[int]:
    chosen: list[int] = []
    waiting = np.arange(len(patterns))
    while len(waiting) and len(chosen) < limit:
        chosen.append(int(waiting[0]))
        waiting = waiting[((patterns[waiting] == patterns[waiting[0]]) * weights).sum(axis=1) < least]
    return chosen


def _require_memory(rows: Rows, n_founders: int) -> None:
    per_founder = (
        _BYTES_PER_COUNT * max(rows.codes.n_slots, rows.bundles.codes.n_slots)
        + _BYTES_PER_PAIR * n_founders
        + len(rows) // 4
    )
    rows.backend.require_memory(n_founders * per_founder, _FEWER_FOUNDERS)


def is_boundary(marks: Array) -> Array:
    """Whether a row has several marks."""
    return ((marks != 0).sum(axis=0, dtype=np.uint8) > 1) | (marks & marks - 1 != 0).any(axis=0)


def settle_boundary(rows: Rows, similarity: Similarity, marks: Array, n_founders: int) -> Clusters:
    """Each row goes to that of its initial clusters where it has the largest surplus."""
    if not n_founders:
        labels = rows.backend.xp.full(len(rows), -1, np.int32)
        return Clusters(labels, np.zeros((rows.codes.n_slots, 0), np.int32), np.arange(0))
    overlapping = rows.bundles.gather(rows.kernels.tally_marks(rows.bundles.codes, marks, n_founders))
    labels = rows.best_clusters(similarity.surpluses(overlapping, -np.inf), marks=marks)
    return Clusters(labels, rows.tally(labels, n_founders), np.arange(n_founders))


def merge_and_reassign(rows: Rows, similarity: Similarity, clusters: Clusters) -> tuple[Clusters, Array, int]:
    """The final clusters; each merge's two initial clusters and their mean similarity; and the rounds."""
    merges, report = [np.empty((0, 3))], partial(rows.backend.report, "merging")
    for n_rounds in range(1, _MOST_ROUNDS + 1):
        rows.backend.report("rounds", n_rounds, _MOST_ROUNDS)
        clusters = _without_empty(rows, similarity, clusters)
        if len(clusters.names) < 2:
            break
        totals, sizes = similarity.pair_totals(clusters.counts), similarity.sizes(clusters.counts)
        pairs, means = merge_best_pairs(totals, sizes, report, floor=similarity.threshold - TIE)
        merges.append(np.column_stack([clusters.names[pairs], means]))
        clusters = _merged(rows, clusters, pairs)
        if len(clusters.names) < 2:
            break
        labels, counts, names = clusters
        moved = rows.best_clusters(similarity.surpluses(counts, TIE), own=labels)
        moved_counts = counts + rows.tally(moved, len(names), labels)
        # Rows that move at once can undo each other's gain, and go round in circles.
        gain = similarity.total_surplus(moved_counts) - similarity.total_surplus(counts)
        if gain <= _LEAST_GAIN * len(rows) ** 2:
            break
        clusters = Clusters(moved, moved_counts, names)
    return clusters, np.concatenate(merges), n_rounds


def _without_empty(rows: Rows, similarity: Similarity, clusters: Clusters) -> Clusters:
    if (is_kept := similarity.sizes(clusters.counts) > 0).all():
        return clusters
    labels = rows.relabel(clusters.labels, is_kept.cumsum() - 1)
    return Clusters(labels, clusters.counts[:, is_kept], clusters.names[is_kept])


def _merged(rows: Rows, clusters: Clusters, pairs: Array) -> Clusters:
    if not len(pairs):
        return clusters
    kept, new_labels = np.unique(survivors(pairs, len(clusters.names)), return_inverse=True)
    order = np.argsort(new_labels, kind="stable")
    first_parts = np.searchsorted(new_labels[order], np.arange(len(kept)))
    counts = np.add.reduceat(clusters.counts[:, order], first_parts, axis=1, dtype=np.int32)
    return Clusters(rows.relabel(clusters.labels, new_labels), counts, clusters.names[kept])
