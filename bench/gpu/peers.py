"""What the GPU backend is measured against.

A search gives every row's k nearest other rows. A k-means gives the centres after so many rounds.
"""

import importlib.util

import numpy as np

from peakwise_kernels import select_backend

_GROUP = 256


def chunked_cublas(gpu, X, k):
    """Expanded norms in float32, as many rows at a time as the scratch budget holds. Not exact."""
    xp, n_rows = gpu.cupy, len(X)
    width = n_rows + -n_rows % _GROUP
    others = xp.zeros((width, X.shape[1] + 1), X.dtype)
    others[:n_rows] = _with_norms(xp, X)
    others[n_rows:, -1] = np.finfo(X.dtype).max / 2
    queries = _with_ones(xp, X)
    chunk = _chunk_rows(gpu, X, width)
    nearest = xp.empty((n_rows, k), np.int32)
    for start in range(0, n_rows, chunk):
        scores = xp.matmul(queries[start : start + chunk], others.T)
        rows = xp.arange(len(scores))
        scores[rows, start + rows] = np.inf
        nearest[start : start + chunk] = _lowest(xp, scores, k)
    return nearest


def _with_norms(xp, X):
    """With the norms as one more column, a single product with `_with_ones` gives the scores."""
    return xp.concatenate([-2 * X, (X * X).sum(axis=1)[:, None]], axis=1)


def _with_ones(xp, X):
    return xp.concatenate([X, xp.ones((len(X), 1), X.dtype)], axis=1)


def _lowest(xp, scores, k):
    """CuPy's argpartition sorts whole rows. The k lowest lie in the k groups with the lowest minima."""
    minima = scores.reshape(len(scores), -1, _GROUP).min(axis=2)
    groups = xp.argsort(minima, axis=1, kind="stable")[:, :k]
    columns = (groups[:, :, None] * _GROUP + xp.arange(_GROUP)).reshape(len(scores), -1)
    order = xp.argsort(xp.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return xp.take_along_axis(columns, order[:, :k], axis=1)


def _chunk_rows(gpu, X, width):
    return max(1, min(gpu.scratch_budget() // (2 * X.itemsize), 2**31 - 1) // width)


def is_installed(package):
    return all(importlib.util.find_spec(name) for name in (package, "torch"))


def flashlib_in(precision):
    def search(gpu, X, k):
        import flashlib
        import torch

        rows = torch.from_dlpack(X).to(getattr(torch, precision))
        indices = flashlib.flash_knn(rows, rows, k + 1, return_distances=False)
        return gpu.cupy.from_dlpack(indices)[:, 1:]

    return search


def cublas_kmeans(gpu, X, start):
    """Assigns by a chunked product and argmin, which is not exact. The sums are Peakwise's."""
    xp, k, rows = gpu.cupy, len(start), _with_ones(gpu.cupy, X)

    def fit(n_rounds):
        partition, centers = select_backend(gpu.name).partition(X, None), start.get()
        labels, chunk = xp.empty(len(X), np.int32), _chunk_rows(gpu, X, k)
        for _ in range(n_rounds):
            others = _with_norms(xp, xp.asarray(centers)).T
            for first in range(0, len(X), chunk):
                labels[first : first + chunk] = xp.matmul(rows[first : first + chunk], others).argmin(axis=1)
            sums = partition.sums(labels, k)[0]
            occupied = sums[:, -1] > 0
            centers[occupied] = partition.origin + sums[occupied, :-2] / sums[occupied, -1:]
        return xp.asarray(centers)

    return fit


def flash_kmeans(gpu, X, start, precision):
    import torch
    from flash_kmeans import batch_kmeans_Euclid

    rows, first = (torch.from_dlpack(array).to(getattr(torch, precision))[None] for array in (X, start))

    def fit(n_rounds):
        centers = batch_kmeans_Euclid(rows, len(start), n_rounds, tol=0.0, init_centroids=first.clone())[1]
        return gpu.cupy.from_dlpack(centers[0].float())

    return fit
