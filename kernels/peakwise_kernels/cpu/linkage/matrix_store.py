"""The sweep over a condensed matrix."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...linkage import NO_LINK, Condensed, Rule, row_start
from ..jit import inlined
from ..machine import LANES
from ..vectors import bits, full_like, highest, load, lowest_bit, maximum, minimum, peek, poke, store, where
from .rules import AVERAGE, COMPLETE, WARD, WEIGHTED, combine
from .sweep import Sweep

_COUNT, _HELD = 0, 1


def sweep_matrix(sweep: Sweep, matrix: Condensed, rule: Rule) -> None:
    """The matrix is used up."""
    count, slots = len(matrix.slots), matrix.slots.astype(np.int64)
    living = np.arange(count), slots, row_start(matrix.n_slots, slots), matrix.sizes.copy()
    births, line, own_line, mates_line = np.zeros((4, count + LANES), matrix.values.dtype)
    births[:count] = sweep.births
    lines = line, own_line, mates_line
    swept = _Matrix(int(rule), matrix.values, *living, births, *lines, np.array([count, NO_LINK]))
    sweep.run(swept, 1, 8 * count)


class _Matrix(NamedTuple):
    """Half of a cluster's distances lie down a column. Loops that only fetch them wait for many at once."""

    rule: int
    values: Array
    clusters: Array  # per place: those that are left, ascending
    slots: Array
    starts: Array  # of their rows
    sizes: Array
    births: Array  # in the line's type, so that one mask serves both
    line: Array  # per place: one cluster's distances
    own_line: Array  # the same of a merge's parts: updating in place would take slow masked stores
    mates_line: Array
    state: Array  # how many are left, and the cluster whose merge has just filled the line

    def nearest(self, births: Array, cluster: int) -> tuple[float, int]:
        count, birth, line, first = self.state[_COUNT], births[cluster], self.line, 0
        zeros, infinities = full_like(line, 0), full_like(line, np.inf)
        if self.state[_HELD] != cluster:
            place = _place_of(self, cluster)
            # Until its first merge, all that are older than a cluster are in its own row.
            first = 0 if birth >= len(births) else place
            _fetch(self, place, first, line)
            for at in range(first, count, LANES):
                is_older = load(self.births, at) < full_like(line, birth)
                store(line, at, maximum(zeros, load(line, at)) + where(is_older, zeros, infinities))
        self.state[_HELD] = NO_LINK
        least = infinities
        store(line, count, least)
        for at in range(first, count, LANES):
            least = minimum(least, load(line, at))
        best, found = 0.0 - highest(zeros - least), NO_LINK
        for at in range(first, count if best < np.inf else 0, LANES):
            tied = bits(load(line, at) == full_like(line, best))
            while tied:
                other = peek(self.clusters, at + lowest_bit(tied))
                found = other if found == NO_LINK or other ^ cluster < found ^ cluster else found
                tied &= tied - 1
        return best, found

    def join(self, births: Array, kept: int, gone: int) -> None:
        count, line, sizes = self.state[_COUNT], self.line, self.sizes
        place, emptied = _place_of(self, kept), _place_of(self, gone)
        _fetch(self, place, 0, self.own_line)
        _fetch(self, emptied, 0, self.mates_line)
        # Only with a constant rule is the loop compiled to vectors.
        if self.rule == AVERAGE:
            _combine_lines(self, AVERAGE, place, emptied)
        elif self.rule == COMPLETE:
            _combine_lines(self, COMPLETE, place, emptied)
        elif self.rule == WEIGHTED:
            _combine_lines(self, WEIGHTED, place, emptied)
        elif self.rule == WARD:
            _combine_lines(self, WARD, place, emptied)
        else:
            _combine_lines(self, self.rule, place, emptied)
        line[place], sizes[place], self.births[place] = np.inf, sizes[place] + sizes[emptied], births[kept]
        _drop(self.clusters, emptied, count)
        _drop(self.slots, emptied, count)
        _drop(self.starts, emptied, count)
        _drop(sizes, emptied, count)
        _drop(self.births, emptied, count)
        _drop(line, emptied, count)
        slot, start = self.slots[place], self.starts[place]
        for above in range(place):
            poke(self.values, peek(self.starts, above) + slot, peek(line, above))
        for below in range(place + 1, count - 1):
            poke(self.values, start + peek(self.slots, below), peek(line, below))
        self.state[_COUNT], self.state[_HELD] = count - 1, kept


@inlined
def _place_of(matrix: _Matrix, cluster: int) -> int:
    low, high = 0, matrix.state[_COUNT] - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if peek(matrix.clusters, middle) < cluster else (low, middle)
    return low


@inlined
def _fetch(matrix: _Matrix, place: int, first: int, line: Array) -> None:
    slot, start = matrix.slots[place], matrix.starts[place]
    for above in range(first, place):
        poke(line, above, peek(matrix.values, peek(matrix.starts, above) + slot))
    line[place] = 0
    for below in range(place + 1, matrix.state[_COUNT]):
        poke(line, below, peek(matrix.values, start + peek(matrix.slots, below)))


@inlined
def _combine_lines(matrix: _Matrix, rule: int, place: int, emptied: int) -> None:
    own, mates, sizes = matrix.own_line, matrix.mates_line, matrix.sizes
    between, size, mate_size = own[emptied], sizes[place], sizes[emptied]
    for at in range(matrix.state[_COUNT]):
        joined = combine(rule, peek(own, at), peek(mates, at), between, size, mate_size, peek(sizes, at))
        poke(matrix.line, at, joined)


@inlined
def _drop(values: Array, place: int, count: int) -> None:
    for at in range(place, count - 1):
        poke(values, at, peek(values, at + 1))
