"""Counts how often values of two different columns occur together."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend
from peakwise_kernels.categories import Codes

from .bundles import bundle

_ROWS_PER_PAIR = 256  # of bundled slots; with fewer, unbundling costs more than counting saves
_SMALL_TABLE = 1 << 14


class Pairs(NamedTuple):
    """Only the pairs of slots that some rows have, as columns may have many values. They ascend."""

    first: Array
    second: Array
    counts: Array

    def without(self, part: "Pairs") -> "Pairs":
        counts = self.counts.copy()
        counts[np.searchsorted(self.first << 32 | self.second, part.first << 32 | part.second)] -= part.counts
        return Pairs(self.first[counts > 0], self.second[counts > 0], counts[counts > 0])


def count_all(backend: Backend, codes: Codes) -> Pairs:
    """Each pair once, with the earlier column first."""
    bundles = bundle(backend, codes, math.isqrt(codes.n_rows // _ROWS_PER_PAIR))
    by_column = count_by_column(backend, bundles.codes)
    first, second, counts = np.concatenate([np.empty((3, 0), np.int64), *by_column], axis=1)
    if bundles.parts is None:
        return Pairs(first, second, counts)
    sizes = backend.categories.tally(bundles.codes, backend.xp.zeros(codes.n_rows, np.int32), 1)[:, 0]
    across = sparse.csr_array((counts, (first, second)), (len(sizes), len(sizes)))
    bundled = across + sparse.diags_array(sizes, dtype=np.int64)
    plain = sparse.triu(bundles.parts.T @ bundled @ bundles.parts, 1, "csr").sorted_indices().tocoo()
    return Pairs(plain.row.astype(np.int64), plain.col.astype(np.int64), plain.data)


def count_by_column(backend: Backend, codes: Codes) -> Iterator[Pairs]:
    """Those of each column with all later ones."""
    for column in range(len(codes.columns) - 1):
        backend.report("counting", column, len(codes.columns))
        yield count_with(backend, codes, column, column + 1, len(codes.columns))


def count_with(backend: Backend, codes: Codes, column: int, start: int, stop: int) -> Pairs:
    """Those of this column, which comes first, with the columns from `start` to `stop`."""
    columns, starts = codes
    others = Codes(columns[start:stop], starts[start : stop + 1] - starts[start])
    n_codes, labels = int(starts[column + 1] - starts[column]), columns[column].astype(np.int32)
    if n_codes * others.n_slots <= max(others.columns.size, _SMALL_TABLE):
        table = backend.categories.tally(others, labels, n_codes).T.ravel()
        cells = np.flatnonzero(table > 0)
        counts = table[cells].astype(np.int64)
    else:
        slots = others.columns + backend.asarray(others.starts[:-1, None].astype(np.int64))
        slots += labels.astype(np.int64) * others.n_slots
        cells, counts = map(backend.to_host, backend.xp.unique(slots.ravel(), return_counts=True))
    own = cells // others.n_slots
    return Pairs(starts[column] + own, starts[start] + cells - own * others.n_slots, counts)
