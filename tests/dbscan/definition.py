"""DBSCAN's definition, on a whole matrix of distances."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components


def nearest_labels(distances, labels, eps):
    """`distances` are to the core rows, which have these `labels`."""
    if not len(labels):
        return np.full(len(distances), -1)
    return np.where(distances.min(axis=1) <= eps, labels[distances.argmin(axis=1)], -1)


def assert_is_dbscan(model, distances, weights=None):
    near = distances <= model.eps_
    needed = min(model.min_samples, 1e300)
    core = np.flatnonzero(near @ (np.ones(len(near)) if weights is None else weights) >= needed)
    # SciPy numbers components by their first rows too.
    n_clusters, labels = connected_components(near[core][:, core], directed=False)
    assert_array_equal(model.core_sample_indices_, core)
    assert_array_equal(model.labels_, nearest_labels(distances[:, core], labels, model.eps_))
    assert model.n_clusters_ == n_clusters
