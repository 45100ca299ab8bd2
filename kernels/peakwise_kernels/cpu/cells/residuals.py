"""Rounds the difference between a row and its cell's centre to bytes, on a scale of its own.

Rounding moves a query by a known e and a row by a known f. So a row within distance r of the query has

    rounded distance²  <=  (r + e + f)²  <=  (1 + SPLIT) (r + e)² + (1 + 1 / SPLIT) f²

and each term belongs to the query alone or to the row alone.
"""

import math

from ...backend import Array
from ..jit import inlined
from ..machine import LANES
from ..vectors import absolute, add_lanes, full_like, highest, load, maximum, nearest_whole, store_bytes

SPLIT = 1 / 128  # about f / r, where the second step loses nothing
BYTES_PER_WORD = 4


@inlined
def arithmetic_error(width: int) -> float:
    """A relative bound on all the floating-point steps, those of the exact distance included."""
    return (width + 64) * 2.0**-22


@inlined
def round_residual(
    rows: Array, row: int, centers: Array, cell: int, largest: int, shift: int, words: Array, at: int
) -> tuple[float, float, float]:
    """Write bytes within `largest` of `shift`. Returns their step, and bounds on their norm² and error."""
    width = rows.shape[1]
    first, center = row * width, cell * width
    # The floor keeps the step's inverse finite.
    top = full_like(rows, 1e-30 if rows.itemsize == 4 else 1e-290)
    for column in range(0, width, LANES):
        top = maximum(top, absolute(load(rows, first + column) - load(centers, center + column)))
    step = highest(top) / largest
    scale, shifts = full_like(rows, 1 / step), full_like(rows, shift)
    squares = errors = full_like(rows, 0)
    for column in range(0, width, LANES):
        scaled = (load(rows, first + column) - load(centers, center + column)) * scale
        whole = nearest_whole(scaled)
        squares, errors = squares + whole * whole, errors + (scaled - whole) * (scaled - whole)
        store_bytes(words, at + column // BYTES_PER_WORD, whole + shifts)
    norm, slack = add_lanes(squares), arithmetic_error(width)
    error = math.sqrt(add_lanes(errors)) * (1 + slack) + math.sqrt(norm) * 2.0**-20
    return step, norm * step * step * (1 - slack), error * step
