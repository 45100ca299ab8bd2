"""Encoded rows on a backend, and the steps that several methods take on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.categories import TIE, Categories, Codes, Scoring

from .bundles import Bundles, bundle

_FIRST_ROWS = 1 << 12
_ROWS_PER_COMBINATION = 64


@dataclass(frozen=True)
class Rows:
    backend: Backend
    codes: Codes
    numbers: Array  # float64 (columns, rows); only k-prototypes has any
    home: int | None  # the GPU that the caller's rows are on, where results go too

    def __len__(self) -> int:
        return self.codes.n_rows

    @property
    def kernels(self) -> Categories:
        return self.backend.categories

    def take(self, rows: Array) -> Self:
        rows = self.backend.asarray(rows)
        codes = Codes(self.codes.columns.take(rows, axis=1), self.codes.starts)
        return type(self)(self.backend, codes, self.numbers.take(rows, axis=1), self.home)

    def patterns(self) -> Array:
        """A copy of these few rows, on the host."""
        return self.backend.to_host(self.codes.columns).T.copy()

    @cached_property
    def bundles(self) -> Bundles:
        return bundle(self.backend, self.codes, len(self) // _ROWS_PER_COMBINATION)

    def tally(self, labels: Array, n_labels: int, previous: Array | None = None) -> Array:
        return self.bundles.gather(self.kernels.tally(self.bundles.codes, labels, n_labels, previous))

    def count_slots(self) -> Array:
        return self.tally(self.backend.xp.zeros(len(self), np.int32), 1)[:, 0].astype(np.int64)

    def sums(self, values: Array) -> Array:
        return self.kernels.row_sums(self.bundles.codes, self.bundles.spread(values))

    def best_clusters(self, scoring: Scoring, **choices: Array) -> Array:
        bundled = scoring._replace(table=self.bundles.spread(scoring.table))
        return self.kernels.best_clusters(self.bundles.codes, bundled, **choices)

    def relabel(self, labels: Array, new_labels: Array) -> Array:
        """-1 stays -1."""
        return self.backend.asarray(np.append(new_labels, -1).astype(np.int32)).take(labels)

    def number_by_first_row(self, labels: Array, is_kept: Array) -> tuple[Array, Array]:
        """The new labels, -1 for clusters that are not kept, and each one's old label."""
        backend, kept = self.backend, np.flatnonzero(is_kept)
        for head in (labels[:_FIRST_ROWS], labels):
            places = backend.xp.arange(len(head), dtype=np.float64)
            first_rows = -backend.to_host(backend.max_per_label(head + 1, -places, len(is_kept) + 1))[1:]
            if np.isfinite(first_rows[kept]).all():
                break
        order, new_labels = kept[np.argsort(first_rows[kept])], np.full(len(is_kept), -1)
        new_labels[order] = np.arange(len(order))
        return self.relabel(labels, new_labels), order


def column_of_slots(starts: Array) -> Array:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def times_log(counts: Array) -> Array:
    """Each count times its binary logarithm; 0 for 0."""
    return counts * np.log2(np.maximum(counts, 1))


def entropies(counts: Array, starts: Array) -> Array:
    """Of each column, in bits. A constant one has exactly 0."""
    n_rows = counts[: starts[1]].sum()
    return (times_log(n_rows) - np.add.reduceat(times_log(counts), starts[:-1])) / n_rows


def first_best(scores: Array, is_allowed: Array) -> int:
    return int(np.argmax(is_allowed & (scores >= scores[is_allowed].max() - TIE)))


def survivors(pairs: Array, n_clusters: int) -> Array:
    """The cluster that each is part of after these merges, of which the first lives on."""
    roots = list(range(n_clusters))
    for kept, taken in reversed(pairs.tolist()):
        roots[taken] = roots[kept]
    return np.array(roots, np.int32)
