"""Searches one cell for four queries at a time.

They meet a panel of bytes. A row that passes the filter gets its exact distance at once, while its cell is
in the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..jit import inlined
from ..machine import LANES
from ..products import add_byte_products
from ..vectors import (
    Vector,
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
    prefetch,
    store,
    to_floats_like,
    where,
)
from .index import PANEL, QUERY_SHIFT, Stored
from .residuals import SPLIT, arithmetic_error, round_residual

QUAD = 4
_TWICE_STEP, _LIMIT, _NORM, _ERROR, N_TERMS = range(0, 5 * QUAD, QUAD)


class Block(NamedTuple):
    queries: Array
    probes: Array
    keys: Array  # per position
    skip_from: Array
    skip_to: Array
    k: int
    best: Array  # per query: a 0, then its sorted list in whole vectors
    best_keys: Array
    visitors: Array  # of one cell
    depths: Array  # per query: how many of that cell's rows it searches
    words: Array  # of the four queries
    terms: Array  # theirs of the bound


@inlined
def last_square(block: Block, query: int) -> float:
    squared: float = peek(block.best, query * block.best.shape[1] + block.k)
    return squared


@inlined
def fetch_query(block: Block, query: int) -> None:
    """Its first lines and its last distance. The processor goes on from there."""
    for column in range(0, 64, 16):
        prefetch(block.queries, query * block.queries.shape[1] + column)
    prefetch(block.best, query * block.best.shape[1] + block.k)


@inlined
def _renew_limit(block: Block, member: int, query: int, stretch: float) -> None:
    reach = math.sqrt(last_square(block, query)) * stretch
    reach += peek(block.terms, _ERROR + member)
    factor = 1 + SPLIT + 2 * arithmetic_error(block.queries.shape[1])
    poke(block.terms, _LIMIT + member, factor * reach * reach - peek(block.terms, _NORM + member))


@inlined
def exact_square(queries: Array, query: int, rows: Array, row: int) -> float:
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
def _insert(block: Block, query: int, squared: float, key: int) -> None:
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
def _passing(stored: Stored, block: Block, member: int, slot: int, left: Vector, right: Vector) -> int:
    """A bit for each row of the panel, from its products with one query."""
    twice_step, limit = broadcast(block.terms, _TWICE_STEP + member), broadcast(block.terms, _LIMIT + member)
    low = to_floats_like(left, stored.steps) * load(stored.steps, slot) * twice_step
    high = to_floats_like(right, stored.steps) * load(stored.steps, slot + LANES) * twice_step
    passing: int = bits(load(stored.floors, slot) - low <= limit)
    return passing | int(bits(load(stored.floors, slot + LANES) - high <= limit)) << LANES


@inlined
def filter_panel(stored: Stored, block: Block, panel: int) -> tuple[int, int, int, int]:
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
def round_visitors(stored: Stored, block: Block, cell: int, first: int, count: int, stretch: float) -> None:
    """Ready the filter to pass rows within `stretch` times each visitor's last distance."""
    for member in range(count):
        query, at = peek(block.visitors, first + member), member * block.words.shape[1]
        step, norm, error = round_residual(
            block.queries, query, stored.centers, cell, QUERY_SHIFT - 1, QUERY_SHIFT, block.words, at
        )
        poke(block.terms, _TWICE_STEP + member, 2 * step)
        poke(block.terms, _NORM + member, norm)
        poke(block.terms, _ERROR + member, error)
        _renew_limit(block, member, query, stretch)
    for member in range(count, QUAD):
        poke(block.terms, _TWICE_STEP + member, 0)
        poke(block.terms, _LIMIT + member, -np.inf)


@inlined
def visit(stored: Stored, block: Block, cell: int, first: int, count: int) -> None:
    """Search one cell for `count` visitors, four at most, of which the first goes deepest."""
    round_visitors(stored, block, cell, first, count, 1.0)
    panel, start = stored.first_panels[cell], stored.starts[cell]
    for depth in range(0, peek(block.depths, peek(block.visitors, first)), PANEL):
        a, b, c, d = filter_panel(stored, block, panel)
        panel += 1
        members = int(a != 0) | int(b != 0) << 1 | int(c != 0) << 2 | int(d != 0) << 3
        while members:
            member = lowest_bit(members)
            members &= members - 1
            query = peek(block.visitors, first + member)
            passing = (a, b, c, d)[member] & (1 << max(0, min(PANEL, peek(block.depths, query) - depth))) - 1
            while passing:
                row = start + depth + lowest_bit(passing)
                passing &= passing - 1
                key = peek(block.keys, row)
                if key < peek(block.skip_from, query) or key > peek(block.skip_to, query):
                    _insert(block, query, exact_square(block.queries, query, stored.rows, row), key)
            _renew_limit(block, member, query, 1.0)
