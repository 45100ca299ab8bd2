"""What the tensor-core filter is measured against. Each gives every row's k nearest other rows."""

import importlib.util

import numpy as np

_GROUP = 256


def chunked_cublas(gpu, X, k):
    """Expanded norms in float32, as many rows at a time as the scratch budget holds. Not exact."""
    xp, n_rows = gpu.cupy, len(X)
    width = n_rows + -n_rows % _GROUP
    # With the norms as one more column, a single product gives the scores.
    others = xp.zeros((width, X.shape[1] + 1), X.dtype)
    others[:n_rows, :-1], others[:n_rows, -1] = -2 * X, (X * X).sum(axis=1)
    others[n_rows:, -1] = np.finfo(X.dtype).max / 2
    queries = xp.concatenate([X, xp.ones((n_rows, 1), X.dtype)], axis=1)
    chunk = max(1, min(gpu.scratch_budget() // (2 * X.itemsize), 2**31 - 1) // width)
    nearest = xp.empty((n_rows, k), np.int32)
    for start in range(0, n_rows, chunk):
        scores = xp.matmul(queries[start : start + chunk], others.T)
        rows = xp.arange(len(scores))
        scores[rows, start + rows] = np.inf
        nearest[start : start + chunk] = _lowest(xp, scores, k)
    return nearest


def _lowest(xp, scores, k):
    """CuPy's argpartition sorts whole rows. The k lowest lie in the k groups with the lowest minima."""
    minima = scores.reshape(len(scores), -1, _GROUP).min(axis=2)
    groups = xp.argsort(minima, axis=1, kind="stable")[:, :k]
    columns = (groups[:, :, None] * _GROUP + xp.arange(_GROUP)).reshape(len(scores), -1)
    order = xp.argsort(xp.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return xp.take_along_axis(columns, order[:, :k], axis=1)


def has_flashlib():
    return all(importlib.util.find_spec(name) for name in ("flashlib", "torch"))


def flashlib_in(precision):
    def search(gpu, X, k):
        import flashlib
        import torch

        rows = torch.from_dlpack(X).to(getattr(torch, precision))
        indices = flashlib.flash_knn(rows, rows, k + 1, return_distances=False)
        return gpu.cupy.from_dlpack(indices)[:, 1:]

    return search
