"""Turns the sums of a pass into a Step, on the host, for both backends.

The sums have a row for each centre: for each column the sum of w u^m (row - centre), then those of w u^m and
of w u. The last two columns of one more row hold the inertia and the objective.
"""

import math

import numpy as np

from ...backend import Array
from ...memberships import Step
from ..jit import inlined, kernel


def step_from(sums: Array, centers: Array) -> Step:
    moved = np.empty_like(centers)
    return Step(moved, sums[:-1, -1], *_move_centers(sums, centers, moved))


@inlined
def squared_move(before: Array, after: Array, center: int) -> float:
    square = 0.0
    for column in range(before.shape[1]):
        square += (np.float64(after[center, column]) - before[center, column]) ** 2
    return square


@kernel
def _move_centers(sums: Array, centers: Array, moved: Array) -> tuple[float, float, float, float]:
    k, n_columns = centers.shape
    total, between, longest, gain = 0.0, 0.0, 0.0, 0.0
    for center in range(k):
        mass = sums[center, n_columns]
        for column in range(n_columns):
            shift = sums[center, column] / mass if mass > 0 else 0.0
            moved[center, column] = centers[center, column] + shift
        square = squared_move(centers, moved, center)
        total, longest, gain = total + sums[center, n_columns + 1], max(longest, square), gain + mass * square
    for column in range(n_columns):
        mean = 0.0
        for center in range(k):
            mean += sums[center, n_columns + 1] * moved[center, column]
        mean /= total
        for center in range(k):
            between += sums[center, n_columns + 1] * (moved[center, column] - mean) ** 2
    inertia, objective = sums[k, n_columns], sums[k, n_columns + 1]
    return inertia, objective, math.sqrt(longest / (inertia + between) * total) if longest else 0.0, gain
