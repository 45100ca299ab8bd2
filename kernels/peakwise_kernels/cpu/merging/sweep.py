"""Merges the two groups with the least evidence of a valley between them, until one is left."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...borders import Borders
from ..jit import inlined, kernel
from ..pool import Pool
from .evidence import EXTRA, MASS, Scale, credit, evidence, join_borders, join_records, scale_of
from .heap import Heap, make_heap, set_score
from .seams import BASIN_WIDTH, inner_width, seam_score

# A group's borders are all scored again when it has grown by this factor; in between, only when on top.
_REGROWTH = 1.1


class Basins(NamedTuple):
    """Per basin: sums over its rows, with the tilted mean of their heights as for a border's level."""

    mass: Array
    log_weight: Array
    height: Array
    spread: Array
    size: Array  # the weight that users count


class Merges(NamedTuple):
    """In order. Together the pairs span the basins."""

    pairs: Array  # two basins that touch, one on each side
    evidence: Array
    lesser_size: Array


class _Table(NamedTuple):
    """A hash table from two groups to their border."""

    ends: Array  # per half border 2 b + side: its group, or -1 once the border is gone
    buckets: Array
    next_in_bucket: Array


class _State(NamedTuple):
    """For a quick compile, numbers are int64 like numba's own, and small pieces take only what they need."""

    groups: Array
    sizes: Array
    scored_mass: Array
    inner_widths: Array  # per group: of its widest inner border or, by links, of a cut that halves it
    borders: Array
    touching: Array  # per border: the basins at its highest stretch
    table: _Table
    first_half: Array  # per group, and
    next_half: Array  # per half: linked lists of a group's borders
    heap: Heap
    waiting: Array  # how many borders wait to be scored, and then those
    scale: Scale
    by_links: bool


def merge_basins(
    basins: Basins, borders: Borders, k: int, dimension: float, by_links: bool = False
) -> Merges:
    """The borders must connect all basins. `by_links` takes the scores of `seams` for the evidence."""
    n_basins, n_borders = len(basins.mass), len(borders.pairs)
    buckets = np.full(1 << n_borders.bit_length(), -1, np.int64)
    state = _State(
        np.column_stack(basins[:4]),
        basins.size.copy(),
        basins.mass.copy(),
        BASIN_WIDTH * basins.mass if by_links else np.zeros(n_basins),
        np.column_stack([*borders[1:], borders.width]),
        borders.pairs.copy(),
        _Table(borders.pairs.astype(np.int64).ravel(), buckets, np.empty(n_borders, np.int64)),
        np.full(n_basins, -1, np.int64),
        np.empty(2 * n_borders, np.int64),
        make_heap(n_borders),
        np.zeros(2 * n_borders + 2, np.int64),
        scale_of(k, dimension, basins.mass.sum()),
        by_links,
    )
    merges = Merges(np.empty((n_basins - 1, 2), np.int32), np.empty(n_basins - 1), np.empty(n_basins - 1))
    Pool(1).run(lambda start, stop: _merge(state, *merges, start, stop), n_basins - 1, 4096)
    return merges


@inlined
def _bucket(table: _Table, one: int, other: int) -> int:
    return (min(one, other) * 0x9E3779B1 + max(one, other)) * 0x2545F491 >> 16 & len(table.buckets) - 1


@inlined
def _find(table: _Table, one: int, other: int) -> int:
    border: int = table.buckets[_bucket(table, one, other)]
    while border >= 0:
        first, second = table.ends[2 * border], table.ends[2 * border + 1]
        if min(first, second) == min(one, other) and max(first, second) == max(one, other):
            break
        border = table.next_in_bucket[border]
    return border


@inlined
def _file(table: _Table, border: int) -> None:
    bucket = _bucket(table, table.ends[2 * border], table.ends[2 * border + 1])
    table.next_in_bucket[border], table.buckets[bucket] = table.buckets[bucket], border


@inlined
def _unfile(table: _Table, border: int) -> None:
    slot, links = _bucket(table, table.ends[2 * border], table.ends[2 * border + 1]), table.buckets
    while links[slot] != border:
        slot, links = links[slot], table.next_in_bucket
    links[slot] = table.next_in_bucket[border]


@inlined
def _attach(first_half: Array, next_half: Array, half: int, group: int) -> None:
    next_half[half], first_half[group] = first_half[group], half


@inlined
def _queue(waiting: Array, border: int) -> None:
    waiting[0] += 1
    waiting[waiting[0]] = border


@inlined
def _retire(ends: Array, waiting: Array, border: int) -> None:
    ends[2 * border] = ends[2 * border + 1] = -1
    _queue(waiting, border)


@inlined
def _weakest_border(state: _State) -> tuple[int, float]:
    """Scores those that wait, and then the heap's top until it stays there.

    All scoring happens here, because each further place would add half a second of compiling.
    """
    groups, borders, waiting = state.groups, state.borders, state.waiting
    while True:
        n_waiting, stale = waiting[0], state.heap.scores[0]
        border = waiting[n_waiting] if n_waiting else state.heap.items[0]
        one, other = state.table.ends[2 * border], state.table.ends[2 * border + 1]
        if one < 0:
            score = np.inf
        elif state.by_links:
            score = seam_score(groups, borders, state.inner_widths, one, other, border, state.scale)
        else:
            score = evidence(groups, borders, one, other, border, state.scale)
        set_score(state.heap, border, score)
        if n_waiting:
            waiting[0] -= 1
        elif not score > stale:
            return border, score


@inlined
def _hand_over_borders(state: _State, kept: int, gone: int, rescore: bool) -> None:
    half = state.first_half[gone]
    while half >= 0:
        following, border = state.next_half[half], half >> 1
        if state.table.ends[half] >= 0:
            _unfile(state.table, border)
            twin = _find(state.table, kept, state.table.ends[half ^ 1])
            if twin < 0:
                state.table.ends[half] = kept
                _attach(state.first_half, state.next_half, half, kept)
                _file(state.table, border)
            else:
                if state.by_links:
                    join_records(state.borders, twin, border)
                elif join_borders(state.borders, twin, border, state.scale.k):
                    state.touching[twin, 0] = state.touching[border, 0]
                    state.touching[twin, 1] = state.touching[border, 1]
                _retire(state.table.ends, state.waiting, border)
            if rescore:
                _queue(state.waiting, border if twin < 0 else twin)
        half = following


@inlined
def _rescore_borders(state: _State, group: int) -> None:
    """Also drops the borders that are gone from the group's list."""
    half, state.first_half[group] = state.first_half[group], -1
    while half >= 0:
        following = state.next_half[half]
        if state.table.ends[half] >= 0:
            _attach(state.first_half, state.next_half, half, group)
            _queue(state.waiting, half >> 1)
        half = following


@kernel
def _merge(state: _State, pairs: Array, evidences: Array, lesser_sizes: Array, start: int, stop: int) -> None:
    groups, inner = state.groups, state.inner_widths
    for border in range(len(state.borders) if start == 0 else 0):
        _file(state.table, border)
        for half in range(2 * border, 2 * border + 2):
            _attach(state.first_half, state.next_half, half, state.table.ends[half])
        _queue(state.waiting, border)
    for step in range(start, stop):
        border, score = _weakest_border(state)
        kept, gone, width = (
            state.table.ends[2 * border],
            state.table.ends[2 * border + 1],
            state.borders[border, EXTRA],
        )
        if groups[kept, MASS] < groups[gone, MASS]:
            kept, gone = gone, kept
        pairs[step, 0], pairs[step, 1] = state.touching[border, 0], state.touching[border, 1]
        if state.by_links:
            evidences[step], inner[kept] = score, inner_width(groups, kept, gone, width, inner[kept])
        else:
            evidences[step] = score * credit(groups, gone, width, inner[gone], state.scale)
            inner[kept] = max(inner[kept], inner[gone], width)
        lesser_sizes[step] = min(state.sizes[kept], state.sizes[gone])
        state.sizes[kept] += state.sizes[gone]
        join_records(groups, kept, gone)
        _unfile(state.table, border)
        _retire(state.table.ends, state.waiting, border)
        grown = groups[kept, MASS] > _REGROWTH * state.scored_mass[kept]
        _hand_over_borders(state, kept, gone, not grown)
        if grown:
            state.scored_mass[kept] = groups[kept, MASS]
            _rescore_borders(state, kept)
