"""Sums of table entries over a row's slots. A vector holds one slot's entries for several clusters."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...categories import TIE
from ..jit import inlined, kernel
from ..machine import LANES
from ..vectors import (
    bits,
    count_bits,
    full_like,
    highest,
    load,
    lowest_bit,
    maximum,
    peek,
    poke,
    store,
    where,
)

ROWS_TOGETHER = 4
LANE_BITS = 1 << np.arange(LANES, dtype=np.int32)


class Panels(NamedTuple):
    """A `Scoring`, LANES clusters at a time."""

    table: Array  # (panels, slots, LANES)
    bias: Array  # -inf beyond the last cluster
    floor: float
    handicap: float
    lane_bits: Array


@kernel
def row_sums(codes: Array, starts: Array, values: Array, sums: Array, start: int, stop: int) -> None:
    for column in range(len(codes)):
        first, at = peek(starts, column), column * codes.shape[1]
        for row in range(start, stop):
            poke(sums, row, peek(sums, row) + peek(values, first + peek(codes, at + row)))


@inlined
def _score(codes: Array, starts: Array, panels: Panels, row: int, last: int, scores: Array) -> None:
    """ROWS_TOGETHER rows, whose chains of additions overlap. Any beyond `last` repeat that one."""
    n_rows, table, width = codes.shape[1], panels.table, scores.shape[1]
    second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    for panel in range(len(table)):
        a = b = c = d = load(panels.bias, panel * LANES)
        for column in range(len(codes)):
            first, at = panel * table.shape[1] + peek(starts, column), column * n_rows
            a = a + load(table, (first + peek(codes, at + row)) * LANES)
            b = b + load(table, (first + peek(codes, at + second)) * LANES)
            c = c + load(table, (first + peek(codes, at + third)) * LANES)
            d = d + load(table, (first + peek(codes, at + fourth)) * LANES)
        store(scores, panel * LANES, a)
        store(scores, width + panel * LANES, b)
        store(scores, 2 * width + panel * LANES, c)
        store(scores, 3 * width + panel * LANES, d)


@kernel
def mark_sums(
    codes: Array, starts: Array, panels: Panels, scores: Array, marks: Array, start: int, stop: int
) -> None:
    least, width = full_like(scores, panels.floor), scores.shape[1]
    for row in range(start, stop, ROWS_TOGETHER):
        _score(codes, starts, panels, row, stop - 1, scores)
        for place in range(min(ROWS_TOGETHER, stop - row)):
            word = 0
            for first in range(0, width, LANES):
                word |= bits(load(scores, place * width + first) >= least) << first
            poke(marks, row + place, word)


@kernel
def best_clusters(
    codes: Array,
    starts: Array,
    panels: Panels,
    own: Array,
    marks: Array,
    scores: Array,
    labels: Array,
    start: int,
    stop: int,
) -> None:
    """`own` and `marks` may be empty."""
    width = scores.shape[1]
    for row in range(start, stop, ROWS_TOGETHER):
        _score(codes, starts, panels, row, stop - 1, scores)
        for place in range(min(ROWS_TOGETHER, stop - row)):
            at, bar, label = place * width, panels.floor, peek(own, row + place) if len(own) else -1
            if label >= 0:
                score = peek(scores, at + label)
                bar = max(bar, score - panels.handicap + TIE)
                # Most rows stay, and that is quick to see: no score passes the bar, but for their own.
                n_above = 0
                for panel in range(len(panels.table)):
                    n_above += count_bits(bits(load(scores, at + panel * LANES) > full_like(scores, bar)))
                if n_above == np.int64(score > bar):
                    poke(labels, row + place, label)
                    continue
            poke(labels, row + place, _choose(panels, scores, at, label, bar, marks, row + place))


@inlined
def _choose(panels: Panels, scores: Array, at: int, own: int, bar: float, marks: Array, row: int) -> int:
    lanes, nothing = load(panels.lane_bits, 0), full_like(scores, -np.inf)
    zero, top = lanes - lanes, nothing
    for panel in range(len(panels.table)):
        first = panel * LANES
        word = np.int64(peek(marks, (first >> 5) * marks.shape[1] + row)) if len(marks) else -1
        allowed = word >> (first & 31) & ~(np.int64(first <= own < first + LANES) << (own & LANES - 1))
        others = where(full_like(lanes, allowed) & lanes == zero, nothing, load(scores, at + first))
        store(scores, at + first, others)
        top = maximum(top, others)
    if not bits(top > full_like(top, bar)):
        return own
    # Backwards and without a branch, which the processor would guess wrong.
    least, best = full_like(top, highest(top) - TIE), 0
    for panel in range(len(panels.table) - 1, -1, -1):
        tied = bits(load(scores, at + panel * LANES) >= least)
        best += np.int64(tied != 0) * (panel * LANES + lowest_bit(tied | 1 << LANES) - best)
    return best
