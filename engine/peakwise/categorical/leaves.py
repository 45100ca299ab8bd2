"""What the divisive methods know of a group of rows: how often each two values occur together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from peakwise_kernels import Array

from ..memory import require_host_memory
from .pairs import Pairs, count_all, count_by_column, count_with
from .rows import Rows, column_of_slots, entropies, times_log

_KEPT_PAIRS_PER_CELL, _SMALL_TABLE = 2, 1 << 21
_BYTES_PER_COLUMN_PAIR = 40


@dataclass(frozen=True)
class Leaf:
    starts: Array
    counts: Array  # per slot
    source: Pairs | Rows  # pairs that are too many to keep are counted when needed, a column at a time

    @classmethod
    def of(cls, rows: Rows) -> Self:
        starts, sizes = rows.codes.starts, np.diff(rows.codes.starts).astype(np.int64)
        require_host_memory(_BYTES_PER_COLUMN_PAIR * len(sizes) ** 2, "Use fewer columns, or KModes or HCAS.")
        counts = rows.kernels.tally(rows.codes, rows.backend.xp.zeros(len(rows), np.int32), 1)[:, 0]
        n_pairs = np.minimum(sizes * (starts[-1] - starts[1:]), len(rows) * np.arange(len(sizes))[::-1]).sum()
        are_kept = n_pairs <= _KEPT_PAIRS_PER_CELL * max(rows.codes.columns.size, _SMALL_TABLE)
        return cls(starts, counts.astype(np.int64), count_all(rows.backend, rows.codes) if are_kept else rows)

    def without(self, part: "Leaf", rest: Callable[[], Rows]) -> "Leaf":
        """The `rest` of the rows are needed only if the pairs were not kept."""
        if isinstance(self.source, Pairs) and isinstance(part.source, Pairs):
            return Leaf(self.starts, self.counts - part.counts, self.source.without(part.source))
        return Leaf.of(rest())

    @cached_property
    def size(self) -> int:
        return int(self.counts[: self.starts[1]].sum())

    @cached_property
    def n_values(self) -> Array:
        return self.per_column((self.counts > 0).astype(np.int64))

    @property
    def varies(self) -> Array:
        return self.n_values > 1

    @cached_property
    def entropies(self) -> Array:
        return entropies(self.counts, self.starts)

    @cached_property
    def squared_shares(self) -> Array:
        """Per column, the chance that two of the rows match."""
        return self.per_column((self.counts / self.size) ** 2)

    def per_column(self, per_slot: Array) -> Array:
        return np.add.reduceat(per_slot, self.starts[:-1])

    def is_held(self, column: int) -> Array:
        """Whether each slot is one of this column's, and has rows."""
        return (column_of_slots(self.starts) == column) & (self.counts > 0)

    def mutual_information(self) -> Array:
        """Of each two columns, in bits; 0 for a column with itself."""
        columns, n_columns = column_of_slots(self.starts), len(self.entropies)
        sums = np.zeros((n_columns, n_columns))
        for first, second, together in self._pairs(None):
            np.add.at(sums.ravel(), columns[first] * n_columns + columns[second], times_log(together))
        joint = (times_log(self.size) - sums - sums.T) / self.size
        information = self.entropies[:, None] + self.entropies - joint
        np.fill_diagonal(information, 0)
        return information

    def mean_over_others(self, scores: Array) -> Array:
        """Of each row of a (columns, columns) table with a zero diagonal, over the columns that vary."""
        return scores[:, self.varies].sum(axis=1) / max(np.count_nonzero(self.varies) - 1, 1)

    def bits_with(self, column: int) -> Array:
        """Per slot of this column, the summed entropies of its rows, times their number."""
        sums = self.per_slot(lambda other, together: times_log(together), column)
        return (len(self.entropies) - 1) * times_log(self.counts) - sums

    def bits_without(self, column: int) -> Array:
        """Likewise of all other rows."""
        terms = times_log(self.counts)
        lost = self.per_slot(
            lambda other, together: terms[other] - times_log(self.counts[other] - together), column
        )
        return len(self.entropies) * times_log(self.size - self.counts) - (terms.sum() - terms - lost)

    def per_slot(self, term: Callable[[Array, Array], Array], column: int | None = None) -> Array:
        """The sum of `term(other slot, rows with both)`. Given a column, only its slots' sums hold."""
        sums = np.zeros(len(self.counts))
        for first, second, together in self._pairs(column):
            sums += np.bincount(first, term(second, together), len(sums))
            sums += np.bincount(second, term(first, together), len(sums))
        return sums

    def _pairs(self, column: int | None) -> Iterable[Pairs]:
        """Each once: all, or at least those of this column."""
        if isinstance(self.source, Pairs):
            return [self.source]
        backend, codes = self.source.backend, self.source.codes
        if column is None:
            return count_by_column(backend, codes)
        spans = (0, column), (column + 1, len(codes.columns))
        return (count_with(backend, codes, column, start, stop) for start, stop in spans if start < stop)
