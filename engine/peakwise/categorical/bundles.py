"""Several columns of few values coded as one, so that a pass over many rows makes fewer look-ups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend
from peakwise_kernels.categories import Codes, code_type

_MOST_COMBINATIONS = 128  # the tables of more leave the cache
_FEWEST_ROWS = 1 << 13


@dataclass(frozen=True)
class Bundles:
    codes: Codes
    # 1 where a slot here, a row, holds a slot of the plain codes, a column. None if these are the plain codes
    parts: sparse.csr_array | None

    def spread(self, table: Array) -> Array:
        """For each bundled slot, the sum of the entries of its parts."""
        return table if self.parts is None else self.parts @ table

    def gather(self, counts: Array) -> Array:
        """Counts of bundled slots as counts of plain ones."""
        return np.ascontiguousarray(counts if self._wholes is None else self._wholes @ counts)

    @cached_property
    def _wholes(self) -> sparse.csc_array | None:
        return None if self.parts is None else self.parts.T


def bundle(backend: Backend, codes: Codes, most_combinations: int) -> Bundles:
    """Adjacent columns go together while their codes in use have at most so many combinations."""
    if codes.n_rows < _FEWEST_ROWS:
        return Bundles(codes, None)
    sizes = (backend.to_host(codes.columns.max(axis=1)).astype(np.int64) + 1).tolist()
    groups: list[list[int]] = []
    combinations: list[int] = []
    for column, size in enumerate(sizes):
        if groups and combinations[-1] * size <= min(most_combinations, _MOST_COMBINATIONS):
            groups[-1].append(column)
            combinations[-1] *= size
        else:
            groups.append([column])
            combinations.append(size)
    starts = np.cumsum([0, *combinations], dtype=np.int32)
    columns = backend.xp.empty((len(groups), codes.n_rows), code_type(starts))
    slots, parts = [np.arange(0)], [np.arange(0)]
    for place, group in enumerate(groups):
        combined, combination = columns[place], np.arange(combinations[place])
        combined[:] = codes.columns[group[0]]
        for column in group[1:]:
            combined *= sizes[column]
            combined += codes.columns[column].astype(combined.dtype, copy=False)
        for digit, column in enumerate(group):
            step = math.prod(sizes[later] for later in group[digit + 1 :])
            slots.append(starts[place] + combination)
            parts.append(codes.starts[column] + combination // step % sizes[column])
    entries = np.concatenate(slots), np.concatenate(parts)
    shape = int(starts[-1]), codes.n_slots
    return Bundles(
        Codes(columns, starts), sparse.csr_array((np.ones(len(entries[0]), np.int32), entries), shape)
    )
