"""Keeps a cluster's number from one chunk to the next."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from peakwise_kernels import Array


def match_centers(old: Array, new: Array) -> Array:
    """The order of the new centres, no fewer than the old, that puts each in the place of a near old one."""
    # Under a concave cost, one centre jumps far rather than several taking each other's places.
    _, heirs = linear_sum_assignment(np.sqrt(cdist(old, new)))
    return np.concatenate([heirs, np.flatnonzero(np.bincount(heirs, minlength=len(new)) == 0)])


def inherit_numbers(groups: Array, old_numbers: Array, weights: Array, n_groups: int) -> Array:
    """For each group of items, the old number it shares most weight with, heaviest pairs first; or -1."""
    numbers, had_one = np.full(n_groups, -1, np.int64), old_numbers >= 0
    pairs, pair_of = np.unique(old_numbers[had_one] * n_groups + groups[had_one], return_inverse=True)
    taken = set()
    for pair in pairs[np.argsort(-np.bincount(pair_of, weights[had_one]), kind="stable")].tolist():
        number, group = divmod(pair, n_groups)
        if number not in taken and numbers[group] < 0:
            numbers[group] = number
            taken.add(number)
    return numbers
