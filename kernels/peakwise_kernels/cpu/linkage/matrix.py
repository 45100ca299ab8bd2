"""Fills, searches and updates a condensed matrix, many clusters at a time.

Half of a cluster's distances lie down a column, each in another cache line. So a block of clusters goes
through the rows together.
"""

from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from ...linkage import NO_LINK, Condensed, Links, Rule, row_start
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import LEAF, aligned, pack
from ..pool import Pool
from ..reducers.matrix import Matrix
from ..tiles import scan_leaves
from ..vectors import load, peek, poke, prefetch, store
from .rules import combine

_BAND, _BLOCK_COLUMNS = 2 * LEAF, 1024
_ASKED_TOGETHER, _UPDATED_TOGETHER = 512, 256
LOOK_AHEAD = 24  # rows, when walking down a column


class _Round(NamedTuple):
    rule: int
    values: Array
    n_slots: int
    kept: Array  # per pair: both slots, both sizes and the distance
    gone: Array
    kept_sizes: Array
    gone_sizes: Array
    between: Array
    alone: Array  # per cluster that does not merge: its slot and size
    alone_sizes: Array


def measure_pairs(X: Array, measure: Any, pool: Pool) -> Array:
    n_rows = len(X)
    panels = pack(X, np.arange(n_rows, dtype=np.int32), pool)
    values = np.empty(n_rows * (n_rows - 1) // 2, X.dtype)

    def fill_rows(start: int, stop: int) -> None:
        block, tile = aligned((_BAND, _BLOCK_COLUMNS), X.dtype), aligned((LEAF, LANES), X.dtype)
        reducer: Any = Matrix(block)
        for top in range(start, stop, _BAND):
            rows = panels[top // LEAF : (top + _BAND) // LEAF]
            for left in range(top, n_rows, _BLOCK_COLUMNS):
                width = min(_BLOCK_COLUMNS, n_rows - left)
                scan_leaves(reducer, measure, panels[left // LEAF :], rows, tile, 0, width)
                _place(block, values, n_rows, top, left, width)

    pool.run(fill_rows, n_rows, 4 * _BAND, "distances")
    return values


def nearest(matrix: Condensed, asking: Array, pool: Pool) -> Links:
    found = Links(np.full(len(asking), np.inf, matrix.values.dtype), np.full(len(asking), NO_LINK, np.int32))
    own_slots = matrix.slots.take(asking)
    pool.run(lambda *block: _nearest(matrix, asking, own_slots, *found, *block), len(asking), _ASKED_TOGETHER)
    return found


def merge(matrix: Condensed, mates: Array, rule: Rule, pool: Pool) -> None:
    clusters = np.arange(len(mates))
    kept, alone = np.flatnonzero(mates > clusters), np.flatnonzero(mates == clusters)
    slots, sizes, gone = matrix.slots, matrix.sizes, mates[kept]
    between = matrix.values[row_start(matrix.n_slots, slots[kept].astype(np.int64)) + slots[gone]]
    pairs = slots[kept], slots[gone], sizes[kept], sizes[gone], between.astype(np.float64)
    merges = _Round(int(rule), matrix.values, matrix.n_slots, *pairs, slots[alone], sizes[alone])
    pool.run(lambda *block: _update_alone(merges, *block), len(alone), _UPDATED_TOGETHER)
    # Pairs whose second parts are neighbours read the same cache lines.
    turns = np.argsort(gone)
    pool.run(lambda *block: _update_pairs(merges, turns, *block), len(kept), _UPDATED_TOGETHER // 4)


inlined(row_start)


@inlined
def cell(n_slots: int, one: int, other: int) -> int:
    place: int = row_start(n_slots, min(one, other)) + max(one, other)
    return place


@kernel
def _place(block: Array, values: Array, n_rows: int, top: int, left: int, width: int) -> None:
    for row in range(top, min(top + len(block), n_rows)):
        source, target = (row - top) * block.shape[1], row_start(n_rows, row) + left
        column = max(0, row + 1 - left)
        while column + LANES <= width:
            store(values, target + column, load(block, source + column))
            column += LANES
        for rest in range(column, width):
            poke(values, target + rest, peek(block, source + rest))


@inlined
def _offer(
    slots: Array, slot: int, value: float, other: int, lengths: Array, found: Array, query: int
) -> None:
    held = found[query]
    if value < lengths[query] or slots[other] ^ slot < slots[held] ^ slot:
        lengths[query], found[query] = value, other


@kernel
def _nearest(
    matrix: Condensed, asking: Array, own_slots: Array, lengths: Array, found: Array, start: int, stop: int
) -> None:
    values, slots = matrix.values, matrix.slots
    for query in range(start, stop):
        slot = own_slots[query]
        row, least = row_start(matrix.n_slots, slot), lengths[query]
        for other in range(asking[query] + 1, len(slots)):
            value = peek(values, row + peek(slots, other))
            if value <= least:
                _offer(slots, slot, value, other, lengths, found, query)
                least = value
    first = start
    for other in range(asking[stop - 1]):
        first += asking[first] == other
        row = row_start(matrix.n_slots, peek(slots, other))
        ahead = row_start(matrix.n_slots, peek(slots, min(other + 2 + 64 // (stop - start), len(slots) - 1)))
        for query in range(first, stop):
            slot = peek(own_slots, query)
            prefetch(values, ahead + slot)
            value = peek(values, row + slot)
            if value <= peek(lengths, query):
                _offer(slots, slot, value, other, lengths, found, query)


@kernel
def _update_alone(merges: _Round, start: int, stop: int) -> None:
    """The rows of clusters that do not merge."""
    rule, values, n_slots, kept, gone, kept_sizes, gone_sizes, between, alone, alone_sizes = merges
    for place in range(start, stop):
        slot, size = alone[place], alone_sizes[place]
        row, pair = row_start(n_slots, slot), len(kept) - 1
        ahead = row_start(n_slots, alone[min(place + 1, len(alone) - 1)])
        while pair >= 0 and peek(kept, pair) > slot:
            one, other = peek(kept, pair), peek(gone, pair)
            prefetch(values, ahead + one)
            prefetch(values, ahead + other)
            parts = peek(between, pair), peek(kept_sizes, pair), peek(gone_sizes, pair)
            to_one, to_other = peek(values, row + one), peek(values, row + other)
            poke(values, row + one, combine(rule, to_one, to_other, parts[0], parts[1], parts[2], size))
            pair -= 1


@kernel
def _update_pairs(merges: _Round, turns: Array, start: int, stop: int) -> None:
    """The rows of merged clusters. Of four values between two pairs, their one reader writes one."""
    rule, values, n_slots, kept, gone, kept_sizes, gone_sizes, between, alone, alone_sizes = merges
    for turn in range(start, stop):
        pair = turns[turn]
        slot, mate, size, mate_size = kept[pair], gone[pair], kept_sizes[pair], gone_sizes[pair]
        row, apart, place = row_start(n_slots, slot), between[pair], len(alone) - 1
        while place >= 0 and peek(alone, place) > slot:
            third = peek(alone, place)
            prefetch(values, cell(n_slots, mate, peek(alone, max(place - LOOK_AHEAD, 0))))
            own, mates = peek(values, row + third), peek(values, cell(n_slots, mate, third))
            poke(
                values,
                row + third,
                combine(rule, own, mates, apart, size, mate_size, peek(alone_sizes, place)),
            )
            place -= 1
        for later in range(pair + 1, len(kept)):
            ahead = min(later + LOOK_AHEAD // 2, len(kept) - 1)
            prefetch(values, cell(n_slots, mate, peek(kept, ahead)))
            prefetch(values, cell(n_slots, mate, peek(gone, ahead)))
            one, other = peek(kept, later), peek(gone, later)
            one_size, other_size = peek(kept_sizes, later), peek(gone_sizes, later)
            own, mates = peek(values, row + one), peek(values, cell(n_slots, mate, one))
            to_one = combine(rule, own, mates, apart, size, mate_size, one_size)
            own, mates = peek(values, row + other), peek(values, cell(n_slots, mate, other))
            to_other = combine(rule, own, mates, apart, size, mate_size, other_size)
            joined = combine(
                rule, to_one, to_other, peek(between, later), one_size, other_size, size + mate_size
            )
            poke(values, row + one, joined)
