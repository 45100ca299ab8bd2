"""Counts of slots per label. Each call owns some columns, and so their counts."""

from ...backend import Array
from ..jit import kernel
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
                        poke(counts, at + new, peek(counts, at + new) + 1)
                    if old >= 0:
                        poke(counts, at + old, peek(counts, at + old) - 1)
        return
    # Several columns to a row: a count that was just raised is slow to raise again.
    for left in range(first, last, 4):
        width = min(4, last - left)
        for row in range(n_rows):
            label = peek(labels, row)
            if label >= 0:
                for column in range(left, left + width):
                    at = (peek(starts, column) + peek(codes, column * n_rows + row)) * n_labels + label
                    poke(counts, at, peek(counts, at) + 1)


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
