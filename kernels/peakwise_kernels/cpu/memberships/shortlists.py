"""For each packet, the centres that can be close to one of its rows until the centres have moved too far.

At a low fuzzifier these are few, and later rounds measure no others. A row at distance d from its nearest
centre is close to those within d / sqrt(floor). While no centre has moved more than a *slack* s, all that are
close were within (d + s) / sqrt(floor) + s when the list was made.
"""

import math

import numpy as np

from ...backend import Array
from ..jit import inlined
from ..machine import LANES
from ..vectors import Vector, add_lanes, bits, broadcast, full_like, load, minimum, peek, poke, sqrt, store

_SLACK = 0.08  # of a packet's distances to the nearest centres
_ROUNDING = 1.001
_FEW_CENTERS, _MOST_ENTRIES = 16, 1 << 22
LOWEST_FLOOR = 0.1  # below it, a row is close to most centres


def empty_shortlists(n_rows: int, k: int, floor: float) -> tuple[Array, Array]:
    """Each packet's count and centres, and the slack that it has left. None where they would not repay."""
    n_packets = -(-n_rows // LANES)
    n_packets *= k > _FEW_CENTERS and n_packets * k <= _MOST_ENTRIES and floor > LOWEST_FLOOR
    return np.empty((n_packets, k + 1), np.int32), np.zeros(n_packets)


@inlined
def make_shortlist(squares: Array, least: Vector, floor: float, shortlist: Array) -> float:
    """Returns its slack."""
    nearest = sqrt(least)
    slack: float = _SLACK * add_lanes(nearest) / LANES
    reach = (nearest + full_like(least, slack)) * full_like(least, _ROUNDING / math.sqrt(floor))
    reach, count = reach + full_like(least, slack), 0
    for center in range(len(shortlist) - 1):
        poke(shortlist, 1 + count, center)
        count += bits(load(squares, center * LANES) <= reach * reach) != 0
    poke(shortlist, 0, count)
    return slack


@inlined
def measure_shortlist(panel: Array, offset: int, centers: Array, shortlist: Array, squares: Array) -> Vector:
    """As `measure_packet`, for the listed centres alone."""
    n_columns, count = centers.shape[1], peek(shortlist, 0)
    zero, least = full_like(panel, 0), full_like(panel, np.inf)
    for place in range(1, count + 1, 4):
        first, second = peek(shortlist, place), peek(shortlist, min(place + 1, count))
        third, fourth = peek(shortlist, min(place + 2, count)), peek(shortlist, min(place + 3, count))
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
