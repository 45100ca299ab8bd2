"""Passes over neighbour lists that look at who is listed, and not at how far away."""

import numpy as np

from ..backend import Array, Graph
from .jit import inlined, kernel
from .pool import Pool
from .vectors import peek, poke

_BLOCK = 1 << 14


def majority_labels(indices: Array, reach: Array, labels: Array, pool: Pool) -> Array:
    winners = np.empty(len(labels), np.int32)

    def count_block(start: int, stop: int) -> None:
        _count_votes(indices, reach, labels, np.empty(indices.shape[1], np.int32), winners, start, stop)

    pool.run(count_block, len(labels), _BLOCK)
    return winners


def shared_neighbors(graph: Graph, reach: Array, pool: Pool) -> tuple[Array, Array]:
    shared, means = np.zeros(graph.indices.shape, np.uint8), np.zeros(len(reach))

    def count_block(start: int, stop: int) -> None:
        marks = np.zeros(len(reach) // 32 + 1, np.uint32)
        _count_shared(graph.indices, reach, marks, shared, means, start, stop)

    pool.run(count_block, len(reach), _BLOCK, "shared neighbours")
    return shared, means


@inlined
def _say(reach: int, slot: int) -> int:
    return (2 * (reach - slot) - 1) ** 2


@kernel
def _count_votes(
    indices: Array, reach: Array, labels: Array, listed: Array, winners: Array, start: int, stop: int
) -> None:
    for row in range(start, stop):
        count, own = reach[row], labels[row]
        winner, most, uncounted = own, count * count, 0
        for slot in range(count):
            label = peek(labels, peek(indices, row * indices.shape[1] + slot))
            poke(listed, slot, label)
            most += _say(count, slot) * (label == own)
            uncounted += _say(count, slot) * (label != own)
        for first in range(count):
            if uncounted <= most:
                break
            label, votes = peek(listed, first), 0
            if label == own:
                continue
            for slot in range(first, count):
                if peek(listed, slot) == label:
                    votes += _say(count, slot)
                    poke(listed, slot, own)
            uncounted -= votes
            if votes > most:
                winner, most = label, votes
        winners[row] = winner


@kernel
def _count_shared(
    indices: Array, reach: Array, marks: Array, shared: Array, means: Array, start: int, stop: int
) -> None:
    """`marks` has a bit for each row, which is set for one list at a time."""
    k = indices.shape[1]
    for row in range(start, stop):
        marks[row >> 5] |= 1 << (row & 31)
        for neighbor in indices[row]:
            marks[neighbor >> 5] |= 1 << (neighbor & 31)
        total = says = 0
        for slot in range(reach[row]):
            count, first = 1, np.int64(indices[row, slot]) * k
            for entry in range(k):
                other = peek(indices, first + entry)
                count += np.int64(peek(marks, other >> 5)) >> (other & 31) & 1
            shared[row, slot] = count
            total += _say(reach[row], slot) * count
            says += _say(reach[row], slot)
        means[row] = total / says if says else k + 1
        marks[row >> 5] = 0
        for neighbor in indices[row]:
            marks[neighbor >> 5] = 0
