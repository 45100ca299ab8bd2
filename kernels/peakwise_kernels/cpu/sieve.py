"""A scan of wide Euclidean rows that rules most pairs out by their quantized distance.

Survivors go through the tile loop's own sums into the same reducer, so results do not change. Among an
index's own rows each pair of leaves is sifted once, for both sides. The reducer keeps every packet open.
"""

from typing import NamedTuple

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .machine import LANES, LEAF
from .meetings import meet_runs
from .metrics import Measure
from .panels import aligned, unpack
from .pool import Pool
from .quantized import QUAD, Grid, Quantized, QuantizedLeaves, pack_quantized, rounded_quad
from .tiles import Packet, Reducer, begin, fill_four, finish, fold, reach
from .vectors import bits, full_like, load_leaf, lowest_bit, maximum, peek, sqrt, store, to_float32, where

# With fewer columns or queries, the direct distances cost less than the sieve saves.
MIN_COLUMNS = 6
MIN_QUERIES = 512
_SPARE = np.float32(-1)


class _Scan(NamedTuple):
    measure: Measure
    queries: Array
    panels: Array
    rounded_queries: Quantized
    rounded_leaves: QuantizedLeaves
    scale: float
    slack: float
    limits: Array  # per query: the largest quantized squared distance that may be within its reach, or -1


def sieved_scan(
    reducer: Reducer,
    measure: Measure,
    queries: Array,
    n_queries: int,
    panels: Array,
    n_rows: int,
    pool: Pool,
    stage: str | None,
) -> None:
    order = np.arange(n_rows, dtype=np.int32)
    rows = unpack(panels, order)
    grid, mutual = Grid(rows, is_tight=True), queries is panels
    rounded = grid.quantize(rows, pool)
    del rows
    leaves = pack_quantized(rounded, order, pool)
    if not mutual:
        rounded = grid.quantize(unpack(queries, np.arange(n_queries)), pool)
    limits = np.full(len(queries) * LEAF, _SPARE)
    scan = _Scan(measure, queries, panels, rounded, leaves, grid.scale * grid.stretch, grid.slack, limits)

    def meet(query_leaves: range, row_leaves: range) -> None:
        scratch = aligned((QUAD, LEAF), np.int32), aligned((LEAF, LANES), panels.dtype)
        bounds = query_leaves.start, query_leaves.stop, row_leaves.start, row_leaves.stop
        _sift_runs(reducer, scan, *scratch, *bounds, mutual)

    pool.map(_open_or_close, n_queries, reducer, scan, True)
    meet_runs(meet, n_queries, leaves.words, mutual, pool, stage)
    pool.map(_open_or_close, n_queries, reducer, scan, False)


@inlined
def _packet(scan: _Scan, first: int) -> Packet:
    return Packet(scan.measure, scan.queries, scan.panels.shape[1], first, first // LANES)


@inlined
def _renew_limits(reducer: Reducer, scan: _Scan, first: int) -> None:
    squared = reach(reducer, _packet(scan, first))
    limits = to_float32(sqrt(squared) * full_like(squared, scan.scale))
    limits = limits + full_like(limits, scan.slack)
    is_done = squared < full_like(squared, 0)
    store(scan.limits, first, where(is_done, full_like(limits, _SPARE), limits * limits))
    for spare in range(len(scan.rounded_queries.norms), first + LANES):
        scan.limits[spare] = _SPARE


@inlined
def _fold_rows(reducer: Reducer, scan: _Scan, first: int, leaf: int, wanted: int, tile: Array) -> None:
    """Fold in the rows whose bit is set. The others may be left infinitely far."""
    for row in range(LEAF):
        store(tile, row * LANES, full_like(tile, np.inf))
    while wanted:
        second = wanted & wanted - 1
        third = second & second - 1
        fourth = third & third - 1
        last = 1 << LEAF - 1  # stands in where fewer than four are left
        rows = (
            lowest_bit(wanted),
            lowest_bit(second | last),
            lowest_bit(third | last),
            lowest_bit(fourth | last),
        )
        fill_four(_packet(scan, first), scan.panels, leaf, rows, tile)
        wanted = fourth & fourth - 1
    fold(reducer, _packet(scan, first), leaf, tile)
    _renew_limits(reducer, scan, first)


@inlined
def _sift(scan: _Scan, query_leaf: int, leaf: int, mutual: bool, quad: Array) -> tuple[int, int]:
    """The rows that the queries want, then the reverse: LEAF bits for each packet of the asking leaf."""
    words, norms, start = scan.rounded_queries.words, scan.rounded_queries.norms, query_leaf * LEAF
    last = len(norms) - 1
    row_limits = (
        load_leaf(scan.limits, leaf * LEAF) if mutual else full_like(load_leaf(scan.limits, 0), _SPARE)
    )
    forward = backward = 0
    zero = full_like(row_limits, 0)
    waiting = -1 if bits(row_limits >= zero) else bits(load_leaf(scan.limits, start) >= zero)
    for at in range(start, min(start + LEAF, last + 1), QUAD):
        if not waiting >> at - start & (1 << QUAD) - 1:
            continue
        four = (at, min(at + 1, last), min(at + 2, last), min(at + 3, last))
        rounded_quad(words, norms, four, scan.rounded_leaves, leaf, quad, 0)
        for query in range(at - start, at - start + QUAD):
            squared = to_float32(load_leaf(quad, query % QUAD * LEAF))
            limit = full_like(squared, peek(scan.limits, start + query))
            if bits(squared <= maximum(limit, row_limits)):
                forward |= bits(squared <= limit) << query // LANES * LEAF
                asking = bits(squared <= row_limits)
                for packet in range(LEAF // LANES):
                    backward |= int(asking >> packet * LANES & (1 << LANES) - 1 != 0) << packet * LEAF + query
    return forward, backward


@kernel
def _sift_runs(
    reducer: Reducer,
    scan: _Scan,
    quad: Array,
    tile: Array,
    query_start: int,
    query_stop: int,
    start: int,
    stop: int,
    mutual: bool,
) -> None:
    for query_leaf in range(query_start, query_stop):
        for leaf in range(max(start, query_leaf) if mutual else start, stop):
            forward, backward = _sift(scan, query_leaf, leaf, mutual and leaf != query_leaf, quad)
            for side in range(2 if forward | backward else 0):
                wanted, asking, asked = (backward, leaf, query_leaf) if side else (forward, query_leaf, leaf)
                for packet in range(LEAF // LANES):
                    rows = wanted >> packet * LEAF & (1 << LEAF) - 1
                    if rows:
                        _fold_rows(reducer, scan, asking * LEAF + packet * LANES, asked, rows, tile)


@kernel
def _open_or_close(reducer: Reducer, scan: _Scan, opening: bool, start: int, stop: int) -> None:
    for first in range(start, stop, LANES):
        if opening:
            begin(reducer, _packet(scan, first))
            _renew_limits(reducer, scan, first)
        else:
            finish(reducer, _packet(scan, first))
