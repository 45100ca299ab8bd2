"""Compares rows with patterns, a strip of rows at a time, in loops that LLVM turns into vectors."""

import numpy as np

from ...backend import Array
from ..jit import inlined, kernel
from ..vectors import peek, poke

STRIP = 1024  # rows; their codes stay in the first-level cache


@inlined
def count_matches(codes: Array, pattern: Array, start: int, size: int, matches: Array) -> None:
    """`matches` has the codes' type, so that a vector takes as many of either."""
    n_columns, n_rows = codes.shape
    for i in range(size):
        poke(matches, i, 0)
    for column in range(0, n_columns - 3, 4):
        at = column * n_rows + start
        a, b, c, d = pattern[column], pattern[column + 1], pattern[column + 2], pattern[column + 3]
        for i in range(size):
            found = np.int32(peek(codes, at + i) == a) + np.int32(peek(codes, at + n_rows + i) == b)
            found += np.int32(peek(codes, at + 2 * n_rows + i) == c)
            found += np.int32(peek(codes, at + 3 * n_rows + i) == d)
            poke(matches, i, peek(matches, i) + found)
    for column in range(n_columns & ~3, n_columns):
        at, a = column * n_rows + start, pattern[column]
        for i in range(size):
            poke(matches, i, peek(matches, i) + np.int32(peek(codes, at + i) == a))


@kernel
def nearest_modes(
    codes: Array, modes: Array, matches: Array, labels: Array, mismatches: Array, start: int, stop: int
) -> None:
    for first in range(start, stop, STRIP):
        size = min(STRIP, stop - first)
        for i in range(first, first + size):
            poke(labels, i, 0)
            poke(mismatches, i, len(codes))
        for label in range(len(modes)):
            count_matches(codes, modes[label], first, size, matches)
            for i in range(size):
                _keep_nearer(labels, mismatches, first + i, label, np.int32(len(codes) - peek(matches, i)))


@kernel
def nearest_prototypes(
    codes: Array,
    modes: Array,
    numbers: Array,
    means: Array,
    gamma: float,
    matches: Array,
    totals: Array,
    labels: Array,
    costs: Array,
    start: int,
    stop: int,
) -> None:
    n_columns, n_rows = numbers.shape
    for first in range(start, stop, len(totals)):
        size = min(len(totals), stop - first)
        for i in range(first, first + size):
            poke(labels, i, 0)
            poke(costs, i, np.inf)
        for label in range(len(modes)):
            count_matches(codes, modes[label], first, size, matches)
            for i in range(size):
                poke(totals, i, gamma * np.int32(len(codes) - peek(matches, i)))
            for column in range(0, n_columns - 1, 2):
                at, a, b = column * n_rows + first, means[label, column], means[label, column + 1]
                for i in range(size):
                    total = peek(totals, i) + _square(peek(numbers, at + i) - a)
                    poke(totals, i, total + _square(peek(numbers, at + n_rows + i) - b))
            if n_columns % 2:
                at, a = (n_columns - 1) * n_rows + first, means[label, n_columns - 1]
                for i in range(size):
                    poke(totals, i, peek(totals, i) + _square(peek(numbers, at + i) - a))
            for i in range(size):
                _keep_nearer(labels, costs, first + i, label, peek(totals, i))


@inlined
def _square(difference: float) -> float:
    """0 for NaN."""
    square = difference * difference
    return square if square > 0.0 else 0.0


@inlined
def _keep_nearer(labels: Array, costs: Array, row: int, label: int, cost: float | np.int32) -> None:
    """Labels come in ascending order, so a maximum stands in for the masked store that AMD runs slowly."""
    least = peek(costs, row)
    poke(labels, row, max(peek(labels, row), np.int32(label * (cost < least))))
    poke(costs, row, min(least, cost))
