"""Turns sums into centres. Those are few, so every device's come here."""

import math

from ...backend import Array
from ..jit import kernel
from .blocks import squared_distance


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
        if is_occupied and length > 0:
            for column in range(n_columns):
                new[center, column] = (sums[center, column] / weight + origin[column]) / length
            moves += squared_distance(new, center, old, center)
        else:
            for column in range(n_columns):
                new[center, column] = old[center, column]
    return moves
