"""The pieces of a pass over fuzzy memberships. A packet is one vector of rows, stored column by column."""

import numpy as np

from ...backend import Array
from ..elementary import exp_negative, logarithm
from ..jit import inlined, kernel
from ..machine import LANES
from ..vectors import Vector, broadcast, full_like, load, minimum, peek, poke, store, transpose, where

_LARGEST_WHOLE = 1 << 20


def empty_groups(centers: Array) -> Array:
    return np.empty((-(-len(centers) // 4), centers.shape[1], 4), centers.dtype)


@inlined
def load_packet(X: Array, first: int, stop: int, panel: Array, offset: int) -> None:
    """The last row fills the lanes from `stop` on."""
    n_columns = X.shape[1]
    if n_columns >= LANES and first + LANES <= stop:
        for start in range(0, n_columns, LANES):
            column = min(start, n_columns - LANES)
            transpose(X, first * n_columns + column, n_columns, panel, offset + column * LANES, LANES)
        return
    for column in range(n_columns):
        for lane in range(LANES):
            row = min(first + lane, stop - 1)
            poke(panel, offset + column * LANES + lane, peek(X, row * n_columns + column))


@inlined
def group_centers(centers: Array, groups: Array) -> None:
    """Lay centres out as `measure_packet` reads them: (fours, columns, 4), filled up with the last."""
    k, n_columns = centers.shape
    for center in range(4 * len(groups)):
        for column in range(n_columns):
            value = peek(centers, min(center, k - 1) * n_columns + column)
            poke(groups, (center >> 2) * 4 * n_columns + 4 * column + (center & 3), value)


@inlined
def measure_packet(panel: Array, offset: int, groups: Array, squares: Array) -> Vector:
    """Store the squared distances to whole fours, rounded as in the tile loop, and return the least."""
    zero, least, at = full_like(panel, 0), full_like(panel, np.inf), 0
    for group in range(len(groups)):
        to_a, to_b, to_c, to_d = zero, zero, zero, zero
        for column in range(groups.shape[1]):
            rows = load(panel, offset + column * LANES)
            a, b = rows - broadcast(groups, at), rows - broadcast(groups, at + 1)
            c, d = rows - broadcast(groups, at + 2), rows - broadcast(groups, at + 3)
            to_a, to_b, to_c, to_d, at = to_a + a * a, to_b + b * b, to_c + c * c, to_d + d * d, at + 4
        store(squares, 4 * group * LANES, to_a)
        store(squares, (4 * group + 1) * LANES, to_b)
        store(squares, (4 * group + 2) * LANES, to_c)
        store(squares, (4 * group + 3) * LANES, to_d)
        least = minimum(least, minimum(minimum(to_a, to_b), minimum(to_c, to_d)))
    return least


@inlined
def whole_exponent(m: float) -> int:
    """1 / (m - 1) if that is whole but for the rounding of m, as it is for 2 and 1.05; else 0."""
    exponent = 1 / (m - 1)
    whole = int(min(exponent, _LARGEST_WHOLE) + 0.5)
    return whole if abs(exponent - whole) <= 1e-13 * exponent else 0


@inlined
def ratios(least: Vector, squares: Vector, floor: Vector) -> Vector:
    ratio = where(squares == least, full_like(least, 1), least / squares)
    return where(ratio >= floor, ratio, full_like(least, 0))


@inlined
def closeness(ratio: Vector, exponent: float, whole: int) -> Vector:
    if not whole:
        zero = full_like(ratio, 0)
        return where(ratio > zero, exp_negative(logarithm(ratio) * full_like(ratio, -exponent)), zero)
    while not whole & 1:
        ratio, whole = ratio * ratio, whole >> 1
    power = ratio
    while whole > 1:
        ratio, whole = ratio * ratio, whole >> 1
        if whole & 1:
            power = power * ratio
    return power


@kernel
def fill_table(
    X: Array,
    centers: Array,
    m: float,
    floor: float,
    groups: Array,
    scratch: Array,
    table: Array,
    start: int,
    stop: int,
) -> None:
    """`scratch` holds a vector for each centre and each column, and three more."""
    k, exponent, whole = len(centers), 1 / (m - 1), whole_exponent(m)
    panel = (k + 3) * LANES
    group_centers(centers, groups)
    for first in range(start, stop, LANES):
        load_packet(X, first, stop, scratch, panel)
        least, total = measure_packet(scratch, panel, groups, scratch), full_like(X, 0)
        for center in range(k):
            ratio = ratios(least, load(scratch, center * LANES), full_like(X, floor))
            near = closeness(ratio, exponent, whole)
            store(scratch, center * LANES, near)
            total = total + near
        for center in range(k):
            store(scratch, center * LANES, load(scratch, center * LANES) / total)
        for lane in range(min(LANES, stop - first)):
            for center in range(k):
                poke(table, (first + lane) * k + center, peek(scratch, center * LANES + lane))
