"""Three-way clustering by plain scans of the whole distance matrix."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def walk(X, delta):
    near = cdist(X, X) <= delta
    centers, covered = [], np.zeros(len(X), bool)
    for row in np.argsort(-near.sum(axis=1), kind="stable"):
        if not covered[row]:
            centers.append(row)
            covered |= near[row]
    return centers


def centers_of(batches, delta):
    """Row numbers, among all batches together."""
    X, centers, first = np.concatenate(batches), [], 0
    for batch in batches:
        for waiting in walk(batch, delta):
            cover = batch[cdist(batch[[waiting]], batch)[0] <= delta]
            if not (cdist(cover, X[centers]) <= delta).any(axis=1).all():
                centers.append(first + waiting)
        first += len(batch)
    return centers


def assert_follows_the_definition(model, *batches):
    X, centers = np.concatenate(batches), centers_of(batches, model.delta_)
    covers = cdist(X, X[centers]) <= model.delta_
    assert covers.any(axis=1).all()
    assert_array_equal(model.representative_indices_, centers)
    assert_array_equal(model.covers().toarray(), covers)

    sizes = covers.sum(axis=0)
    similarity = covers.T.astype(float) @ covers / np.minimum.outer(sizes, sizes)
    components = connected_components(similarity >= model.alpha)[1]
    is_weak = (similarity >= model.beta) & (similarity < model.alpha)
    clusters = [components == component for component in dict.fromkeys(components)]
    clusters = [own for own in clusters if covers[:, own].any(axis=1).sum() >= model.min_cluster_size]
    assert model.positive_.shape == model.boundary_.shape == (len(X), len(clusters))
    assert model.n_clusters_ == len(clusters)
    positive, boundary, center_labels = model.positive_.toarray(), model.boundary_.toarray(), sizes * 0 - 1
    for label, own in enumerate(clusters):
        assert_array_equal(positive[:, label], covers[:, own].any(axis=1))
        perhaps = covers[:, is_weak[own].any(axis=0)].any(axis=1)
        assert_array_equal(boundary[:, label], perhaps & ~positive[:, label])
        center_labels[own] = label
    assert_array_equal(model.representative_labels_, center_labels)
    squared = np.where(covers & (center_labels >= 0), cdist(X, X[centers], "sqeuclidean"), np.inf)
    labels = np.where(squared.min(axis=1) < np.inf, center_labels[squared.argmin(axis=1)], -1)
    assert_array_equal(model.labels_, labels)
