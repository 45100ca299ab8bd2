"""Exact nearest centres by measuring every one, for centres too few or too narrow to repay rounded rows.

Each row keeps a *margin*: by how much its own centre is surely the nearest (after Hamerly, 2010). The
centres' moves use it up, and only then is the row measured again: in float32, from an origin among the rows,
with fused multiply-adds. A call too close for that is settled as the tile loop would.
"""

import math
from typing import NamedTuple

import numpy as np

from ... import spill
from ...backend import Array
from ..jit import inlined, kernel
from ..lowering import Call, operation
from ..machine import LANES, LEAF
from ..panels import aligned
from ..pool import Pool
from ..vectors import (
    Vector,
    add_lanes,
    full_like,
    load,
    load_leaf,
    maximum,
    minimum,
    narrow_like,
    peek,
    poke,
    prefetch,
    sqrt,
    store,
    transpose,
    where,
)
from .blocks import BLOCK, squared_distance

_FEW_CENTERS, _MOST_TERMS = 24, 3500  # up to either, `Assigner` is no quicker
_TERMS_PER_BLOCK = 1 << 22
_LISTED = 1024  # rows whose margins are looked at together
WIDE = 192  # columns
_FEW_ROWS = 320  # so few wide ones are measured before `Assigner` has prepared the centres
_TOGETHER = 3  # centres, whose sums then fill the registers
_ROUNDING, _UNDERFLOW = 2.0**-24, 1e-18  # what float32 can do to a distance, for each column
_FARTHEST, _NOWHERE, _LARGEST = 1e18, 1e30, 3e38  # a centre that float32 can measure; a spare one; a square


def suits_direct(X: Array, k: int) -> bool:
    is_short = X.shape[1] >= WIDE and len(X) <= _FEW_ROWS
    return is_short or k <= _FEW_CENTERS or k * (X.shape[1] + 6) <= _MOST_TERMS


class _Centers(NamedTuple):
    """Spare ones fill them up to a multiple of _TOGETHER."""

    exact: Array
    narrow: Array  # in float32, from the origin
    origins: Array  # that one, and 0
    losses: Array  # per centre: what the last moves took from its rows' margins
    errors: Array  # per centre: what its rows' margins may be off by, beyond their share of `_doubt`


class DirectAssigner:
    def __init__(self, X: Array, origin: Array, k: int, pool: Pool) -> None:
        self.X, self.k, self.pool = X, k, pool
        self.labels, self.margins = spill.zeros(len(X), np.int32), spill.zeros(len(X), np.float32)
        shape, origins = (k + -k % _TOGETHER, X.shape[1]), np.zeros((2, X.shape[1]), X.dtype)
        origins[0] = origin
        per_center = np.empty(k, np.float32), np.empty(shape[0], np.float32)
        # The fields of `_Centers`: a plain tuple is much quicker to pass.
        self.centers = aligned(shape, X.dtype), np.empty(shape, np.float32), origins, *per_center
        self.centers[0].fill(0)
        self.block = BLOCK * (1 + _TERMS_PER_BLOCK // BLOCK // (math.prod(shape) + 64))
        self.spare_scratch: list[tuple[Array, Array, Array]] = []

    def assign(self, centers: Array) -> Array:
        _move_centers(self.centers, centers)
        self.pool.run(self._assign_block, len(self.X), self.block)
        return self.labels

    def _assign_block(self, start: int, stop: int) -> None:
        X = self.X
        try:
            scratch = self.spare_scratch.pop()
        except IndexError:
            narrow, exact = (aligned((X.shape[1] + LANES, LEAF), dtype) for dtype in (np.float32, X.dtype))
            scratch = np.empty(_LISTED + 3 * LEAF, np.int32), narrow, exact
        _assign(X, self.centers, self.labels, self.margins, *scratch, start, stop)
        self.spare_scratch.append(scratch)


@operation(lambda total, vector: total)
def _add_square_fused(call: Call, total: Vector, vector: Vector) -> Vector:
    return call.llvm(f"fmuladd.{call.suffix()}", call.result, vector, vector, total)


@inlined
def _doubt(n_columns: int) -> float:
    """Twice the share of a distance that its sum can round by, and a little for the rest."""
    return (n_columns + 20) * _ROUNDING


@kernel
def _move_centers(center_parts: Array, new: Array) -> None:
    """A margin loses the move of its own centre, and the longest of any other."""
    exact, narrow, origins, losses, errors = center_parts
    (k, n_columns), floor = new.shape, _UNDERFLOW * math.sqrt(new.shape[1])
    longest, second, fastest, is_measurable = 0.0, 0.0, 0, True
    for center in range(k):
        move = math.sqrt(squared_distance(new, center, exact, center)) * (1 + 2 * _doubt(n_columns)) + floor
        length = math.sqrt(squared_distance(new, center, origins, 0))
        for column in range(n_columns):
            offset = np.float64(new[center, column]) - origins[0, column]
            narrow[center, column] = min(max(offset, -_FARTHEST), _FARTHEST)
        for column in range(n_columns):
            exact[center, column] = new[center, column]
        # Narrowing moves a point by its rounding, and those that matter are about this far from the origin.
        losses[center], errors[center] = move, 5 * _ROUNDING * length + floor
        second, is_measurable = max(second, min(move, longest)), is_measurable and length < _FARTHEST
        if move > longest:
            longest, fastest = move, center
    for center in range(k):
        losses[center] += second if center == fastest else longest
    for center in range(k if is_measurable else 0, len(errors)):
        errors[center] = np.inf
    for cell in range(new.size, exact.size):
        poke(exact, cell, np.inf)
        poke(narrow, cell, _NOWHERE)


@inlined
def _gather(X: Array, rows: Array, at: int, origin: Array, panel: Array) -> None:
    """Lay a leaf of listed rows out column by column. The panel ends with room to turn a square."""
    n_columns = X.shape[1]
    if n_columns < LANES:
        for column in range(n_columns):
            for lane in range(LEAF):
                value = peek(X, peek(rows, at + lane) * n_columns + column)
                poke(panel, column * LEAF + lane, value - peek(origin, column))
        return
    for lane in range(0, LEAF, LANES):
        for unaligned in range(0, n_columns, LANES):
            column = min(unaligned, n_columns - LANES)
            for row in range(LANES):
                prefetch(X, peek(rows, at + lane + row + LEAF) * n_columns + column)
                values = load(X, peek(rows, at + lane + row) * n_columns + column) - load(origin, column)
                store(panel, n_columns * LEAF + row * LANES, narrow_like(values, panel))
            transpose(panel, n_columns * LEAF, LANES, panel, column * LEAF + lane, LEAF)


@inlined
def _measure(panel: Array, centers: Array, is_fused: bool, no_label: Vector) -> tuple[Vector, Vector, Vector]:
    """The nearest centres, and the two least squares. Unless fused, those round as the tile loop's do."""
    n_columns, zero = centers.shape[1], full_like(load_leaf(panel, 0), 0)
    nearest, least, second = no_label, full_like(zero, np.inf), full_like(zero, np.inf)
    for first in range(0, len(centers), _TOGETHER):
        a = b = c = zero
        for column in range(n_columns):
            rows, at = load_leaf(panel, column * LEAF), first * n_columns + column
            to_a = rows - full_like(rows, peek(centers, at))
            to_b = rows - full_like(rows, peek(centers, at + n_columns))
            to_c = rows - full_like(rows, peek(centers, at + 2 * n_columns))
            if is_fused:
                a, b, c = _add_square_fused(a, to_a), _add_square_fused(b, to_b), _add_square_fused(c, to_c)
            else:
                a, b, c = a + to_a * to_a, b + to_b * to_b, c + to_c * to_c
        nearest, least, second = _offer(a, first, nearest, least, second)
        nearest, least, second = _offer(b, first + 1, nearest, least, second)
        nearest, least, second = _offer(c, first + 2, nearest, least, second)
    return nearest, least, second


@inlined
def _measure_rows(
    X: Array, rows: Array, at: int, count: int, centers: Array, squares: Array, no_label: Vector
) -> tuple[Vector, Vector, Vector]:
    """As `_measure`, but along each of `count` listed rows: three centres do not repay a wide panel."""
    n_columns, whole = X.shape[1], X.shape[1] & -LEAF
    for lane in range(count):
        row = peek(rows, at + lane) * n_columns
        a = b = c = full_like(load_leaf(X, 0), 0)
        for column in range(0, whole, LEAF):
            values = load_leaf(X, row + column)
            a = _add_square_fused(a, values - load_leaf(centers, column))
            b = _add_square_fused(b, values - load_leaf(centers, n_columns + column))
            c = _add_square_fused(c, values - load_leaf(centers, 2 * n_columns + column))
        to_a, to_b, to_c = add_lanes(a), add_lanes(b), add_lanes(c)
        for column in range(whole, n_columns):
            value = peek(X, row + column)
            to_a += (value - peek(centers, column)) ** 2
            to_b += (value - peek(centers, n_columns + column)) ** 2
            to_c += (value - peek(centers, 2 * n_columns + column)) ** 2
        squares[0, lane], squares[1, lane], squares[2, lane] = to_a, to_b, to_c
    nearest, least = no_label, load_leaf(squares, 0)
    second = full_like(least, np.inf)
    for center in range(1, _TOGETHER):
        nearest, least, second = _offer(load_leaf(squares, center * LEAF), center, nearest, least, second)
    return nearest, least, second


@inlined
def _pad(rows: Array, end: int) -> None:
    """A list is read by whole leaves, and a leaf ahead."""
    for spare in range(end, end + 2 * LEAF):
        poke(rows, spare, peek(rows, end - 1))


@inlined
def _offer(
    squares: Vector, center: int, nearest: Vector, least: Vector, second: Vector
) -> tuple[Vector, Vector, Vector]:
    nearest = where(squares < least, full_like(nearest, center), nearest)
    return nearest, minimum(squares, least), minimum(second, maximum(squares, least))


@kernel
def _assign(
    X: Array,
    center_parts: Array,
    labels: Array,
    margins: Array,
    rows: Array,
    narrow: Array,
    exact: Array,
    start: int,
    stop: int,
) -> None:
    """`rows` starts with a leaf of labels, and goes on with the list of open rows."""
    centers, doubt = _Centers(*center_parts), _doubt(X.shape[1])
    no_label, kept = full_like(load_leaf(rows, 0), 0), np.float32(1 - 4 * _ROUNDING)
    for first in range(start, stop, _LISTED):
        end = LEAF
        for row in range(first, min(first + _LISTED, stop)):
            margin = peek(margins, row) * kept - peek(centers.losses, peek(labels, row))
            poke(margins, row, margin)
            poke(rows, end, row)
            end += margin <= 0
        _pad(rows, end)
        close_end = LEAF  # close calls are listed over the rows that are done
        for at in range(LEAF, end, LEAF):
            count = min(LEAF, end - at)
            if X.shape[1] >= WIDE and len(centers.exact) == _TOGETHER:
                nearest, least, second = _measure_rows(X, rows, at, count, centers.exact, narrow, no_label)
            else:
                _gather(X, rows, at, centers.origins[0], narrow)
                nearest, least, second = _measure(narrow, centers.narrow, True, no_label)
            lower = sqrt(minimum(second, full_like(least, _LARGEST))) * full_like(least, 1 - doubt)
            store(narrow, 0, lower - sqrt(least) * full_like(least, 1 + doubt))
            store(rows, 0, nearest)
            for lane in range(count):
                row, label = peek(rows, at + lane), peek(rows, lane)
                margin = peek(narrow, lane) - peek(centers.errors, label)
                poke(labels, row, label)
                poke(margins, row, margin)
                if margin <= 0:
                    poke(rows, close_end, row)
                    close_end += 1
        _pad(rows, close_end)
        for at in range(LEAF, close_end, LEAF):
            _gather(X, rows, at, centers.origins[1], exact)
            store(rows, 0, _measure(exact, centers.exact, False, no_label)[0])
            for lane in range(LEAF):
                poke(labels, peek(rows, at + lane), peek(rows, lane))
