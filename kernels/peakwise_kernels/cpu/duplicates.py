"""Finds equal rows by sorting their hashes."""

import functools

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .panels import read_only
from .pool import Pool
from .ranking import sort_keys

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(2**32 - 1)


def first_occurrences(X: Array, pool: Pool) -> Array:
    words = read_only(X).view(f"u{X.itemsize}")
    keys = np.empty(len(X), np.uint64)
    pool.map(_hash_rows, len(X), words, _column_factors(X.shape[1]), keys)
    sort_keys(keys, pool)
    first = np.arange(len(X), dtype=np.int32)
    pool.map(_link_equal_rows, len(X), words, keys, first)
    return first


@functools.lru_cache(8)
def _column_factors(n_columns: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64) | np.uint64(1)


@inlined
def _canonical(words: Array, row: int | np.int64, column: int) -> np.uint64:
    """A value's bits, with -0.0 as 0.0."""
    word = np.uint64(words[row, column])
    return word if word != np.uint64(1) << np.uint64(8 * words.itemsize - 1) else np.uint64(0)


@kernel
def _hash_rows(words: Array, factors: Array, keys: Array, start: int, stop: int) -> None:
    """Each key is a hash in its high half and the row in its low half."""
    for row in range(start, stop):
        mixed = np.uint64(0)
        for column in range(words.shape[1]):
            word = _canonical(words, row, column)
            # Whole numbers differ in their high bits only, and a product carries bits upwards only.
            mixed += (word ^ word >> _HALF) * factors[column]
        keys[row] = (mixed ^ mixed >> _HALF) * _MULTIPLIER & ~_LOW_HALF | np.uint64(row)


@kernel
def _link_equal_rows(words: Array, keys: Array, first: Array, start: int, stop: int) -> None:
    """Handles each run of equal hashes that begins in the block, to its end."""
    for head in range(start, stop):
        run = keys[head] >> _HALF
        if head and keys[head - 1] >> _HALF == run:
            continue
        # Each round links the copies of one row; another is needed only where hashes collide.
        pending = head
        while pending >= 0:
            original, member, pending = np.int64(keys[pending] & _LOW_HALF), pending + 1, -1
            while member < len(keys) and keys[member] >> _HALF == run:
                row = np.int64(keys[member] & _LOW_HALF)
                if first[row] == row:
                    equal = True
                    for column in range(words.shape[1]):
                        equal &= bool(_canonical(words, row, column) == _canonical(words, original, column))
                    if equal:
                        first[row] = original
                    elif pending < 0:
                        pending = member
                member += 1
