"""Divides rows at wide gaps, such as a code of 99999 for "unknown" leaves in a column.

One grid over all of them is too coarse to filter anything, but each *island* can have its own.
"""

import numpy as np

from ..backend import Array

SMALLEST_ISLAND = 1024  # below this, a search takes less than setting it up
_MOST_COLUMNS = 64  # of the widest, are searched for gaps


def find_islands(X: Array, gap: float) -> list[Array]:
    """The ascending row numbers of each. Rows of different islands differ by over `gap` in some column."""
    ranges = X.max(axis=0) - X.min(axis=0)
    widest = np.argsort(-ranges, kind="stable")[: min((ranges > gap).sum(), _MOST_COLUMNS)]
    groups = np.zeros(len(X), np.int64)
    for column in widest:
        values = np.sort(X[:, column])
        if len(shores := values[:-1][np.diff(values) > gap]):
            within = np.searchsorted(shores, X[:, column])
            groups = np.unique(groups * (len(shores) + 1) + within, return_inverse=True)[1]
    # A small group goes with those that begin near it, and never with a large one.
    sizes = np.bincount(groups)
    small = np.where(sizes < SMALLEST_ISLAND, sizes, 0)
    names = np.where(small, (small.cumsum() - small) // SMALLEST_ISLAND, -1 - np.arange(len(sizes)))[groups]
    order = np.argsort(names, kind="stable").astype(np.int32)
    return np.split(order, np.flatnonzero(np.diff(names[order])) + 1)
