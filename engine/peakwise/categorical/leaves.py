"""What the divisive methods know of a group of rows: how often each two values occur together."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend
from peakwise_kernels.categories import Codes

from ..validation import require_host_memory
from .bundles import bundle
from .rows import Rows, column_of_slots, entropies, times_log

_BYTES_PER_PAIR = 96
_ROWS_PER_PAIR = 256  # of bundled slots; with fewer, unbundling costs more than counting saves
_SMALL_TABLE = 1 << 14


@dataclass(frozen=True)
class Leaf:
    starts: Array
    counts: Array  # per slot
    together: sparse.csr_array  # per two slots of different columns; sparse, as columns may have many values

    @classmethod
    def of(cls, rows: Rows) -> Self:
        backend, starts = rows.backend, rows.codes.starts
        n_pairs = min(int(starts[-1]) ** 2, len(rows) * (len(starts) - 1) ** 2)
        require_host_memory(_BYTES_PER_PAIR * n_pairs, "Use fewer columns, or KModes or HCAS.")
        bundles = bundle(backend, rows.codes, math.isqrt(len(rows) // _ROWS_PER_PAIR))
        codes = bundles.codes
        counts = rows.kernels.tally(codes, backend.xp.zeros(len(rows), np.int32), 1)[:, 0]
        found = [_count_with_later(backend, codes, column) for column in range(len(codes.columns) - 1)]
        first, second, together = np.concatenate([np.empty((3, 0), np.int64), *found], axis=1)
        half = sparse.csr_array((together, (first, second)), (codes.n_slots, codes.n_slots))
        whole = bundles.parts.T @ (half + half.T + sparse.diags_array(counts, dtype=np.int64)) @ bundles.parts
        counts = whole.diagonal()
        return cls(starts, counts, (whole - sparse.diags_array(counts, dtype=np.int64)).tocsr())

    def without(self, part: "Leaf") -> "Leaf":
        return Leaf(self.starts, self.counts - part.counts, self.together - part.together)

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
        pairs, columns, n_columns = self.together.tocoo(), column_of_slots(self.starts), len(self.entropies)
        sums = np.bincount(
            columns[pairs.row] * n_columns + columns[pairs.col], times_log(pairs.data), n_columns**2
        )
        joint = (times_log(self.size) - sums.reshape(n_columns, n_columns)) / self.size
        information = self.entropies[:, None] + self.entropies - joint
        np.fill_diagonal(information, 0)
        return information

    def mean_over_others(self, scores: Array) -> Array:
        """Of each row of a (columns, columns) table with a zero diagonal, over the columns that vary."""
        return scores[:, self.varies].sum(axis=1) / max(np.count_nonzero(self.varies) - 1, 1)

    def bits_with(self) -> Array:
        """Per slot, the summed entropies of its rows, times their number."""
        pairs, n_others = self.together.tocoo(), len(self.entropies) - 1
        return n_others * times_log(self.counts) - self.per_slot(pairs, times_log(pairs.data))

    def bits_without(self) -> Array:
        """Likewise of all other rows."""
        pairs, terms = self.together.tocoo(), times_log(self.counts)
        lost = self.per_slot(pairs, terms[pairs.col] - times_log(self.counts[pairs.col] - pairs.data))
        return len(self.entropies) * times_log(self.size - self.counts) - (terms.sum() - terms - lost)

    def per_slot(self, pairs: sparse.coo_array, terms: Array) -> Array:
        return np.bincount(pairs.row, terms, len(self.counts))


def _count_with_later(backend: Backend, codes: Codes, column: int) -> Array:
    """Three rows: a slot of this column, one of a later column, and how many rows have both."""
    columns, starts = codes
    backend.report("counting", column, len(columns))
    n_codes, first_later = int(starts[column + 1] - starts[column]), starts[column + 1]
    later = Codes(columns[column + 1 :], starts[column + 1 :] - first_later)
    if n_codes * later.n_slots <= max(later.columns.size, _SMALL_TABLE):
        table = backend.categories.tally(later, columns[column].astype(np.int32), n_codes).ravel()
        cells = np.flatnonzero(table)
        counts = table[cells]
    else:
        slots = later.columns + backend.asarray(later.starts[:-1, None].astype(np.int64))
        found = backend.xp.unique((slots * n_codes + columns[column]).ravel(), return_counts=True)
        cells, counts = map(backend.to_host, found)
    return np.stack([starts[column] + cells % n_codes, first_later + cells // n_codes, counts])
