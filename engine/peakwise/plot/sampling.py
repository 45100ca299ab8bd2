"""Samples of rows, which are the same on every call."""

import numpy as np

from peakwise_kernels import Array


def sample_rows(n_rows: int, size: float) -> Array:
    """At most so many, in order."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, int(size), replace=False))


def describe_sample(size: int, n_rows: int) -> list[str]:
    return [f"a random {size:,} of {n_rows:,} rows"] if size < n_rows else []


def sample_clusters(labels: Array, size: float) -> tuple[Array, Array]:
    """About so many rows, and how many each stands for. Up to a quarter more are for the small clusters."""
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    sizes = np.bincount(labels + 1)
    fewest = size / 4 / np.count_nonzero(sizes)
    chances = (fewest / np.maximum(sizes, 1)).clip(size / len(labels), 1).take(labels + 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances)
    return rows, 1 / chances[rows]
