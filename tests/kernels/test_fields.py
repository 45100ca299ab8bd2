"""The passes of `Fields`, on every device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import Metric, select_backend
from peakwise_kernels.fields import NO_LABEL, POTENTIAL_ERROR, reduced_limits
from peakwise_kernels.rounding import reduced_limit
from tests import oracles


def indexed(device, route, X):
    backend = select_backend(device)
    index = backend.build_index(backend.asarray(X), route)
    return backend, index, np.sqrt(oracles.squared_distances(X[backend.to_host(index.order)]))


@pytest.mark.parametrize("route", ["kdtree", "tiles"])
@pytest.mark.parametrize(
    ("kind", "radii"),
    [
        ("random", np.geomspace(0.05, 2, 32)),
        ("far", np.array([1.0, 1.1])),
        ("two scales", np.geomspace(1e-5, 100, 19)),
    ],
)
def test_potentials_are_within_their_bound(device, route, kind, radii):
    backend, index, distances = indexed(device, route, oracles.make_points(kind, 203, 2))
    weights = np.random.default_rng(0).uniform(0.5, 3, len(distances))
    scaled = distances / radii[:, None, None]

    found = backend.to_host(backend.fields.potentials(index, backend.asarray(weights), radii))

    expected = np.exp(-(scaled**2)) @ weights
    assert (np.abs(found - expected) <= POTENTIAL_ERROR * ((scaled < 6) @ weights)).all()
    assert_allclose(found, expected, rtol=3 * POTENTIAL_ERROR)


@pytest.mark.parametrize("route", ["kdtree", "tiles"])
@pytest.mark.parametrize("labelling", ["stripes", "random"])
@pytest.mark.parametrize("step", [1, 3])
def test_highest_per_label(device, route, labelling, step):
    X, random = oracles.make_points("tied", 405, 2), np.random.default_rng(0)
    backend, index, distances = indexed(device, route, X)
    by_row = X[:, 0] // 8 if labelling == "stripes" else random.integers(9, size=len(X))
    labels, values = by_row.astype(np.int32)[backend.to_host(index.order)], random.random(len(X))
    radii, positions = np.array([15, 20, 5, 30, 0, 1, 2, 3, 5.0]), np.arange(0, len(X), step, dtype=np.int32)
    after = random.integers(-1, 2, len(positions), dtype=np.int32)

    per_row, per_query = map(backend.asarray, (labels, values)), map(backend.asarray, (positions, after))
    found, highest = map(
        backend.to_host, backend.fields.highest_per_label(index, *per_row, radii, *per_query, 2)
    )

    for query, row in enumerate(positions):
        near = distances[row] <= np.minimum(radii[labels], radii[labels[row]])
        around = np.unique(labels[near & (labels < labels[row]) & (labels > after[query])])[:2]
        assert_array_equal(found[:, query], [*around, NO_LABEL, NO_LABEL][:2])
        assert_array_equal(
            highest[: len(around), query], [values[near & (labels == u)].max() for u in around]
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["euclidean", "cosine", "haversine", "manhattan"])
def test_limits_of_many_radii_are_those_of_each(name, dtype):
    radii, metric = np.array([0, 1e-30, 0.1, 1, 1.5, 2, 1e300]), Metric(name)

    expected = [reduced_limit(metric, radius, dtype, inclusive=True) for radius in radii.tolist()]

    assert_array_equal(reduced_limits(metric, radii, dtype), expected)
