"""Exact nearest centres by measuring every one, for centres too few or too narrow to repay rounded rows.

Each row keeps a *margin*: by how much its own centre is surely the nearest (after Hamerly, 2010). The
centres' moves use it up, and only then is the row measured again.
"""

import math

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
    bits,
    full_like,
    load,
    load_leaf,
    maximum,
    minimum,
    peek,
    poke,
    prefetch,
    sqrt,
    store,
    transpose,
    where,
)

_MOST_BYTES = 2400  # of all centres
_TERMS_PER_BLOCK = 1 << 22
_LISTED = 1024  # rows whose margins are looked at together
_TOGETHER = 3  # centres, whose sums then fill the registers


def suits_direct(X: Array, k: int) -> bool:
    """The bounds of `Assigner` take a leaf of centres at the least."""
    return bool(k * X.itemsize <= 4 * LEAF or k * (X.shape[1] + 2) * X.itemsize <= _MOST_BYTES)


class DirectAssigner:
    def __init__(self, X: Array, k: int, pool: Pool) -> None:
        self.X, self.k, self.pool = X, k, pool
        self.labels, self.margins = spill.zeros(len(X), np.int32), spill.zeros(len(X), X.dtype)
        self.centers, self.losses = np.zeros((k + -k % _TOGETHER, X.shape[1]), X.dtype), np.empty(k, X.dtype)
        self.centers[k:] = np.inf
        # Twice what rounding can do to a distance: in proportion, and where squares underflow.
        limits, n_columns = np.finfo(X.dtype), X.shape[1]
        self.doubt = (n_columns + 16) * float(limits.eps) / 2
        self.floor = 4 * math.sqrt(n_columns * float(limits.tiny))
        self.spare_scratch: list[tuple[Array, Array, Array]] = []

    def assign(self, centers: Array) -> Array:
        _note_moves(self.centers, centers, self.doubt, self.floor, self.losses)
        self.pool.run(self._assign_block, len(self.X), 1 + _TERMS_PER_BLOCK // (self.centers.size + 64))
        return self.labels

    def _assign_block(self, start: int, stop: int) -> None:
        X = self.X
        try:
            scratch = self.spare_scratch.pop()
        except IndexError:
            panel, square = aligned((X.shape[1], LEAF), X.dtype), aligned((LEAF, LANES), X.dtype)
            scratch = np.empty(_LISTED + 3 * LEAF, np.int32), panel, square
        state = self.centers, self.losses, self.labels, self.margins
        _assign(X, *state, self.doubt, self.floor, *scratch, start, stop)
        self.spare_scratch.append(scratch)


@operation(lambda total, vector: total)
def _add_square_fused(call: Call, total: Vector, vector: Vector) -> Vector:
    return call.llvm(f"fmuladd.{call.suffix()}", call.result, vector, vector, total)


@kernel
def _note_moves(old: Array, new: Array, doubt: float, floor: float, losses: Array) -> None:
    """Move `old` to `new`. A margin loses the move of its own centre, and the longest of any other."""
    longest, second, fastest = 0.0, 0.0, 0
    for center in range(len(new)):
        squares = 0.0
        for column in range(new.shape[1]):
            squares += (np.float64(new[center, column]) - old[center, column]) ** 2
            old[center, column] = new[center, column]
        move = math.sqrt(squares) * (1 + 2 * doubt) + floor
        losses[center], second = move, max(second, min(move, longest))
        if move > longest:
            longest, fastest = move, center
    for center in range(len(new)):
        losses[center] += second if center == fastest else longest


@inlined
def _gather(X: Array, rows: Array, at: int, panel: Array, square: Array) -> None:
    """Lay a leaf of listed rows out column by column."""
    n_columns = X.shape[1]
    if n_columns < LANES:
        for lane in range(LEAF):
            source = peek(rows, at + lane) * n_columns
            for column in range(n_columns):
                poke(panel, column * LEAF + lane, peek(X, source + column))
        return
    for lane in range(0, LEAF, LANES):
        for unaligned in range(0, n_columns, LANES):
            column = min(unaligned, n_columns - LANES)
            for row in range(LANES):
                prefetch(X, peek(rows, at + lane + row + LEAF) * n_columns + column)
                store(square, row * LANES, load(X, peek(rows, at + lane + row) * n_columns + column))
            transpose(square, 0, LANES, panel, column * LEAF + lane, LEAF)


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
def _offer(
    squares: Vector, center: int, nearest: Vector, least: Vector, second: Vector
) -> tuple[Vector, Vector, Vector]:
    nearest = where(squares < least, full_like(nearest, center), nearest)
    return nearest, minimum(squares, least), minimum(second, maximum(squares, least))


@kernel
def _assign(
    X: Array,
    centers: Array,
    losses: Array,
    labels: Array,
    margins: Array,
    doubt: float,
    floor: float,
    rows: Array,
    panel: Array,
    square: Array,
    start: int,
    stop: int,
) -> None:
    """`rows` starts with a leaf of results, and goes on with the list of open rows."""
    kept = margins.dtype.type(1 - 2.0**-22)  # covers the rounding of the subtraction
    for first in range(start, stop, _LISTED):
        end = LEAF
        for row in range(first, min(first + _LISTED, stop)):
            margin = peek(margins, row) * kept - peek(losses, peek(labels, row))
            poke(margins, row, margin)
            poke(rows, end, row)
            end += not margin > 0
        for spare in range(end, end + 2 * LEAF):
            poke(rows, spare, peek(rows, end - 1))
        for at in range(LEAF, end, LEAF):
            _gather(X, rows, at, panel, square)
            is_fused = True
            while True:
                nearest, least, second = _measure(panel, centers, is_fused, full_like(load_leaf(rows, at), 0))
                upper = sqrt(least) * full_like(least, 1 + doubt) + full_like(least, floor)
                found = sqrt(second) * full_like(least, 1 - doubt) - upper
                if not is_fused or not bits(found <= full_like(found, 0)):
                    break
                is_fused = False
            store(rows, 0, nearest)
            store(square, 0, found)
            for lane in range(LEAF):
                poke(labels, peek(rows, at + lane), peek(rows, lane))
                poke(margins, peek(rows, at + lane), peek(square, lane))
