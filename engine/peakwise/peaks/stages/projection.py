"""Principal components, for the methods that cluster those."""

import numpy as np

from peakwise_kernels import Array, Backend

from ...distances.spaces import map_rows, row_blocks


def principal_axes(backend: Backend, X: Array, share: float) -> tuple[Array, Array]:
    """On the host: the mean row, and as rows the fewest leading axes that hold this share of the variance."""
    blocks = list(row_blocks(backend, len(X), min(X.shape[1], 64)))
    mean, scatter = X.sum(axis=0, dtype=np.float64) / len(X), backend.xp.zeros((X.shape[1], X.shape[1]))
    for block in blocks:
        centered = X[block] - mean
        scatter += centered.T @ centered
    variances, axes = np.linalg.eigh(backend.to_host(scatter))
    held = np.cumsum(variances[::-1].clip(0))
    return backend.to_host(mean), axes.T[::-1][: np.searchsorted(held, share * held[-1]) + 1].copy()


def project(backend: Backend, X: Array, mean: Array, axes: Array) -> Array:
    """The coordinates along the axes. Equal rows stay equal, which a matrix product does not promise."""
    mean, axes = backend.asarray(mean), backend.asarray(axes)
    projected = map_rows(backend, X, lambda block: (block - mean) @ axes.T, len(axes), X.dtype)
    return projected.take(backend.first_occurrences(X), axis=0)
