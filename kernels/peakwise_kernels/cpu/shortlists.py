"""Exact neighbours of wide Euclidean rows, from a shortlist of the nearest by quantized distance.

Only the shortlist is measured directly. It proves its answer if its last row is, even after the error of
rounding, farther than the last neighbour; the caller searches again for the queries that are left in doubt.
"""

from typing import Any, NamedTuple

import numpy as np

from ..backend import Array, Graph
from ..metric import Metric
from ..rounding import roughly_reduced
from .jit import inlined, kernel
from .kdtree import spatial_order
from .listed import nearest_listed
from .machine import LANES, LEAF
from .meetings import meet_runs
from .metrics import measure_for
from .panels import aligned, padded
from .pool import Pool
from .quantized import QUAD, Grid, Quantized, QuantizedLeaves, pack_quantized, rounded_quad
from .vectors import bits, full_like, load, load_leaf, lowest_bit, maximum, minimum, peek, poke, store

_FARTHEST = 2**31 - 1
# An entry packs a squared distance above a name. As a float it orders alike, and AVX2 compares those best.
_NAME_BITS, _NORMAL = 31, 1 << 52
_SPREAD = 3  # rounding seldom moves a distance by more, in any number of columns
_TRIALS, _MOST_HITS = 32, 16
_LONG_LIST = 64  # in a shorter one, stopping early saves less than the branch costs
_VALUES_PER_BLOCK = 1 << 22
_MOST_SORTED_COLUMNS = 256


class _Shortlists(NamedTuple):
    queries: Quantized  # filled up to whole leaves
    leaves: QuantizedLeaves
    names: Array  # per row of the leaves
    entries: Array  # per query: a 0, then its entries, ascending, in whole vectors
    limits: Array  # per query: the squared distance of its last entry


class _Hits(NamedTuple):
    """A batch of quads: four queries against a leaf."""

    squares: Array
    corners: Array  # each quad's first query and first row
    queries: Array  # for each entry that comes of them
    entries: Array


def longest_shortlist(k: int) -> int:
    return -(-(2 * k + 48) // LANES) * LANES


def shortlisted_nearest(
    rows: Array, points: Array | None, k: int, metric: Metric, pool: Pool, stage: str
) -> tuple[Graph, Array] | None:
    """Lists for the `points`, or else for the rows, and the numbers of those in doubt. None if most would be.

    There are at least `longest_shortlist(k)` rows.
    """
    grid, mutual = Grid(rows, is_tight=True), points is None
    rounded = grid.quantize(rows, pool)
    # In a tree's order a row meets near rows first, and so few others ever enter its list.
    is_sorted = mutual and rows.shape[1] <= _MOST_SORTED_COLUMNS
    names = spatial_order(rows, pool) if is_sorted else np.arange(len(rows), dtype=np.int32)
    leaves, asking = pack_quantized(rounded, names, pool), rows if points is None else points
    order = names if mutual else np.arange(len(asking), dtype=np.int32)
    rounded = _pick(rounded if mutual else grid.quantize(asking, pool), padded(order, np.int32))
    if (length := _best_length(rounded, leaves, names, k, mutual, grid.slack)) is None:
        return None
    entries = _shortlist(rounded, len(order), leaves, names, length, mutual, pool, stage)
    del rounded, leaves
    graph = Graph(np.empty((len(order), k), rows.dtype), np.empty((len(order), k), np.int32))
    in_doubt, measure = np.empty(len(order), bool), measure_for(metric, rows.dtype)

    def settle(start: int, stop: int) -> None:
        targets, listed = order[start:stop], (entries[start:stop] & _FARTHEST).astype(np.int32)
        lengths = np.sqrt(_square_of(entries[start:stop]), dtype=np.float32)
        # Rows beyond this are not measured. If they had to be, the query is in doubt.
        cut = lengths[:, k - 1 + mutual] * grid.stretch + grid.slack + _SPREAD
        is_left_out = lengths > cut[:, None]
        np.putmask(listed, is_left_out | (listed == targets[:, None]) if mutual else is_left_out, -1)
        found = nearest_listed(asking.take(targets, axis=0), rows, listed, k, measure, Pool(1))
        graph.distances[targets], graph.indices[targets] = found
        reach = np.sqrt(roughly_reduced(metric, found.distances[:, -1].astype(np.float64)))
        in_doubt[targets] = np.minimum(lengths[:, -1], cut) <= reach * grid.scale * grid.stretch + grid.slack

    pool.run(settle, len(order), 1 + _VALUES_PER_BLOCK // (length * (rows.shape[1] + 32)))
    return graph, np.flatnonzero(in_doubt).astype(np.int32)


def _pick(rows: Quantized, which: Array) -> Quantized:
    return Quantized(*(part.take(which, axis=0) for part in rows))


def _best_length(
    queries: Quantized, leaves: QuantizedLeaves, names: Array, k: int, mutual: bool, slack: float
) -> int | None:
    """By a few trials. Ties, and distances that are short beside the grid's step, need longer lists."""
    trials, longest = _pick(queries, np.arange(_TRIALS) * len(queries.norms) // _TRIALS), longest_shortlist(k)
    found = np.sqrt(_square_of(_shortlist(trials, _TRIALS, leaves, names, longest, False, Pool(1), None)))
    needed = (found <= found[:, [k - 1 + mutual]] + slack + _SPREAD).sum(axis=1) + 1
    # In entries of a list: what a search without one takes, beside the filter, and what the filter takes.
    lengths, unaided, filtering = np.arange(LANES, longest + 1, LANES), 6 * k + 16, len(names) / 250
    costs = lengths + (needed > lengths[:, None]).mean(axis=1) * (unaided + filtering)
    costs[lengths <= k + mutual] = np.inf
    return int(lengths[costs.argmin()]) if costs.min() < unaided else None


def _shortlist(
    queries: Quantized,
    n_queries: int,
    leaves: QuantizedLeaves,
    names: Array,
    length: int,
    mutual: bool,
    pool: Pool,
    stage: str | None,
) -> Array:
    entries = np.full((n_queries, 1 + length), _entry(_FARTHEST, 0), np.int64)
    entries[:, 0] = 0
    lists = _Shortlists(
        queries, leaves, names, entries.view(np.float64), padded(np.full(n_queries, _FARTHEST), np.int32)
    )

    def meet(query_leaves: range, row_leaves: range) -> None:
        bounds = query_leaves.start, query_leaves.stop, row_leaves.start, row_leaves.stop
        squares, corners = aligned((_MOST_HITS * QUAD, LEAF), np.int32), np.empty((_MOST_HITS, 2), np.int64)
        hits = _Hits(squares, corners, *np.empty((2, 2 * squares.size), np.int64))
        _enter_runs(lists, hits, *bounds, mutual)

    meet_runs(meet, n_queries, leaves.words, mutual, pool, stage)
    return entries[:, 1:]


@inlined
def _entry(squared: Any, name: Any) -> Any:
    return (np.int64(squared) << _NAME_BITS | name) + _NORMAL


@inlined
def _square_of(entry: Any) -> Any:
    return entry - _NORMAL >> _NAME_BITS


@inlined
def _sift(lists: _Shortlists, hits: _Hits, n_hits: int, query_leaf: int, leaf: int, both_ways: bool) -> int:
    """Keep the quads in which a query wants a row or, `both_ways`, a row wants a query."""
    words, norms, limits = lists.queries.words, lists.queries.norms, lists.limits
    none = full_like(load_leaf(limits, 0), 0)
    row_limits = load_leaf(limits, leaf * LEAF) if both_ways else none
    for at in range(query_leaf * LEAF, (query_leaf + 1) * LEAF, QUAD):
        four, offset = (at, at + 1, at + 2, at + 3), n_hits * QUAD * LEAF
        rounded_quad(words, norms, four, lists.leaves, leaf, hits.squares, offset)
        margins = none
        for member in range(QUAD):
            limit = maximum(full_like(none, peek(limits, at + member)), row_limits)
            margins = margins | load_leaf(hits.squares, offset + member * LEAF) - limit
        poke(hits.corners, 2 * n_hits, at)
        poke(hits.corners, 2 * n_hits + 1, leaf * LEAF)
        n_hits += bits(margins < none) != 0
    return n_hits


@inlined
def _list_entrants(lists: _Shortlists, hits: _Hits, n_hits: int, mutual: bool) -> int:
    limits, names, count = lists.limits, lists.names, 0
    for hit in range(n_hits):
        at, first, offset = peek(hits.corners, 2 * hit), peek(hits.corners, 2 * hit + 1), hit * QUAD * LEAF
        both_ways = mutual and at // LEAF != first // LEAF
        row_limits = load_leaf(limits, first) if both_ways else full_like(load_leaf(limits, 0), 0)
        real, wanted = (1 << min(len(names) - first, LEAF)) - 1, 0
        for member in range(min(QUAD, len(lists.entries) - at)):
            limit = maximum(full_like(row_limits, peek(limits, at + member)), row_limits)
            wanted |= (bits(load_leaf(hits.squares, offset + member * LEAF) < limit) & real) << member * LEAF
        while wanted:
            pair = lowest_bit(wanted)
            wanted &= wanted - 1
            query, row, squared = at + pair // LEAF, first + pair % LEAF, peek(hits.squares, offset + pair)
            poke(hits.queries, count, query)
            poke(hits.entries, count, _entry(squared, peek(names, row)))
            count += squared < peek(limits, query)
            if both_ways:
                poke(hits.queries, count, row)
                poke(hits.entries, count, _entry(squared, peek(names, query)))
                count += squared < peek(limits, row)
    return count


@inlined
def _enter(lists: _Shortlists, query: int, entry: float) -> None:
    """From the end, each slot takes the new entry or its upper neighbour, or stays."""
    entries, width = lists.entries, lists.entries.shape[1]
    incoming, end = full_like(entries, entry), (query + 1) * width
    at = end
    while at - 1 > end - width and (width < _LONG_LIST or peek(entries, at - 1) > entry):
        at -= LANES
        store(entries, at, minimum(load(entries, at), maximum(load(entries, at - 1), incoming)))
    poke(lists.limits, query, _square_of(np.float64(peek(entries, end - 1)).view(np.int64)))


@kernel
def _enter_runs(
    lists: _Shortlists, hits: _Hits, query_start: int, query_stop: int, start: int, stop: int, mutual: bool
) -> None:
    """In three loops over batches, as one loop would branch on each pair in a way that cannot be foreseen."""
    is_own_run, n_hits = mutual and start < query_stop, 0
    for query_leaf in range(query_start, query_stop):
        n_leaves = (min(query_leaf + 1, stop) if is_own_run else stop) - start
        for step in range(n_leaves):
            leaf = start + (n_leaves - 1 - step if is_own_run else step)
            n_hits = _sift(lists, hits, n_hits, query_leaf, leaf, mutual and leaf != query_leaf)
            if n_hits > _MOST_HITS - LEAF // QUAD or step == n_leaves - 1:
                for place in range(_list_entrants(lists, hits, n_hits, mutual)):
                    _enter(
                        lists, peek(hits.queries, place), np.int64(peek(hits.entries, place)).view(np.float64)
                    )
                n_hits = 0
