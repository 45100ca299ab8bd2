"""The sweep over a condensed matrix."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...linkage import NO_LINK, Condensed, Rule, row_start
from ..vectors import peek, poke, prefetch
from .matrix import LOOK_AHEAD, cell
from .rules import combine
from .sweep import Sweep, is_better


def sweep_matrix(sweep: Sweep, matrix: Condensed, rule: Rule) -> None:
    """The matrix is used up."""
    count = len(matrix.slots)
    living = np.arange(count, dtype=np.int32)
    store = _Matrix(int(rule), *matrix, living, matrix.slots.copy(), np.array([count]))
    sweep.run(store, 1, 8 * count)


class _Matrix(NamedTuple):
    rule: int
    values: Array
    n_slots: int
    slots: Array
    sizes: Array
    living: Array  # the clusters that are left, ascending,
    living_slots: Array  # their slots, and
    n_living: Array  # their number

    def nearest(self, births: Array, cluster: int) -> tuple[float, int]:
        slot, birth = self.slots[cluster], births[cluster]
        best, found, row = np.inf, NO_LINK, row_start(self.n_slots, slot)
        place = self.n_living[0] - 1
        while peek(self.living_slots, place) > slot:
            value = peek(self.values, row + peek(self.living_slots, place))
            if value <= best:
                other = peek(self.living, place)
                if births[other] < birth and is_better(value, other, best, found, cluster):
                    best, found = value, other
            place -= 1
        # Until its first merge, all that are older than a cluster are in its own row.
        for above in range(place if birth >= len(births) else 0):
            ahead = peek(self.living_slots, min(above + LOOK_AHEAD, place))
            prefetch(self.values, row_start(self.n_slots, ahead) + slot)
            value = peek(self.values, row_start(self.n_slots, peek(self.living_slots, above)) + slot)
            if value <= best:
                other = peek(self.living, above)
                if births[other] < birth and is_better(value, other, best, found, cluster):
                    best, found = value, other
        return best, found

    def join(self, births: Array, kept: int, gone: int) -> None:
        values, n_slots, n_living = self.values, self.n_slots, self.n_living[0]
        slot, mate, size, mate_size = self.slots[kept], self.slots[gone], self.sizes[kept], self.sizes[gone]
        between, n_left = peek(values, cell(n_slots, slot, mate)), 0
        for place in range(n_living):
            ahead = peek(self.living_slots, min(place + LOOK_AHEAD, n_living - 1))
            prefetch(values, cell(n_slots, slot, ahead))
            prefetch(values, cell(n_slots, mate, ahead))
            other, third = peek(self.living, place), peek(self.living_slots, place)
            poke(self.living, n_left, other)
            poke(self.living_slots, n_left, third)
            n_left += other != gone
            if other != gone and other != kept:
                target = cell(n_slots, slot, third)
                own, mates = peek(values, target), peek(values, cell(n_slots, mate, third))
                joined = combine(self.rule, own, mates, between, size, mate_size, peek(self.sizes, other))
                poke(values, target, joined)
        self.n_living[0], self.sizes[kept] = n_left, size + mate_size
