"""The nearest row outside a range of keys, for points that the index does not hold."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from peakwise_kernels import select_backend


@pytest.mark.parametrize("route", ["kdtree", "tiles"])
def test_it_follows_the_definition_through_ties(device, route):
    random, backend = np.random.default_rng(0), select_backend(device)
    X, points = (random.integers(0, 9, (size, 2)).astype(np.float32) for size in (150, 70))
    keys, skipped = (
        random.permutation(150).astype(np.int32),
        np.sort(random.integers(0, 150, (2, 70)), axis=0),
    )
    skipped[:, 0] = 0, 149
    by_key, ladder = keys.argsort(), np.arange(150)
    is_allowed = (ladder < skipped[0, :, None]) | (ladder > skipped[1, :, None])
    distances = np.where(is_allowed, cdist(points, X[by_key]), np.inf)

    with backend.activate():
        index = backend.build_index(backend.asarray(X), route)
        order = backend.to_host(index.order)
        asked = map(backend.asarray, (keys[order], points, *skipped.astype(np.int32)))
        nearest, found = map(backend.to_host, backend.query_outside(index, *asked))

    assert_array_equal(nearest, distances.min(axis=1).astype(np.float32))
    assert found[0] == -1
    assert_array_equal(order[found[1:]], by_key[distances.argmin(axis=1)[1:]])
