"""For each packet, the centres that can be close to one of its rows. A round measures no others.

A row at distance d from its nearest centre is close to those within d / sqrt(floor), which at a low fuzzifier
are few. A packet's *margin* for a centre is at most how far that lies beyond this reach of any of its rows.
Each round takes from it what the centre has moved, and what the reaches can have grown. A centre is listed
when its margin is used up, and gets a new one when the list has grown long.
"""

import math

import numpy as np

from ...backend import Array
from ..jit import inlined
from ..machine import LANES
from ..vectors import (
    Vector,
    add_lanes,
    broadcast,
    full_like,
    highest,
    load,
    minimum,
    peek,
    poke,
    sqrt,
    store,
    store_chosen,
    where,
)
from .stepping import squared_move

_ROUNDING = 1.001
_PADDING = 0.1  # of a packet's mean distance, so that a row on its centre leaves the others a margin
_SHORTEST, _LARGEST_RATIO = 1e-18, 1e12  # they keep ratios finite
_FEW_CENTERS, _MOST_ENTRIES, _LOWEST_FLOOR = 4, 1 << 22, 0.1
FEW_TERMS = 160  # centres times columns: to measure so few costs less than to renew their margins


def first_margins(X: Array, k: int, floor: float) -> Array:
    """For each packet and centre, in whole vectors. There are none where they would not repay."""
    n_packets, is_dear = -(-len(X) // LANES), k > _FEW_CENTERS and k * X.shape[1] > FEW_TERMS
    n_packets *= is_dear and n_packets * k <= _MOST_ENTRIES and floor > _LOWEST_FLOOR
    margins = np.zeros((n_packets, k + -k % LANES), X.dtype)
    margins[:, k:] = np.inf
    return margins


@inlined
def measure_moves(before: Array, after: Array, moves: Array) -> None:
    for center in range(len(after)):
        moves[center] = _ROUNDING * math.sqrt(squared_move(before, after, center))


@inlined
def use_margins(margins: Array, moves: Array, labels: Array, first: int, floor: float) -> None:
    """Of the packet from row `first`, given the `labels` of the last round."""
    longest = peek(moves, peek(labels, first))
    for lane in range(1, LANES):
        longest = max(longest, peek(moves, peek(labels, first + lane)))
    growth = full_like(margins, longest / math.sqrt(floor))
    for at in range(0, len(margins), LANES):
        store(margins, at, load(margins, at) - (load(moves, at) + growth))


@inlined
def make_shortlist(margins: Array, numbers: Array, listed: Array) -> int:
    """Returns its length. `numbers` counts up from 0."""
    count = 0
    for at in range(0, len(margins), LANES):
        count = store_chosen(listed, count, load(margins, at) <= full_like(margins, 0), load(numbers, at))
    return count


@inlined
def renew_margins(
    squares: Array, least: Vector, floor: float, listed: Array, count: int, ratios: Array, margins: Array
) -> None:
    """From the least ratio of a centre's distance to a row's nearest, which takes few roots."""
    zero, nearest = full_like(least, 0), sqrt(least)
    nearest = nearest + full_like(least, _PADDING / LANES * add_lanes(nearest) + _SHORTEST)
    scales = full_like(least, -1) / (nearest * nearest)
    for place in range(count):
        center = peek(listed, place)
        poke(ratios, center, -highest(load(squares, center * LANES) * scales))
    reach, unit = full_like(least, _ROUNDING / math.sqrt(floor)), full_like(least, -highest(zero - nearest))
    for at in range(0, len(margins), LANES):
        old, ratio = load(margins, at), minimum(load(ratios, at), full_like(least, _LARGEST_RATIO))
        store(margins, at, where(old <= zero, (sqrt(ratio) - reach) * unit, old))


@inlined
def measure_shortlist(
    panel: Array, offset: int, centers: Array, listed: Array, count: int, squares: Array
) -> Vector:
    """As `measure_packet`, for the listed centres alone."""
    n_columns, last = centers.shape[1], count - 1
    zero, least = full_like(panel, 0), full_like(panel, np.inf)
    for place in range(0, count, 4):
        first, second = peek(listed, place), peek(listed, min(place + 1, last))
        third, fourth = peek(listed, min(place + 2, last)), peek(listed, min(place + 3, last))
        to_a, to_b, to_c, to_d = zero, zero, zero, zero
        for column in range(n_columns):
            rows = load(panel, offset + column * LANES)
            a = rows - broadcast(centers, first * n_columns + column)
            b = rows - broadcast(centers, second * n_columns + column)
            c = rows - broadcast(centers, third * n_columns + column)
            d = rows - broadcast(centers, fourth * n_columns + column)
            to_a, to_b, to_c, to_d = to_a + a * a, to_b + b * b, to_c + c * c, to_d + d * d
        store(squares, first * LANES, to_a)
        store(squares, second * LANES, to_b)
        store(squares, third * LANES, to_c)
        store(squares, fourth * LANES, to_d)
        least = minimum(least, minimum(minimum(to_a, to_b), minimum(to_c, to_d)))
    return least
