"""The Partition of dense rows."""

from functools import cached_property

import numpy as np

from ... import spill
from ...backend import Array, Seeding
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import read_only
from ..pool import Pool
from ..quantized import Grid, Quantized
from ..searches import Searches
from ..vectors import bits, count_bits, full_like, load, lowest_bit, peek, poke, store, widen
from .assignment import Assigner
from .blocks import squared_distance
from .direct import WIDE, DirectAssigner, suits_direct
from .seeding import DenseSeeding

_VALUES_PER_BLOCK = 1 << 19
_ORIGIN_SAMPLE = 9
_FUTILE = 1 / 6  # of all pairs: rounded rows that leave more undecided, as heavy tails do, are given up
_FUTILE_IF_WIDE = 0.4  # wide rows are all about as far, so their first rounds leave more
_STRIDE, _ALL = 48, (1 << LANES) - 1  # rows whose labels are compared together; a bit for each lane


class DensePartition:
    """When `spilling`, it assigns with no copy of the rows. No result depends on that."""

    def __init__(self, X: Array, weights: Array | None, pool: Pool) -> None:
        self.X, self.pool = read_only(X), pool
        self.weights = read_only(np.empty(0) if weights is None else np.ascontiguousarray(weights))
        self.assigner: Assigner | DirectAssigner | None = None
        self.part_sums = np.zeros((0, 0, 0))

    @cached_property
    def origin(self) -> Array:
        sample = self.X[:: -(-len(self.X) // _ORIGIN_SAMPLE)].copy()
        _sort_columns(sample)
        return sample[len(sample) // 2].astype(np.float64)

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.X)

    @cached_property
    def rounded(self) -> Quantized:
        return self.grid.quantize(self.X, self.pool)

    def assign(self, centers: Array) -> Array:
        centers = np.array(centers, self.X.dtype, order="C")
        is_same = self.assigner is not None and len(centers) == self.assigner.k
        futile = _FUTILE_IF_WIDE if self.X.shape[1] >= WIDE else _FUTILE
        is_futile = is_same and isinstance(self.assigner, Assigner) and self.assigner.unfiltered > futile
        if self.assigner is None or not is_same or is_futile:
            self.assigner = None  # its bounds make room for the next
            if is_futile or suits_direct(self.X, len(centers)):
                self.assigner = DirectAssigner(self.X, self.origin, len(centers), self.pool)
            else:
                rounded = self.rounded if spill.block_bytes() is None else None
                self.assigner = Assigner(self.X, self.grid, rounded, centers, self.pool)
        return self.assigner.assign(centers)

    def sums(self, labels: Array, n_labels: int, *, afresh: bool = False) -> tuple[Array, int]:
        n_rows, n_columns = self.X.shape
        if n_labels != self.part_sums.shape[1]:
            # Each part of the rows has its own sums. Their number follows from the sizes, not the threads.
            n_parts = 1 << min(n_rows // (16 * n_labels + 8192), 63).bit_length()
            self.part_sums = spill.zeros((n_parts, n_labels, n_columns + 2))
            self.summed_labels = spill.full(n_rows, -1, np.int32)
        labels = np.ascontiguousarray(labels, np.int32)
        n_parts, changes = len(self.part_sums), []

        def update(start: int, stop: int) -> None:
            state = self.summed_labels, afresh, self.part_sums
            changes.append(_move_rows(self.X, self.origin, self.weights, labels, *state, start, stop))

        n_values = self.X.size if afresh else n_rows + self.X.size // 8  # few rows move in a round
        self.pool.run(update, n_parts, 1 + n_parts * _VALUES_PER_BLOCK // n_values)
        return self.part_sums.sum(axis=0) if n_parts > 1 else self.part_sums[0].copy(), sum(changes)

    def costs(self, centers: Array, labels: Array) -> Array:
        costs, centers = spill.zeros(len(self.X)), np.array(centers, self.X.dtype, order="C")
        block = 1 + _VALUES_PER_BLOCK // self.X.shape[1]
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


@kernel
def _sort_columns(rows: Array) -> None:
    """Of a few rows, all columns at once. NumPy would make a call for each."""
    for last in range(1, len(rows)):
        for row in range(last):
            for column in range(rows.shape[1]):
                one, other = rows[row, column], rows[last, column]
                rows[row, column], rows[last, column] = min(one, other), max(one, other)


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


@inlined
def _differences(labels: Array, others: Array, first: int, count: int) -> int:
    """A bit for each of these rows."""
    changed = 0
    for offset in range(0, count - count % LANES, LANES):
        changed |= (bits(load(labels, first + offset) == load(others, first + offset)) ^ _ALL) << offset
    for offset in range(count - count % LANES, count):
        changed |= int(peek(labels, first + offset) != peek(others, first + offset)) << offset
    return changed


@kernel
def _move_rows(
    X: Array,
    origin: Array,
    weights: Array,
    labels: Array,
    summed: Array,
    afresh: bool,
    part_sums: Array,
    start: int,
    stop: int,
) -> int:
    size, n_changed = -(-len(X) // len(part_sums)), 0
    for part in range(start, stop):
        sums, end = part_sums[part], min((part + 1) * size, len(X))
        for cell in range(sums.size if afresh else 0):
            poke(sums, cell, 0)
        for first in range(part * size, end, _STRIDE):
            count = min(_STRIDE, end - first)
            changed = _differences(labels, summed, first, count)
            n_changed += count_bits(changed)
            moving = (1 << count) - 1 if afresh else changed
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
