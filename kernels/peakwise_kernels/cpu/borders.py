"""Sums the edges that cross between basins, in a hash table for each block of rows.

Crossings are collected in batches, so that no branch hangs on an edge, and logarithms go a vector at a time.
"""

from typing import NamedTuple

import numpy as np

from ..backend import Array, Graph
from ..borders import TILT, Borders, Terrain, level_at, pool_borders
from .elementary import exp_negative, logarithm
from .jit import inlined, kernel
from .machine import LANES
from .pool import Pool
from .vectors import load, peek, poke, store

_BLOCK, _BATCH = 1 << 14, 512
_WIDTH, _TOP, _WEIGHT, _LEVELS = range(4)  # weights are relative to that of a unit width at the _TOP level
_FREE = -1

inlined(level_at)


class _Batch(NamedTuple):
    """One value for each crossing edge."""

    edges: Array  # its row in the high half, and its slot in the low one
    entries: Array  # of its border in the table
    levels: Array
    values: Array  # on their way through a vector function


class _Table(NamedTuple):
    cells: Array  # a border's entry, or _FREE
    keys: Array  # per entry: the lower basin in the high half, and the other in the low one
    sums: Array


def borders(graph: Graph, terrain: Terrain, basins: Array, shared: Array | None, pool: Pool) -> Borders:
    parts: dict[int, Borders] = {}
    shared, tilt = (np.empty((0, 0), np.uint8), TILT) if shared is None else (shared, 0.0)

    def sum_block(start: int, stop: int) -> None:
        size, capacity, count = _BATCH + graph.indices.shape[1] + LANES, _BLOCK // 4, -1
        batch = _Batch(*np.empty((2, size), np.int64), *np.zeros((2, size)))
        while count < 0:
            cells = np.full(2 * capacity, _FREE, np.int32)
            table = _Table(cells, np.empty(capacity, np.int64), np.empty((capacity, 4)))
            count = _sum_edges(*graph, *terrain, shared, tilt, basins, batch, table, start, stop)
            capacity *= 4
        pairs = np.column_stack(np.divmod(table.keys[:count], 1 << 32)).astype(np.int32)
        width, top, weight, levels = table.sums[:count].T
        parts[start] = Borders(pairs, width.copy(), tilt * top + np.log(weight), levels / weight)

    pool.run(sum_block, len(basins), _BLOCK, "saddles")
    return pool_borders([parts[start] for start in sorted(parts)])


@inlined
def _edge(batch: _Batch, place: int) -> tuple[int, int]:
    return peek(batch.edges, place) >> 32, peek(batch.edges, place) & 0xFFFFFFFF


@inlined
def _entry(table: _Table, count: int, one: int, other: int) -> int:
    """That of the border between two basins. A new one gets `count`, or _FREE if there is no room."""
    key = min(one, other) << 32 | max(one, other)
    cell = key * 0x2545F4914F6CDD1D >> 32 & len(table.cells) - 1
    while peek(table.cells, cell) != _FREE and peek(table.keys, peek(table.cells, cell)) != key:
        cell = cell + 1 & len(table.cells) - 1
    if peek(table.cells, cell) == _FREE and count < len(table.keys):
        poke(table.cells, cell, count)
        poke(table.keys, count, key)
        for field in range(4):
            poke(table.sums, 4 * count + field, -1e300 if field == _TOP else 0.0)
    return int(peek(table.cells, cell))


@inlined
def _raise_top(sums: Array, entry: int, level: float, tilt: float) -> None:
    top = peek(sums, 4 * entry + _TOP)
    if level > top:
        fading = np.exp(tilt * (top - level))
        for field in (4 * entry + _WEIGHT, 4 * entry + _LEVELS):
            poke(sums, field, peek(sums, field) * fading)
        poke(sums, 4 * entry + _TOP, level)


@inlined
def _add(sums: Array, field: int, value: float) -> None:
    poke(sums, field, peek(sums, field) + value)


@kernel
def _sum_edges(
    distances: Array,
    indices: Array,
    heights: Array,
    radii: Array,
    reach: Array,
    dimension: float,
    shared: Array,
    tilt: float,
    basins: Array,
    batch: _Batch,
    table: _Table,
    start: int,
    stop: int,
) -> int:
    """Returns the number of borders, or -1 if there is no room for them."""
    k, values, sums, count = indices.shape[1], batch.values, table.sums, 0
    while start < stop:
        size = 0
        while start < stop and size < _BATCH:
            own = peek(basins, start)
            for slot in range(peek(reach, start)):
                poke(batch.edges, size, start << 32 | slot)
                size += peek(basins, peek(indices, start * k + slot)) != own
            start += 1
        for place in range(size):
            row, slot = _edge(batch, place)
            radius = min(peek(radii, row), peek(radii, peek(indices, row * k + slot)))
            poke(values, place, peek(distances, row * k + slot) / radius)
        for place in range(0, size, LANES):
            store(values, place, logarithm(load(values, place)))
        for place in range(size):
            row, slot = _edge(batch, place)
            neighbor = peek(indices, row * k + slot)
            entry = _entry(table, count, peek(basins, row), peek(basins, neighbor))
            if entry == _FREE:
                return -1
            count += entry == count
            if len(shared):
                level = np.float64(peek(shared, row * k + slot))
            else:
                level = level_at(peek(heights, row), peek(heights, neighbor), peek(values, place), dimension)
            _raise_top(sums, entry, level, tilt)
            poke(batch.entries, place, entry)
            poke(batch.levels, place, level)
        for place in range(size):
            top = peek(sums, 4 * peek(batch.entries, place) + _TOP)
            poke(values, place, tilt * (top - peek(batch.levels, place)))
        for place in range(0, size, LANES):
            store(values, place, exp_negative(load(values, place)))
        for place in range(size):
            row, slot = _edge(batch, place)
            step, first = 1 / peek(reach, row), 4 * peek(batch.entries, place)
            share = (1 - (slot + 0.5) * step) * step
            width = step if len(shared) else 3 * (share * share)
            weight = width * peek(values, place)
            _add(sums, first + _WIDTH, width)
            _add(sums, first + _WEIGHT, weight)
            _add(sums, first + _LEVELS, weight * peek(batch.levels, place))
    return count
