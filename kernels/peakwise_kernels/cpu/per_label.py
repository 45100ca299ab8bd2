"""Sums and maxima for each label. Many rows with few labels go in blocks, each with results of its own."""

from collections.abc import Callable

import numpy as np

from ..backend import Array
from .jit import kernel
from .panels import read_only
from .pool import Pool
from .vectors import peek, poke

_FEW_ROWS, _LEAST_BLOCK, _ROWS_PER_LABEL = 1 << 15, 1 << 17, 8


def sum_per_label(labels: Array, values: Array | None, n_labels: int, pool: Pool) -> Array:
    if _are_few(labels, n_labels):
        return np.bincount(labels, values, n_labels).astype(np.float64, copy=False)
    values = np.empty(0) if values is None else values
    return _per_block(_add, labels, values, n_labels, 0.0, pool).sum(axis=0)


def max_per_label(labels: Array, values: Array, n_labels: int, pool: Pool) -> Array:
    if _are_few(labels, n_labels):
        highest = np.full(n_labels, -np.inf)
        np.maximum.at(highest, labels, values)
        return highest
    return _per_block(_raise, labels, values, n_labels, -np.inf, pool).max(axis=0)


def _are_few(labels: Array, n_labels: int) -> bool:
    return len(labels) <= max(_FEW_ROWS, _ROWS_PER_LABEL * n_labels)


def _per_block(
    fold: Callable[..., None], labels: Array, values: Array, n_labels: int, empty: float, pool: Pool
) -> Array:
    size = max(_LEAST_BLOCK, _ROWS_PER_LABEL * n_labels)
    results = np.empty((-(-len(labels) // size), n_labels))

    def fold_block(start: int, stop: int) -> None:
        # Two threads that wrote to one cache line would slow each other down.
        own = np.full(n_labels, empty)
        parts = (labels[start:stop], np.int32), (values[start:stop], np.float64)
        fold(*(read_only(np.ascontiguousarray(*part)) for part in parts), own)
        results[start // size] = own

    pool.run(fold_block, len(labels), size)
    return results


@kernel
def _add(labels: Array, values: Array, sums: Array) -> None:
    for row in range(len(labels)):
        label = peek(labels, row)
        poke(sums, label, peek(sums, label) + (peek(values, row) if len(values) else 1.0))


@kernel
def _raise(labels: Array, values: Array, highest: Array) -> None:
    for row in range(len(labels)):
        if peek(values, row) > peek(highest, peek(labels, row)):
            poke(highest, peek(labels, row), peek(values, row))
