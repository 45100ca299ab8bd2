"""Exact nearest centres, for little work.

Each row keeps an upper bound to its own centre and a lower bound to the others of each group of centres
(after Ding and others, 2015). Only groups that the bounds cannot rule out are measured, on quantized rows,
and only calls too close for those are settled by direct differences. Bounds are in the grid's units, and
stored offset by how far the centres had travelled by then, so that a round need not rewrite them.
A *key* is a quantized squared distance whose last bits hold the centre's tag.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ... import spill
from ...backend import Array
from .. import kdtree
from ..jit import inlined, kernel
from ..machine import LANES, LEAF
from ..panels import aligned, count_leaves, pack, padded
from ..pool import Pool
from ..quantized import (
    QUAD,
    Grid,
    Quantized,
    QuantizedLeaves,
    empty_quantized,
    pack_quantized,
    round_rows,
    rounded_quad,
)
from ..vectors import (
    Vector,
    bits,
    full_like,
    load,
    lowest,
    lowest_bit,
    maximum,
    minimum,
    peek,
    poke,
    prefetch,
    sqrt,
    store,
    to_float32,
    update,
    where,
)
from .blocks import BLOCK, exact_leaf, squared_distance

_FAR = 2**31 - 1
_CACHE = 1 << 22  # bytes of rounded rows that stay near a core until they are measured
# Beyond this, float32 bounds would round by more than the grid's slack allows.
_MAX_TRAVEL = 2.0**20
# `Scratch.rows` starts with a list of rows; from these offsets on it has an entry for each row of the block.
_HOME, _FIRST, _SECOND, _BEST, _BEST_GROUP, _RUNNER_UP, _N_INTEGERS = range(BLOCK + LEAF, 8 * BLOCK, BLOCK)
# `Scratch.floats` starts with the rows' upper bounds. _OTHERS bounds the rest of the best centre's group.
_OTHERS, _EXCESS, _N_FLOATS = range(BLOCK, 4 * BLOCK, BLOCK)


class Bounds(NamedTuple):
    labels: Array
    upper: Array
    lower: Array  # (blocks, groups, BLOCK)
    travel: Array  # per centre
    group_travel: Array
    group_of: Array  # per centre
    names: Array  # the centre at each place in the panels
    tags: (
        Array  # per place: its number in the group, plus the group's size if it has excess; _FAR where spare
    )
    slack: np.float32
    stretch: np.float32


class Scratch(NamedTuple):
    rows: Array
    floats: Array
    quad: Array  # (QUAD, centres in a group)
    exact: Array


class Assigner:
    """Without `rounded` rows, it rounds in each round those that the bounds leave open."""

    def __init__(self, X: Array, grid: Grid, rounded: Quantized | None, centers: Array, pool: Pool) -> None:
        self.X, self.grid, self.rounded, self.pool = X, grid, rounded, pool
        (k, n_columns), n_blocks = centers.shape, -(-len(X) // BLOCK)
        # A group must be worth the search for its best, and its bounds must not outweigh the rows.
        leaves = max(min(32 // n_columns, 4, count_leaves(k)), -(-count_leaves(k) // max(8, n_columns // 2)))
        self.group_size = LEAF << (leaves - 1).bit_length()
        n_groups = -(-k // self.group_size)
        self.order = kdtree.spatial_order(centers, pool) if n_groups > 1 else np.arange(k, dtype=np.int32)
        self.places = np.arange(k, dtype=np.int32) % self.group_size
        group_of = np.empty(k, np.int32)
        group_of[self.order] = np.arange(k) // self.group_size
        self.bounds = Bounds(
            spill.zeros(len(X), np.int32),
            spill.full(n_blocks * BLOCK, np.inf, np.float32),
            spill.zeros((n_blocks, n_groups, BLOCK), np.float32),
            np.zeros(k),
            np.zeros(n_groups),
            group_of,
            padded(self.order, np.int32),
            padded(self.places, np.int32, _FAR),
            np.float32(grid.slack),
            np.float32(grid.stretch),
        )
        self.k, self.centers = k, centers.copy()
        self.unfiltered = 0.0  # the share of all pairs that the last round measured directly

    def assign(self, centers: Array) -> Array:
        bounds = self.bounds
        _add_travel(self.centers, centers, self.grid.scale * self.grid.stretch, *bounds[3:6])
        self.centers[:] = centers
        if bounds.group_travel.max() > _MAX_TRAVEL:
            bounds.upper[:], bounds.lower[:], bounds.travel[:], bounds.group_travel[:] = np.inf, 0, 0, 0
        panels = pack(centers, self.order, self.pool)
        packed = pack_quantized(self.grid.quantize(centers, self.pool), self.order, self.pool)
        bounds.tags[: len(centers)] = self.places + self.group_size * (packed.excess[: len(centers)] > 0)

        settled = []

        def assign_blocks(start: int, stop: int) -> None:
            rows, floats = np.full(_N_INTEGERS, _FAR, np.int32), np.zeros(_N_FLOATS, np.float32)
            scratch = rows, floats, aligned((QUAD, self.group_size), np.int32), np.empty(LEAF, centers.dtype)
            # Plain tuples are much quicker to pass than named ones.
            X, rounded, own = self.X, self.rounded, tuple(bounds)
            if rounded is None:
                X, rounded = X[start:stop], empty_quantized(stop - start, X.shape[1])
                own = bounds.labels[start:], bounds.upper[start:], bounds.lower[start // BLOCK :], *bounds[3:]
                frame, start, stop = (self.grid.origin, X.dtype.type(self.grid.scale)), 0, len(X)
                _round_open_rows(X, *frame, rounded.words.view(np.int16), *rounded[1:], own, scratch)
            settled.append(_assign(X, *rounded, panels, tuple(packed), own, scratch, start, stop))

        blocks = min(max((1 << 22) // (centers.size + 1024), 1), 128, max(len(self.X) // BLOCK // 8, 32))
        if self.rounded is None:
            n_bytes = min((spill.block_bytes() or _CACHE) // self.pool.n_threads, _CACHE)
            blocks = min(blocks, max(1, n_bytes // (BLOCK * (2 * self.X.shape[1] + 10))))
        self.pool.run(assign_blocks, len(self.X), blocks * BLOCK)
        self.unfiltered = sum(settled) / (len(self.X) * len(panels))
        return bounds.labels


@kernel
def _add_travel(
    old: Array, new: Array, scale: float, travel: Array, group_travel: Array, group_of: Array
) -> None:
    for group in range(len(group_travel)):
        farthest = 0.0
        for center in range(len(old)):
            if group_of[center] == group:
                move = math.sqrt(squared_distance(new, center, old, center)) * scale
                travel[center] += move
                farthest = max(farthest, move)
        group_travel[group] += farthest


@inlined
def _at_least(bounds: Bounds, keys: Vector, group_size: int) -> Vector:
    rounded = sqrt(to_float32(keys & full_like(keys, -2 * group_size)))
    return rounded - full_like(rounded, bounds.slack)


@inlined
def _at_most(bounds: Bounds, keys: Vector, group_size: int, row_excess: Vector) -> Vector:
    rounded = sqrt(to_float32(keys | full_like(keys, 2 * group_size - 1)))
    upper = (rounded + row_excess + full_like(rounded, bounds.slack)) * full_like(rounded, bounds.stretch)
    return where(keys & full_like(keys, group_size) == full_like(keys, 0), upper, full_like(upper, np.inf))


@inlined
def _measure_group(
    rounded: Quantized,
    centers: QuantizedLeaves,
    bounds: Bounds,
    scratch: Scratch,
    first: int,
    group: int,
    count: int,
) -> None:
    """Find the two lowest keys in the group for each listed row."""
    rows, quad, size = scratch.rows, scratch.quad, scratch.quad.shape[1]
    start, width = group * size, min(size, len(bounds.tags) - group * size)
    for spare in range(count, count + QUAD):
        poke(rows, spare, peek(rows, 0))
    # Few open rows lie too far apart for the processor to see them coming.
    n_words = rounded.words.shape[1]
    for at in range(count if 2 * count < BLOCK and len(bounds.group_travel) == 1 else 0):
        prefetch(rounded.norms, first + peek(rows, at))
        for word in range(0, min(n_words, 64) + 15, 16):
            prefetch(rounded.words, (first + peek(rows, at)) * n_words + min(word, n_words - 1))
    for at in range(0, count, QUAD):
        four = (
            first + peek(rows, at),
            first + peek(rows, at + 1),
            first + peek(rows, at + 2),
            first + peek(rows, at + 3),
        )
        for offset in range(0, width, LEAF):
            rounded_quad(rounded.words, rounded.norms, four, centers, (start + offset) // LEAF, quad, offset)
        for member in range(QUAD):
            row, low, next_low = peek(rows, at + member), full_like(quad, _FAR), full_like(quad, _FAR)
            offset = 0
            while offset < width:
                keys = load(quad, member * size + offset) & full_like(quad, -2 * size) | load(
                    bounds.tags, start + offset
                )
                low, next_low = minimum(low, keys), minimum(next_low, maximum(low, keys))
                offset += LANES
            best = lowest(low)
            poke(rows, _FIRST + row, best)
            poke(rows, _SECOND + row, lowest(where(low == full_like(low, best), next_low, low)))


@inlined
def _take_in_group(bounds: Bounds, scratch: Scratch, first: int, group: int) -> None:
    """Renew the measured rows' bounds, and their best centres so far."""
    rows, size = scratch.rows, scratch.quad.shape[1]
    lower = (first // BLOCK * bounds.lower.shape[1] + group) * BLOCK
    far, travel = full_like(rows, _FAR), full_like(bounds.lower, peek(bounds.group_travel, group))
    for at in range(0, BLOCK, LANES):
        best, held = load(rows, _FIRST + at), load(rows, _BEST + at)
        measured, better = best < far, best < held
        second = where(measured, load(rows, _SECOND + at), far)
        store(rows, _FIRST + at, far)
        update(bounds.lower, lower + at, measured, _at_least(bounds, best, size) + travel)
        store(
            rows, _RUNNER_UP + at, minimum(load(rows, _RUNNER_UP + at), minimum(second, maximum(best, held)))
        )
        store(rows, _BEST + at, minimum(best, held))
        update(rows, _BEST_GROUP + at, better, full_like(rows, group))
        update(scratch.floats, _OTHERS + at, better, _at_least(bounds, second, size) + travel)
        upper = _at_most(bounds, best, size, load(scratch.floats, _EXCESS + at))
        store(scratch.floats, at, minimum(load(scratch.floats, at), upper))


@inlined
def _list_rows(bounds: Bounds, scratch: Scratch, first: int, group: int, at_home: bool) -> int:
    """List the open rows whose own centre is in the group or, failing `at_home`, that may prefer it."""
    lower = (first // BLOCK * bounds.lower.shape[1] + group) * BLOCK
    travel, groups = full_like(bounds.lower, peek(bounds.group_travel, group)), full_like(scratch.rows, group)
    count = 0
    for offset in range(0, BLOCK, LANES):
        chosen = bits(load(scratch.rows, _HOME + offset) == groups)
        if not at_home:
            chosen = ~chosen & bits(
                load(bounds.lower, lower + offset) - travel <= load(scratch.floats, offset)
            )
        while chosen:
            poke(scratch.rows, count, offset + lowest_bit(chosen))
            chosen &= chosen - 1
            count += 1
    return count


@inlined
def _open_rows(excess: Array, bounds: Bounds, scratch: Scratch, first: int, size: int) -> None:
    """Close the rows whose bounds still prove their label: no home group, and an upper bound of -inf."""
    rows, n_groups = scratch.rows, bounds.lower.shape[1]
    for row in range(size):
        label = peek(bounds.labels, first + row)
        poke(scratch.floats, row, peek(bounds.upper, first + row) + peek(bounds.travel, label))
        poke(scratch.floats, _EXCESS + row, peek(excess, first + row))
        poke(rows, _HOME + row, peek(bounds.group_of, label))
    for row in range(size, BLOCK):
        scratch.floats[row] = -np.inf
    for offset in range(0, BLOCK, LANES):
        lower = full_like(bounds.lower, np.inf)
        for group in range(n_groups):
            stored = load(bounds.lower, (first // BLOCK * n_groups + group) * BLOCK + offset)
            lower = minimum(lower, stored - full_like(lower, peek(bounds.group_travel, group)))
        upper, home = load(scratch.floats, offset), _HOME + offset
        closed = where(lower <= upper, full_like(rows, 0), full_like(rows, -1))
        store(rows, home, load(rows, home) | closed)
        store(
            scratch.floats, offset, where(lower <= upper, full_like(upper, np.inf), full_like(upper, -np.inf))
        )
        store(rows, _BEST + offset, full_like(rows, _FAR))
        store(rows, _RUNNER_UP + offset, full_like(rows, _FAR))


@kernel
def _round_open_rows(
    X: Array,
    origin: Array,
    scale: float,
    shorts: Array,
    norms: Array,
    excess: Array,
    bound_parts: Array,
    scratch_parts: Array,
) -> None:
    bounds, scratch = Bounds(*bound_parts), Scratch(*scratch_parts)
    rows, n_columns = scratch.rows, X.shape[1]
    for first in range(0, len(X), BLOCK):
        size, count = min(BLOCK, len(X) - first), 0
        excess[first : first + size] = 0
        _open_rows(excess, bounds, scratch, first, size)
        for row in range(size):
            poke(rows, count, first + row)
            count += peek(rows, _HOME + row) >= 0
        for at in range(count):
            ahead = peek(rows, min(at + 4, count - 1))
            for column in range(0, min(n_columns, 256), 16):
                prefetch(X, ahead * n_columns + column)
            place: Any = np.int64(peek(rows, at))
            round_rows(X, origin, scale, shorts, norms, excess, place, place + 1)


@inlined
def _settle(
    X: Array, panels: Array, bounds: Bounds, scratch: Scratch, first: int, row: int
) -> tuple[int, int]:
    """The nearest centre by direct differences, in the groups that may hold it; and the leaves that took."""
    nearest, label, n_measured, leaves = np.inf, 0, 0, scratch.quad.shape[1] // LEAF
    for group in range(bounds.lower.shape[1]):
        if bounds.lower[first // BLOCK, group, row] - bounds.group_travel[group] > scratch.floats[row]:
            continue
        for leaf in range(group * leaves, min((group + 1) * leaves, len(panels))):
            squares = exact_leaf(X, first + row, panels, leaf)
            store(scratch.exact, 0, squares)
            lanes, n_measured = bits(squares <= full_like(squares, nearest)), n_measured + 1
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & lanes - 1
                squared, name = peek(scratch.exact, lane), peek(bounds.names, leaf * LEAF + lane)
                if squared < nearest or (squared == nearest and name < label):
                    nearest, label = squared, name
    return label, n_measured


@kernel
def _assign(
    X: Array,
    words: Array,
    norms: Array,
    excess: Array,
    panels: Array,
    center_parts: Array,
    bound_parts: Array,
    scratch_parts: Array,
    start: int,
    stop: int,
) -> int:
    """Returns how many leaves it measured directly."""
    rounded, centers = Quantized(words, norms, excess), QuantizedLeaves(*center_parts)
    bounds, scratch = Bounds(*bound_parts), Scratch(*scratch_parts)
    rows, n_groups, size = scratch.rows, bounds.lower.shape[1], scratch.quad.shape[1]
    n_settled = 0
    for first in range(start, stop, BLOCK):
        _open_rows(excess, bounds, scratch, first, min(BLOCK, stop - first))
        # A row's own group goes first: that tightens its upper bound, which rules out most others.
        for step in range(2 * n_groups if n_groups > 1 else 1):
            group = step % n_groups
            count = _list_rows(bounds, scratch, first, group, step < n_groups)
            if count:
                _measure_group(rounded, centers, bounds, scratch, first, group, count)
                _take_in_group(bounds, scratch, first, group)
        for offset in range(0, BLOCK, LANES):
            opened = bits(load(rows, _HOME + offset) >= full_like(rows, 0))
            clear = bits(
                _at_least(bounds, load(rows, _RUNNER_UP + offset), size) > load(scratch.floats, offset)
            )
            while opened:
                row = offset + lowest_bit(opened)
                if clear & opened & -opened:
                    group = peek(rows, _BEST_GROUP + row)
                    label = peek(bounds.names, group * size + (peek(rows, _BEST + row) & size - 1))
                    others = peek(scratch.floats, _OTHERS + row)
                    poke(bounds.lower, (first // BLOCK * n_groups + group) * BLOCK + row, others)
                else:
                    label, n_leaves = _settle(X, panels, bounds, scratch, first, row)
                    n_settled += n_leaves
                poke(bounds.labels, first + row, label)
                poke(bounds.upper, first + row, peek(scratch.floats, row) - peek(bounds.travel, label))
                opened &= opened - 1
    return n_settled
