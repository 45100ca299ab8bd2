"""The Partition of dense rows."""

from functools import cached_property

import numpy as np

from ... import spill
from ...backend import Array, Seeding
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import pack, read_only
from ..pool import Pool
from ..quantized import Grid, Quantized
from ..searches import Searches
from ..vectors import bits, count_bits, full_like, load, lowest_bit, peek, poke, store, widen
from .assignment import Assigner
from .blocks import squared_distance
from .direct import assign_directly, suits_direct
from .seeding import DenseSeeding

_VALUES_WORTH_THREADS = 1 << 19
_STRIDE, _ALL = 48, (1 << LANES) - 1  # rows whose labels are compared together; a bit for each lane


class DensePartition:
    """When `spilling`, it assigns with no copy of the rows. No result depends on that."""

    def __init__(self, X: Array, weights: Array | None, pool: Pool) -> None:
        self.X, self.pool, self.grid = read_only(X), pool, Grid(X)
        self.weights = read_only(np.empty(0) if weights is None else np.ascontiguousarray(weights))
        self.origin = self.grid.origin.astype(np.float64)
        self.assigner: Assigner | None = None
        self.part_sums = np.zeros((0, 0, 0))

    @cached_property
    def rounded(self) -> Quantized:
        return self.grid.quantize(self.X, self.pool)

    @cached_property
    def panels(self) -> Array:
        return pack(self.X, np.arange(len(self.X), dtype=np.int32), self.pool)

    def assign(self, centers: Array) -> Array:
        centers = np.array(centers, self.X.dtype, order="C")
        may_copy = spill.block_bytes() is None
        if may_copy and suits_direct(self.X, len(centers)):
            return assign_directly(self.panels, centers, self.pool)[: len(self.X)]
        if self.assigner is None or len(centers) != len(self.assigner.centers):
            self.assigner = None  # its bounds make room for the next
            self.assigner = Assigner(
                self.X, self.grid, self.rounded if may_copy else None, centers, self.pool
            )
        self.assigner.assign(centers)
        return self.assigner.bounds.labels

    def sums(self, labels: Array, n_labels: int, *, afresh: bool = False) -> tuple[Array, int]:
        n_rows, n_columns = self.X.shape
        if n_labels != self.part_sums.shape[1]:
            # Each part of the rows has its own sums. Their number follows from the sizes, not the threads.
            n_parts = 1 << min(n_rows // (16 * n_labels + 8192), 63).bit_length()
            self.part_sums = spill.zeros((n_parts, n_labels, n_columns + 2))
            self.summed_labels = spill.full(n_rows, -1, np.int32)
        labels = np.ascontiguousarray(labels, np.int32)
        size, changes = -(-n_rows // len(self.part_sums)), []
        if afresh:
            self.part_sums[:] = 0

        def update(start: int, stop: int) -> None:
            state = self.summed_labels, afresh, self.part_sums[start // size]
            changes.append(_move_rows(self.X, self.origin, self.weights, labels, *state, start, stop))

        n_values = self.X.size if afresh else n_rows + self.X.size // 8  # few rows move in a round
        (self.pool if n_values > _VALUES_WORTH_THREADS else Pool(1)).run(update, n_rows, size)
        return self.part_sums.sum(axis=0), sum(changes)

    def costs(self, centers: Array, labels: Array) -> Array:
        costs, centers = spill.zeros(len(self.X)), np.array(centers, self.X.dtype, order="C")
        block = 1 + (1 << 20) // self.X.shape[1]
        self.pool.run(
            lambda start, stop: _costs(self.X, centers, labels, costs, start, stop), len(self.X), block
        )
        return costs

    def distances(self, centers: Array) -> Array:
        return np.ascontiguousarray(
            Searches(self.pool).distances(self.X, np.ascontiguousarray(centers, self.X.dtype))
        )

    def rows(self, numbers: Array) -> Array:
        return self.X[numbers]

    def seeding(self, first: int, closest: Array | None = None) -> Seeding:
        return DenseSeeding(self.X, self.weights, self.grid, self.rounded, first, closest, self.pool)


@inlined
def _add_row(X: Array, origin: Array, row: int, weight: float, sums: Array, label: int) -> None:
    n_columns = X.shape[1]
    source, target, column = row * n_columns, label * (n_columns + 2), 0
    while column + LANES <= n_columns:
        values = widen(load(X, source + column)) - load(origin, column)
        store(sums, target + column, load(sums, target + column) + values * full_like(values, weight))
        column += LANES
    while column < n_columns:
        value = peek(X, source + column) - peek(origin, column)
        poke(sums, target + column, peek(sums, target + column) + value * weight)
        column += 1
    poke(sums, target + column, peek(sums, target + column) + weight)
    poke(sums, target + column + 1, peek(sums, target + column + 1) + int(weight > 0) - int(weight < 0))


@kernel
def _move_rows(
    X: Array,
    origin: Array,
    weights: Array,
    labels: Array,
    summed: Array,
    afresh: bool,
    sums: Array,
    start: int,
    stop: int,
) -> int:
    n_changed = 0
    for first in range(start, stop, _STRIDE):
        size, changed = min(_STRIDE, stop - first), 0
        for offset in range(0, size - size % LANES, LANES):
            changed |= (bits(load(labels, first + offset) == load(summed, first + offset)) ^ _ALL) << offset
        for offset in range(size - size % LANES, size):
            changed |= int(peek(labels, first + offset) != peek(summed, first + offset)) << offset
        n_changed += count_bits(changed)
        moving = (1 << size) - 1 if afresh else changed
        while moving:
            row = first + lowest_bit(moving)
            moving &= moving - 1
            weight = weights[row] if len(weights) else 1.0
            if summed[row] >= 0 and not afresh:
                _add_row(X, origin, row, -weight, sums, summed[row])
            _add_row(X, origin, row, weight, sums, labels[row])
            summed[row] = labels[row]
    return n_changed


@kernel
def _costs(X: Array, centers: Array, labels: Array, costs: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        costs[row] = squared_distance(X, row, centers, labels[row])
