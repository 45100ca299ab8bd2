"""Judges a linkage matrix from the definitions, where ties allow more than one."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import cdist

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]


def assert_merges_closest_pairs(Z, X, method, rtol=1e-9):
    assert is_valid_linkage(Z)
    between = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    centers, sizes, slots = X - X[0].astype(float), np.ones(len(X)), list(range(len(X)))
    for first, second, height, size in Z:
        a, b = slots[int(first)], slots[int(second)]
        assert_allclose([between[a, b], between.min()], height, rtol, 1e-12)
        assert size == sizes[a] + sizes[b]
        share = 0.5 if method in ("weighted", "median") else sizes[b] / size
        centers[a] += (centers[b] - centers[a]) * share
        apart = np.linalg.norm(centers - centers[a], axis=1)
        joined = {
            "single": np.minimum(between[a], between[b]),
            "complete": np.maximum(between[a], between[b]),
            "ward": apart * np.sqrt(2 * size * sizes / (size + sizes)),
            "centroid": apart,
            "median": apart,
        }.get(method, (1 - share) * between[a] + share * between[b])
        sizes[a], sizes[b] = size, 0
        between[a] = between[:, a] = np.where(sizes > 0, joined, np.inf)
        between[b] = between[:, b] = between[a, a] = np.inf
        slots.append(a)


def awkward_rows(kind, n_rows):
    """Inputs with many ties, or with few reciprocal nearest neighbours."""
    random, steps = np.random.default_rng(0), np.arange(n_rows, dtype=float)
    side = int(np.ceil(np.sqrt(n_rows)))
    return {
        "grid": lambda: np.column_stack(np.divmod(steps, side)),
        "shuffled grid": lambda: np.column_stack(np.divmod(random.permutation(steps), side)),
        "copies": lambda: random.integers(0, side, (n_rows, 2)) // [1, 2] * 1.0,
        "all equal": lambda: np.ones((n_rows, 2)),
        "growing gaps": lambda: np.column_stack([steps**1.5, 0 * steps]),
        "far away": lambda: random.normal(size=(n_rows, 2)) + 1e12,
        "clumps": lambda: random.normal(size=(n_rows, 2)) + random.integers(0, 3, (n_rows, 2)) * 1e3,
        "simplex": lambda: np.eye(n_rows),
        "star": lambda: np.diag(1 + steps / n_rows),
    }[kind]()
