"""What a stream method goes by when it starts: the kinds of rows, and their range."""

import numpy as np

from peakwise_kernels import Array, Backend


def distinct_rows(backend: Backend, X: Array) -> Array:
    """The first row of each kind."""
    return backend.xp.flatnonzero(backend.first_occurrences(X) == backend.xp.arange(len(X)))


def extent(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """Each column's range, less a few values at either end if they would more than double it."""
    few = min(2 + len(rows) // 1000, len(rows) // 20)
    ranks = backend.asarray(np.array([0, few, len(rows) - 1 - few, len(rows) - 1]))
    lowest, low, high, highest = backend.to_host(backend.xp.sort(rows, axis=0)[ranks]).astype(float)
    reach = np.where(low < high, high - low, np.inf)
    return np.where(low - lowest > reach, low, lowest), np.where(highest - high > reach, high, highest)
