"""Joins the few dense cells of CAStream's grid that share a face. Both backends use this sweep."""

import numpy as np

from ...backend import Array
from ..forest import find, unite
from ..jit import kernel


def join_cells(keys: Array, n_bins: int, n_columns: int) -> tuple[int, Array]:
    """The number of groups, and each cell's. The keys ascend, and have a cell's bins as digits."""
    groups = np.empty(len(keys), np.int64)
    return _join(keys, n_bins, n_columns, np.arange(len(keys)), groups), groups


@kernel
def _join(keys: Array, n_bins: int, n_columns: int, forest: Array, groups: Array) -> int:
    stride, n_groups = 1, 0
    for _ in range(n_columns):
        above = 0
        for cell in range(len(keys)):
            while above < len(keys) - 1 and keys[above] < keys[cell] + stride:
                above += 1
            if keys[above] == keys[cell] + stride and keys[above] // stride % n_bins:
                unite(forest, keys, cell, above)
        stride *= n_bins
    for cell in range(len(keys)):
        root = find(forest, cell)
        groups[cell] = n_groups if root == cell else groups[root]
        n_groups += root == cell
    return n_groups
