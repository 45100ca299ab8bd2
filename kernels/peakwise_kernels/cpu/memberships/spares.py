"""Merges a stream's centres and spare ones until the count is right again. Both backends use this sweep."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..jit import inlined, kernel
from ..vectors import peek


class Prices(NamedTuple):
    """What a merge costs. A spare's gain counts for less the nearer it lies to the other centre."""

    chance: float = 0.0  # the inertia that any spare would save
    finest: float = 0.0  # squared distances, like the next two. A nearer spare goes first
    halving: float = 0.0
    apart: float = 0.0
    reluctances: tuple[float, float, float] = 1.0, 1.0, 1.0  # divide a gain up to those two, and beyond


def merge_cheapest(
    centers: Array, weights: Array, is_spare: Array, prices: Prices, counts: range
) -> tuple[Array, Array]:
    """The centres and weights that are left: the first of `counts`, or more where they lie apart.

    The spares come last.
    """
    centers, weights, is_left = centers.astype(np.float64), weights + 1e-100, np.ones(len(centers), bool)
    costs = np.full((2, len(centers), len(centers)), np.inf)
    _sweep(centers, weights, is_spare, prices, counts.start, counts.stop, costs, is_left)
    return centers[is_left], weights[is_left]


@kernel
def _sweep(
    centers: Array,
    weights: Array,
    is_spare: Array,
    prices: Prices,
    fewest: int,
    too_many: int,
    costs: Array,
    is_left: Array,
) -> None:
    """`costs` has two upper triangles: of all pairs, and of those that do not lie apart."""
    k = len(centers)
    for first in range(k):
        for second in range(first + 1, k):
            _price(centers, weights, is_spare, prices, first, second, costs)
    for count in range(k, fewest, -1):
        kept, gone, least, table = 0, 0, np.inf, k * k * (count < too_many)
        for first in range(k):
            for second in range(first + 1, k * is_left[first]):
                cost = peek(costs, table + first * k + second)
                if cost < least and is_left[second]:
                    kept, gone, least = first, second, cost
        if least == np.inf:
            return
        share = weights[gone] / (weights[kept] + weights[gone])
        for column in range(centers.shape[1]):
            centers[kept, column] += (centers[gone, column] - centers[kept, column]) * share
        weights[kept] += weights[gone]
        is_left[gone] = False
        for other in range(k):
            if is_left[other] and other != kept:
                _price(centers, weights, is_spare, prices, min(kept, other), max(kept, other), costs)


@inlined
def _price(
    centers: Array, weights: Array, is_spare: Array, prices: Prices, first: int, second: int, costs: Array
) -> None:
    n_columns, square = centers.shape[1], 0.0
    for column in range(n_columns):
        square += (
            peek(centers, first * n_columns + column) - peek(centers, second * n_columns + column)
        ) ** 2
    weight = weights[first]
    if is_spare[second] and not is_spare[first]:
        # A spare would drag a lighter old centre along. That is a jump, which two old centres must pay for.
        weight = max(weight, weights[second])
    cost = square / (1 / weight + 1 / weights[second])
    if is_spare[second]:
        gain = square - prices.finest if square < prices.finest else cost - prices.chance
        cost = gain / prices.reluctances[int(square > prices.halving) + int(square > prices.apart)]
    costs[0, first, second] = cost
    costs[1, first, second] = np.inf if square > prices.apart and cost > prices.chance else cost
