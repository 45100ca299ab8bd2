"""Measures each query against a list of its own, and keeps the nearest."""

from typing import Any

import numpy as np

from ..backend import Array, Graph
from .jit import inlined, kernel
from .machine import LANES
from .metrics import add_column, distance
from .panels import aligned, read_only
from .pool import Pool
from .vectors import broadcast, full_like, load, peek, poke, prefetch, store, transpose

_VALUES_PER_BLOCK = 1 << 23
_COLUMNS_AHEAD = 256  # of the next query's rows are fetched early


def nearest_listed(queries: Array, X: Array, listed: Array, k: int, measure: Any, pool: Pool) -> Graph:
    graph = Graph(np.empty((len(queries), k), X.dtype), np.empty((len(queries), k), np.int32))
    inputs = read_only(queries), read_only(X), read_only(np.ascontiguousarray(listed, np.int32))

    def work(start: int, stop: int) -> None:
        tile = aligned((LANES, LANES), X.dtype)
        pending, best = np.zeros(LANES, np.int32), np.zeros(k + -k % LANES, X.dtype)
        _measure_lists(measure, *inputs, tile, pending, best, *graph, start, stop)

    pool.run(work, len(queries), max(16, _VALUES_PER_BLOCK // max(1, listed.shape[1] * (X.shape[1] + 16))))
    return graph


@inlined
def insert(lengths: Array, names: Array, count: int, length: Any, name: Any) -> int:
    """Into `count` entries sorted by length and then name, unless it is there. Gives the new count."""
    place = count
    while place and (
        length < peek(lengths, place - 1)
        or (length == peek(lengths, place - 1) and name < peek(names, place - 1))
    ):
        place -= 1
    if place == len(names) or (place and peek(names, place - 1) == name):
        return count
    for slot in range(min(count, len(names) - 1), place, -1):
        poke(lengths, slot, peek(lengths, slot - 1))
        poke(names, slot, peek(names, slot - 1))
    poke(lengths, place, length)
    poke(names, place, name)
    return min(count + 1, len(names))


@inlined
def _measure_rows(measure: Any, query: Array, X: Array, rows: Array, tile: Array) -> None:
    """Leaves in the tile's first row the reduced distances of `LANES` rows."""
    n_columns, total = len(query), full_like(tile, 0)
    whole = n_columns & -LANES
    for first in range(0, whole, LANES):
        for lane in range(LANES):
            other = load(X, np.int64(peek(rows, lane)) * n_columns + first)
            store(tile, lane * LANES, load(query, first) - other)
        transpose(tile, 0, LANES, tile, 0, LANES)
        for column in range(LANES):
            difference = load(tile, column * LANES)
            total = add_column(measure, total, first + column, difference, difference)
    for lane in range(LANES):
        for column in range(whole, n_columns):
            value = peek(X, np.int64(peek(rows, lane)) * n_columns + column)
            poke(tile, (column - whole) * LANES + lane, value)
    for column in range(whole, n_columns):
        difference = broadcast(query, column) - load(tile, (column - whole) * LANES)
        total = add_column(measure, total, column, difference, difference)
    store(tile, 0, total)


@kernel
def _measure_lists(
    measure: Any,
    queries: Array,
    X: Array,
    listed: Array,
    tile: Array,
    pending: Array,
    best: Array,
    distances: Array,
    indices: Array,
    start: int,
    stop: int,
) -> None:
    n_columns, width, k = X.shape[1], listed.shape[1], indices.shape[1]
    for query in range(start, stop):
        for slot in range(k):
            best[slot], indices[query, slot] = np.inf, -1
        n_pending = n_found = 0
        for slot in range(width):
            ahead = max(listed[min(query + 1, stop - 1), slot], 0)
            for column in range(0, min(n_columns, _COLUMNS_AHEAD), 64 // X.itemsize):
                prefetch(X, np.int64(ahead) * n_columns + column)
            row = np.int64(listed[query, slot])
            if row >= 0:
                pending[n_pending] = row
                n_pending += 1
            if n_pending == LANES or (n_pending and slot == width - 1):
                _measure_rows(measure, queries[query], X, pending, tile)
                for lane in range(n_pending):
                    n_found = insert(best, indices[query], n_found, peek(tile, lane), pending[lane])
                n_pending = 0
        for slot in range(0, k, LANES):
            store(best, slot, distance(measure, load(best, slot)))
        for slot in range(k):
            distances[query, slot] = best[slot]
