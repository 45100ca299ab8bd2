"""Turns sums into centres. Those are few, so every device's come here."""

import math

import numpy as np

from ...backend import Array
from ..jit import kernel


@kernel
def move_to_means(sums: Array, origin: Array, spherical: bool, old: Array, new: Array) -> float:
    """Of sums as `Partition.sums` gives them. Returns the squared moves, added up.

    A centre with no rows, or with no direction, stays where it was.
    """
    n_columns, moves = old.shape[1], 0.0
    for center in range(len(sums)):
        weight, length = sums[center, n_columns], 1.0
        is_occupied = weight > 0 and sums[center, n_columns + 1] > 0
        if spherical and is_occupied:
            length = 0.0
            for column in range(n_columns):
                length += (sums[center, column] / weight + origin[column]) ** 2
            length = math.sqrt(length)
        for column in range(n_columns):
            mean = (sums[center, column] / weight + origin[column]) / length
            new[center, column] = mean if is_occupied and length > 0 else old[center, column]
            moves += (np.float64(new[center, column]) - old[center, column]) ** 2
    return moves
