"""Counts of slots per label. Each call owns some columns, and so their counts."""

from ...backend import Array
from ..jit import inlined, kernel
from ..machine import LANES
from ..vectors import full_like, load, peek, poke, store, where


@kernel
def tally(
    codes: Array, starts: Array, labels: Array, previous: Array, counts: Array, first: int, last: int
) -> None:
    """`previous` is empty where there were no labels before."""
    n_rows, n_labels = codes.shape[1], counts.shape[1]
    if len(previous):
        for row in range(n_rows):
            new, old = peek(labels, row), peek(previous, row)
            if new != old:
                for column in range(first, last):
                    at = (peek(starts, column) + peek(codes, column * n_rows + row)) * n_labels
                    if new >= 0:
                        _add(counts, at + new, 1)
                    if old >= 0:
                        _add(counts, at + old, -1)
        return
    # Several columns to a row: a count that was just raised is slow to raise again.
    for column in range(first, last - 2, 3):
        at = column * n_rows
        a, b, c = starts[column] * n_labels, starts[column + 1] * n_labels, starts[column + 2] * n_labels
        for row in range(n_rows):
            label = peek(labels, row)
            if label >= 0:
                _add(counts, a + label + peek(codes, at + row) * n_labels, 1)
                _add(counts, b + label + peek(codes, at + n_rows + row) * n_labels, 1)
                _add(counts, c + label + peek(codes, at + 2 * n_rows + row) * n_labels, 1)
    for column in range(last - (last - first) % 3, last):
        at, a = column * n_rows, starts[column] * n_labels
        for row in range(n_rows):
            if peek(labels, row) >= 0:
                _add(counts, a + peek(labels, row) + peek(codes, at + row) * n_labels, 1)


@inlined
def _add(counts: Array, at: int, step: int) -> None:
    poke(counts, at, peek(counts, at) + step)


@kernel
def tally_marks(
    codes: Array, starts: Array, marks: Array, lane_bits: Array, counts: Array, first: int, last: int
) -> None:
    """`counts` is (panels, slots, LANES), and `lane_bits` has bit i in lane i."""
    n_rows, one = codes.shape[1], full_like(counts, 1)
    zero, lanes = one - one, load(lane_bits, 0)
    for panel in range(len(counts)):
        word, shift = divmod(panel * LANES, 32)
        base = panel * counts.shape[1]
        for row in range(n_rows):
            chosen = peek(marks, word * n_rows + row) >> shift & (1 << LANES) - 1
            if chosen:
                step = where(full_like(lanes, chosen) & lanes == zero, zero, one)
                for column in range(first, last):
                    at = (base + peek(starts, column) + peek(codes, column * n_rows + row)) * LANES
                    store(counts, at, load(counts, at) + step)
