"""Mahalanobis distance: Euclidean distance between whitened rows."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from peakwise_kernels import EUCLIDEAN, Array, Backend

from .spaces import Space, map_rows, row_blocks

# An eigenvalue this small beside the largest is rounding, once the diagonal is scaled to 1.
_NEGLIGIBLE = 1e-13
_LARGEST_COORDINATE = 1e150


class Whitened(Space):
    """In float64, because whitening rounds the rows before they are subtracted.

    Products are `einsum`s: BLAS may round equal rows differently, and starts threads of its own.
    """

    def __init__(self, VI: ArrayLike | None = None) -> None:
        super().__init__(EUCLIDEAN)
        self._given = None if VI is None else _root_of_inverse(VI)

    def fit(self, backend: Backend, X: Array, weights: Array | None = None) -> Array:
        X = backend.asarray(X)
        if self._given is not None and len(self._given) != X.shape[1]:
            raise ValueError(f"VI has shape {self._given.shape}, but X has {X.shape[1]} columns.")
        weights = backend.xp.ones(len(X)) if weights is None else weights
        # Weights count copies; where some are fractions, the lightest counts as one row.
        weights = weights / min(float(weights[weights > 0].min()), 1)
        self.mean = _weighted_mean(backend, X, weights)
        self.axes = self._given
        if self.axes is None:
            self.axes = _whitening(_scatter(backend, X, weights, self.mean), float(weights.sum()))
        return self.embed(backend, X)

    def embed(self, backend: Backend, X: Array) -> Array:
        xp, X = backend.xp, backend.asarray(X)
        mean, axes = backend.asarray(self.mean), backend.asarray(self.axes)
        points = map_rows(
            backend, X, lambda rows: xp.einsum("ij,jk->ik", rows - mean, axes), len(mean), float
        )
        if not max(float(points.max()), -float(points.min())) <= _LARGEST_COORDINATE:
            raise ValueError("Squared Mahalanobis distances would overflow. Rescale X or VI.")
        return points


def _weighted_mean(backend: Backend, X: Array, weights: Array) -> Array:
    # Measured from a row, a constant column has its exact mean, and so no variance.
    origin = X[int(weights.argmax())].astype(np.float64)
    blocks = row_blocks(backend, *X.shape)
    total = sum(((X[rows] - origin) * weights[rows, None]).sum(axis=0) for rows in blocks)
    return backend.to_host(origin + total / weights.sum())


def _scatter(backend: Backend, X: Array, weights: Array, mean: Array) -> Array:
    xp, mean = backend.xp, backend.asarray(mean)
    scatter = xp.zeros((len(mean), len(mean)))
    for rows in row_blocks(backend, *X.shape):
        centered = X[rows] - mean
        scatter += xp.einsum("ij,ik->jk", centered * weights[rows, None], centered)
    return backend.to_host(scatter)


def _scaled_eigenvectors(matrix: Array) -> tuple[Array, Array, Array]:
    """Scales that make the diagonal 1, so that the columns' units cost no accuracy; then `eigh`."""
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    return scales[:, None], values, vectors


def _whitening(scatter: Array, n_rows: float) -> Array:
    scales, values, vectors = _scaled_eigenvectors(scatter)
    if not values[0] > _NEGLIGIBLE * values[-1]:
        raise ValueError(
            f"The covariance of X (n_samples={n_rows:g}) has no inverse: a column is constant or a mix of "
            "others, or rows are too few. Drop such columns, or pass metric_params={'VI': ...}."
        )
    return np.ascontiguousarray(vectors / scales * np.sqrt((n_rows - 1) / values))


def _root_of_inverse(inverse_covariance: ArrayLike) -> Array:
    matrix = check_array(inverse_covariance, dtype=np.float64, input_name="VI")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"VI must be square, not of shape {matrix.shape}.")
    scales, values, vectors = _scaled_eigenvectors((matrix + matrix.T) / 2)
    # The pseudo-inverse of a float32 covariance is semi-definite only to that precision.
    if values[0] < -1e-6 * values[-1] or values[-1] <= 0:
        raise ValueError("VI must be positive semi-definite and not all zeros, as an inverse covariance is.")
    return np.ascontiguousarray(vectors * scales * np.sqrt(np.maximum(values, 0)))
