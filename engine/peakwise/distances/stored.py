"""Supplied distances on a device, read a block of rows at a time whether they are dense or sparse."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from peakwise_kernels import Array, Backend, Graph

from .edges import Edges
from .spaces import row_blocks


class Block(NamedTuple):
    which: Array  # the block's places among the rows that were asked for
    distances: Array  # (rows, width): a copy, infinite where a row has fewer
    columns: Array  # what each distance is to: of that shape, or one ascending row for all


class DenseTable:
    def __init__(self, values: Array) -> None:
        self.values, self.n_columns = values, values.shape[1]

    def blocks(self, backend: Backend, rows: Array) -> Iterator[Block]:
        columns = backend.xp.arange(self.n_columns)[None]
        for which in row_blocks(backend, len(rows), self.n_columns):
            yield Block(which, self.values.take(rows[which], axis=0), columns)


class SparseTable:
    def __init__(self, backend: Backend, edges: Edges, *, both_ways: bool) -> None:
        """Of repeated pairs the least distance counts. With `both_ways`, each is stored for both its rows."""
        from peakwise_kernels.cpu.edges import group_edges

        self.n_columns, self.list_length = edges.shape[1], edges.list_length
        self.on_host = group_edges(
            edges.sources, edges.targets, edges.lengths, edges.shape, both_ways=both_ways
        )
        # Short rows are filled up with the spare entry at the end.
        self.starts, self.columns, self.values = map(backend.asarray, self.on_host)

    @cached_property
    def parts(self) -> Array:
        """On the host: for each row, the first of its connected part."""
        from peakwise_kernels.cpu.edges import first_linked

        return first_linked(self.on_host)

    def shortest(self, rows: Array, names: Array, k: int) -> Graph:
        """On the host: the k nearest named columns of these rows, and (inf, -1) where there are fewer."""
        from peakwise_kernels.cpu.edges import shortest_edges

        return shortest_edges(self.on_host, rows, names, k)

    @cached_property
    def longest(self) -> float:
        return float(self.on_host.lengths[:-1].max(initial=0))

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

    def copy(self) -> "StoredRows":
        """Nothing writes to a table."""
        return self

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
