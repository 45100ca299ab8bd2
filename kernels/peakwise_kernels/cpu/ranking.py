"""Ranks values with a plain integer sort, which NumPy vectorises; its stable argsort is far slower."""

import numpy as np

from ..backend import Array
from .jit import kernel
from .pool import Pool

_SIGN = np.uint64(1 << 63)


def rank(values: Array, tie_order: Array, pool: Pool) -> Array:
    n_rows = len(values)
    tie_bits = np.uint64((1 << n_rows.bit_length()) - 1)
    keys, entries = np.empty(n_rows, np.uint64), np.empty((n_rows, 2), np.uint64)
    pool.map(_make_keys, n_rows, (values + 0.0).view(np.uint64), tie_order, tie_bits, keys, entries)
    keys.sort()
    positions = np.empty(n_rows, np.int32)
    pool.map(_restore_keys, n_rows, tie_bits, keys, entries, positions)
    del entries
    # The tie order took the place of each value's last bits. What that misplaced is close to its
    # place, and a stable sort of nearly sorted keys takes linear time.
    if (keys[1:] < keys[:-1]).any():
        positions = positions[np.argsort(keys, kind="stable")]
    return invert(positions, pool)


def invert(permutation: Array, pool: Pool, size: int = 0) -> Array:
    inverse = np.empty(size or len(permutation), np.int32)
    pool.map(_invert, len(permutation), permutation, inverse)
    return inverse


@kernel
def _make_keys(
    words: Array, tie_order: Array, tie_bits: np.uint64, keys: Array, entries: Array, start: int, stop: int
) -> None:
    for position in range(start, stop):
        word, tie = words[position], tie_order[position]
        descending = word if word & _SIGN else ~word ^ _SIGN
        keys[position] = descending & ~tie_bits | np.uint64(tie)
        entries[tie, 0], entries[tie, 1] = descending, position


@kernel
def _restore_keys(
    tie_bits: np.uint64, keys: Array, entries: Array, positions: Array, start: int, stop: int
) -> None:
    for place in range(start, stop):
        tie = keys[place] & tie_bits
        keys[place], positions[place] = entries[tie, 0], entries[tie, 1]


@kernel
def _invert(permutation: Array, inverse: Array, start: int, stop: int) -> None:
    for place in range(start, stop):
        inverse[permutation[place]] = place
