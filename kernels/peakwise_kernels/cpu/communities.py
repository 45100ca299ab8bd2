"""Passes over neighbour lists that look at who is listed, and not at how far away."""

import numpy as np

from ..backend import Array
from .jit import kernel
from .pool import Pool
from .vectors import peek, poke, prefetch


def tally_block(n_rows: int) -> int:
    """Each block clears a table as long as all rows, so their number is bounded."""
    return max(1 << 14, n_rows // 64)


def majority_labels(indices: Array, reach: Array, labels: Array, pool: Pool) -> Array:
    winners = np.empty(len(labels), np.int32)

    def count_block(start: int, stop: int) -> None:
        listed, tally = np.empty(indices.shape[1], np.int32), np.zeros(len(labels), np.uint8)
        _count_votes(indices, reach, labels, listed, tally, winners, start, stop)

    pool.run(count_block, len(labels), tally_block(len(labels)))
    return winners


def shared_neighbors(indices: Array, reach: Array, pool: Pool) -> tuple[Array, Array]:
    shared, means = np.zeros(indices.shape, np.uint8), np.empty(len(reach))

    def count_block(start: int, stop: int) -> None:
        _count_shared(indices, reach, np.zeros(len(reach), np.uint8), shared, means, start, stop)

    pool.run(count_block, len(reach), tally_block(len(reach)), "shared neighbours")
    return shared, means


@kernel
def _count_votes(
    indices: Array,
    reach: Array,
    labels: Array,
    listed: Array,
    tally: Array,
    winners: Array,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        count, winner, most = reach[row], labels[row], 0
        for slot in range(count):
            label = peek(labels, peek(indices, row * indices.shape[1] + slot))
            poke(listed, slot, label)
            most += label == winner
        if 2 * most < count:
            for slot in range(count):
                poke(tally, peek(listed, slot), peek(tally, peek(listed, slot)) + 1)
            for slot in range(count):
                label = peek(listed, slot)
                if peek(tally, label) > most:
                    winner, most = label, peek(tally, label)
                poke(tally, label, 0)
        winners[row] = winner


@kernel
def _count_shared(
    indices: Array, reach: Array, marks: Array, shared: Array, means: Array, start: int, stop: int
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        marks[row] = 1
        for slot in range(k):
            poke(marks, peek(indices, row * k + slot), 1)
            ahead = np.int64(peek(indices, min(row + 1, stop - 1) * k + slot)) * k
            prefetch(indices, ahead)
            prefetch(indices, ahead + k - 1)
        total = 0
        for slot in range(reach[row]):
            count, first = 1, np.int64(peek(indices, row * k + slot)) * k
            for entry in range(k):
                count += peek(marks, peek(indices, first + entry))
            shared[row, slot] = count
            total += count
        means[row] = total / reach[row] if reach[row] else k + 1
        marks[row] = 0
        for slot in range(k):
            poke(marks, peek(indices, row * k + slot), 0)
