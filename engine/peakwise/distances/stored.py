"""Supplied distances on a device, read a block of rows at a time whether they are dense or sparse."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend

from .spaces import row_blocks


class Block(NamedTuple):
    which: Array  # the block's places among the rows that were asked for
    distances: Array  # (rows, width): a copy, infinite where a row has fewer
    columns: Array  # what each distance is to, ascending; of that shape, or one row for all


class DenseTable:
    def __init__(self, values: Array) -> None:
        self.values, self.n_columns = values, values.shape[1]

    def blocks(self, backend: Backend, rows: Array) -> Iterator[Block]:
        columns = backend.xp.arange(self.n_columns)[None]
        for which in row_blocks(backend, len(rows), self.n_columns):
            yield Block(which, self.values.take(rows[which], axis=0), columns)


class SparseTable:
    def __init__(self, backend: Backend, matrix: Any) -> None:
        self.on_host, self.n_columns = matrix, matrix.shape[1]
        self.starts = backend.asarray(matrix.indptr.astype(np.int64))
        # Short rows are filled up with this last entry.
        self.values = backend.asarray(np.append(matrix.data, matrix.dtype.type(np.inf)))
        self.columns = backend.asarray(np.append(matrix.indices, 0).astype(np.int32))

    def blocks(self, backend: Backend, rows: Array) -> Iterator[Block]:
        xp, starts = backend.xp, self.starts.take(rows)
        lengths = self.starts.take(rows + 1) - starts
        # Rows of like length go together, or one hub would widen them all.
        width, longest = 0, int(lengths.max()) if len(rows) else -1
        is_waiting = xp.ones(len(rows), bool)
        while width <= longest:
            width += width // 2 + 1
            group, slots = xp.flatnonzero(is_waiting & (lengths < width)), xp.arange(width)
            is_waiting &= lengths >= width
            for run in row_blocks(backend, len(group), width):
                which = group[run]
                is_stored = slots < lengths.take(which)[:, None]
                entries = xp.where(is_stored, starts.take(which)[:, None] + slots, len(self.values) - 1)
                yield Block(which, self.values.take(entries), self.columns.take(entries))


@dataclass(frozen=True)
class StoredRows:
    """Some rows of a table. They stand in for an array of points, as far as stages use one."""

    table: DenseTable | SparseTable
    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> "StoredRows":
        return StoredRows(self.table, self.numbers[which])

    def take(self, which: Array, axis: int = 0) -> "StoredRows":
        return self[which]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 1

    @property
    def dtype(self) -> Any:
        return self.table.values.dtype

    @property
    def itemsize(self) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return int(self.numbers.nbytes)
