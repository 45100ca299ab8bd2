"""Sums of table entries over a row's slots. A vector holds one slot's entries for several clusters."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...categories import TIE
from ..jit import inlined, kernel
from ..machine import LANES
from ..vectors import bits, full_like, highest, load, lowest_bit, maximum, peek, poke, store, where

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
    """`own` and `marks` may be empty. `scores` is room for ROWS_TOGETHER rows."""
    n_rows, table, width = codes.shape[1], panels.table, scores.shape[1]
    for row in range(start, stop, ROWS_TOGETHER):
        second, third, fourth = min(row + 1, stop - 1), min(row + 2, stop - 1), min(row + 3, stop - 1)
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
        for place in range(min(ROWS_TOGETHER, stop - row)):
            label = peek(own, row + place) if len(own) else -1
            poke(labels, row + place, _choose(panels, scores, place * width, label, marks, row + place))


@inlined
def _choose(panels: Panels, scores: Array, at: int, own: int, marks: Array, row: int) -> int:
    lanes, nothing = load(panels.lane_bits, 0), full_like(scores, -np.inf)
    zero, top = lanes - lanes, nothing
    bar = panels.floor if own < 0 else max(panels.floor, peek(scores, at + own) - panels.handicap + TIE)
    for first in range(0, scores.shape[1], LANES):
        word = np.int64(peek(marks, (first >> 5) * marks.shape[1] + row)) if len(marks) else -1
        allowed = word >> (first & 31) & ~(np.int64(first <= own < first + LANES) << (own & LANES - 1))
        others = where(full_like(lanes, allowed) & lanes == zero, nothing, load(scores, at + first))
        store(scores, at + first, others)
        top = maximum(top, others)
    if not bits(top > full_like(top, bar)):
        return own
    # Where TIE is lost in rounding, the best still reaches this.
    least = full_like(top, highest(top) - TIE)
    first = 0
    while not bits(load(scores, at + first) >= least):
        first += LANES
    return int(first + lowest_bit(bits(load(scores, at + first) >= least)))
