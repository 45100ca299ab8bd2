"""Takes a block of queries through the cells they name, cell by cell, so that each cell is read once.

Four queries at a time meet a panel of bytes. A row that passes the filter gets its exact distance at once,
while its cell is in the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from ...backend import Array, Graph
from .. import metrics
from ..jit import inlined, kernel
from ..machine import LANES
from ..metrics import Measure, measure_for
from ..panels import aligned
from ..pool import Pool
from ..vectors import (
    Vector,
    add_byte_products,
    add_lanes,
    bits,
    broadcast,
    full_like,
    load,
    lowest_bit,
    maximum,
    minimum,
    peek,
    poke,
    precedes,
    store,
    to_floats_like,
    where,
)
from .index import PANEL, QUERY_SHIFT, CellIndex, Stored, pad_columns
from .residuals import BYTES_PER_WORD, SPLIT, arithmetic_error, round_residual

_QUAD = 4
# A block is large enough to share each cell's trip from memory, and small enough for Ctrl-C.
_MOST_QUERIES, _FEWEST_QUERIES, _PRODUCTS_PER_BLOCK = 4096, 32, 1 << 36
_TWICE_STEP, _LIMIT, _NORM, _ERROR, _N_TERMS = range(0, 5 * _QUAD, _QUAD)


class _Block(NamedTuple):
    queries: Array
    probes: Array
    keys: Array  # per position
    skip_from: Array
    skip_to: Array
    k: int
    best: Array  # per query: a 0, then its sorted list in whole vectors
    best_keys: Array
    ends: Array  # per cell: where its queries end in
    visitors: Array
    words: Array  # of the four queries
    terms: Array  # theirs of the bound


def nearest_in_cells(
    index: CellIndex,
    points: Array,
    probes: Array,
    keys: Array,
    skip_from: Array,
    skip_to: Array,
    k: int,
    pool: Pool,
) -> Graph:
    stored, dtype = index.stored, index.stored.rows.dtype
    (n_cells, width), measure = stored.centers.shape, measure_for(index.metric, dtype)
    graph = Graph(np.empty((len(points), k), dtype), np.empty((len(points), k), np.int32))
    keys = np.ascontiguousarray(keys, np.int32)

    def search(start: int, stop: int) -> None:
        lists = stop - start, 1 + -(-k // LANES) * LANES
        # Copies are writable and contiguous, whatever they were made from: one kind for numba to compile.
        named, first_skipped, last_skipped = (
            np.array(each[start:stop], np.int32, order="C") for each in (probes, skip_from, skip_to)
        )
        block = _Block(
            pad_columns(points[start:stop]),
            named,
            keys,
            first_skipped,
            last_skipped,
            k,
            np.full(lists, np.inf, dtype),
            np.full(lists, -1, f"i{dtype.itemsize}"),
            np.empty(n_cells + 1, np.int64),
            np.empty(named.size, np.int32),
            aligned((_QUAD, width // BYTES_PER_WORD), np.int32),
            np.empty(_N_TERMS, dtype),
        )
        block.best[:, 0] = 0
        _search_block(stored, block, measure)
        graph.distances[start:stop] = block.best[:, 1 : k + 1]
        graph.indices[start:stop] = block.best_keys[:, 1 : k + 1]

    products = probes.shape[1] * stored.rows.size // n_cells
    size = min(_MOST_QUERIES, _PRODUCTS_PER_BLOCK // products, -(-len(points) // (2 * pool.n_threads)))
    pool.run(search, len(points), max(size, _FEWEST_QUERIES))
    return graph


@inlined
def _list_visitors(block: _Block, first: int, stop: int) -> None:
    """A counting sort of the queries by the cells in these columns of their probes."""
    ends, probes = block.ends, block.probes
    for cell in range(len(ends)):
        ends[cell] = 0
    for query in range(len(probes)):
        for slot in range(first, stop):
            ends[probes[query, slot] + 1] += probes[query, slot] >= 0
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]
    for query in range(len(probes)):
        for slot in range(first, stop):
            cell = probes[query, slot]
            if cell >= 0:
                poke(block.visitors, peek(ends, cell), query)
                ends[cell] += 1


@inlined
def _renew_limit(block: _Block, member: int, query: int) -> None:
    reach = math.sqrt(peek(block.best, query * block.best.shape[1] + block.k))
    reach += peek(block.terms, _ERROR + member)
    factor = 1 + SPLIT + 2 * arithmetic_error(block.queries.shape[1])
    poke(block.terms, _LIMIT + member, factor * reach * reach - peek(block.terms, _NORM + member))


@inlined
def _exact(queries: Array, query: int, rows: Array, row: int) -> float:
    width = rows.shape[1]
    own, other, column = query * width, row * width, 0
    even = odd = full_like(rows, 0)
    while column + 2 * LANES <= width:
        a = load(queries, own + column) - load(rows, other + column)
        b = load(queries, own + column + LANES) - load(rows, other + column + LANES)
        even, odd = even + a * a, odd + b * b
        column += 2 * LANES
    if column < width:
        a = load(queries, own + column) - load(rows, other + column)
        even = even + a * a
    total: float = add_lanes(even + odd)
    return total


@inlined
def _insert(block: _Block, query: int, squared: float, key: int) -> None:
    """Each slot takes the new row or its upper neighbour, or stays. No branch depends on which."""
    best, best_keys = block.best, block.best_keys
    incoming, incoming_key = full_like(best, squared), full_like(best_keys, key)
    first = query * best.shape[1]
    at = first + best.shape[1] - LANES
    while at > first:
        held, held_key = load(best, at), load(best_keys, at)
        above, above_key = load(best, at - 1), load(best_keys, at - 1)
        moved_key = where(precedes(incoming, incoming_key, above, above_key), above_key, incoming_key)
        store(best, at, minimum(held, maximum(above, incoming)))
        store(best_keys, at, where(precedes(incoming, incoming_key, held, held_key), moved_key, held_key))
        at -= LANES


@inlined
def _passing(stored: Stored, block: _Block, member: int, slot: int, left: Vector, right: Vector) -> int:
    """A bit for each row of the panel, from its products with one query."""
    twice_step, limit = broadcast(block.terms, _TWICE_STEP + member), broadcast(block.terms, _LIMIT + member)
    low = to_floats_like(left, stored.steps) * load(stored.steps, slot) * twice_step
    high = to_floats_like(right, stored.steps) * load(stored.steps, slot + LANES) * twice_step
    passing: int = bits(load(stored.floors, slot) - low <= limit)
    return passing | int(bits(load(stored.floors, slot + LANES) - high <= limit)) << LANES


@inlined
def _filter_panel(stored: Stored, block: _Block, panel: int) -> tuple[int, int, int, int]:
    words, n_words, slot = block.words, block.words.shape[1], panel * PANEL
    a = b = c = d = load(stored.unshifts, slot)
    e = f = g = h = load(stored.unshifts, slot + LANES)
    for word in range(n_words):
        at = (panel * n_words + word) * PANEL
        left, right = load(stored.panels, at), load(stored.panels, at + LANES)
        query = broadcast(words, word)
        a, e = add_byte_products(a, query, left), add_byte_products(e, query, right)
        query = broadcast(words, n_words + word)
        b, f = add_byte_products(b, query, left), add_byte_products(f, query, right)
        query = broadcast(words, 2 * n_words + word)
        c, g = add_byte_products(c, query, left), add_byte_products(g, query, right)
        query = broadcast(words, 3 * n_words + word)
        d, h = add_byte_products(d, query, left), add_byte_products(h, query, right)
    return (
        _passing(stored, block, 0, slot, a, e),
        _passing(stored, block, 1, slot, b, f),
        _passing(stored, block, 2, slot, c, g),
        _passing(stored, block, 3, slot, d, h),
    )


@inlined
def _visit(stored: Stored, block: _Block, cell: int, first: int, count: int) -> None:
    """Search one cell for `count` visitors, four at most."""
    for member in range(count):
        query, at = peek(block.visitors, first + member), member * block.words.shape[1]
        step, norm, error = round_residual(
            block.queries, query, stored.centers, cell, QUERY_SHIFT - 1, QUERY_SHIFT, block.words, at
        )
        poke(block.terms, _TWICE_STEP + member, 2 * step)
        poke(block.terms, _NORM + member, norm)
        poke(block.terms, _ERROR + member, error)
        _renew_limit(block, member, query)
    for member in range(count, _QUAD):
        poke(block.terms, _TWICE_STEP + member, 0)
        poke(block.terms, _LIMIT + member, -np.inf)
    panel, stop = stored.first_panels[cell], stored.starts[cell + 1]
    for start in range(stored.starts[cell], stop, PANEL):
        a, b, c, d = _filter_panel(stored, block, panel)
        panel += 1
        members = int(a != 0) | int(b != 0) << 1 | int(c != 0) << 2 | int(d != 0) << 3
        while members:
            member = lowest_bit(members)
            members &= members - 1
            query = peek(block.visitors, first + member)
            passing = (a, b, c, d)[member] & (1 << min(PANEL, stop - start)) - 1
            while passing:
                row = start + lowest_bit(passing)
                passing &= passing - 1
                key = peek(block.keys, row)
                if key < peek(block.skip_from, query) or key > peek(block.skip_to, query):
                    _insert(block, query, _exact(block.queries, query, stored.rows, row), key)
            _renew_limit(block, member, query)


@kernel
def _search_block(stored: Stored, block: _Block, measure: Measure) -> None:
    # Every query's first cell goes first: that tightens its limit for the others.
    for later in range(2):
        _list_visitors(block, later, block.probes.shape[1] if later else 1)
        begin = 0
        for cell in range(len(stored.centers)):
            end = block.ends[cell]
            for first in range(begin, end, _QUAD):
                _visit(stored, block, cell, first, min(_QUAD, end - first))
            begin = end
    stride = block.best.shape[1]
    for query in range(len(block.queries)):
        for at in range(query * stride + 1, (query + 1) * stride, LANES):
            store(block.best, at, metrics.distance(measure, load(block.best, at)))
