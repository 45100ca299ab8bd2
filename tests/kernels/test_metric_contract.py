"""What every backend owes under each metric. On whole numbers every sum is exact, and ties abound."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import Metric
from peakwise_kernels.rounding import reduced_limit
from tests.kernels.on_host import OnHost

PERIODS = np.array([12, np.inf, 8])
METRICS = [
    (Metric("sqeuclidean"), np.float32),
    (Metric("cosine"), np.float32),
    (Metric("manhattan"), np.float32),
    (Metric("chebyshev"), np.float64),
    (Metric("periodic", tuple(PERIODS)), np.float32),
    (Metric("haversine", sphere_radius=3.0), np.float64),
]


@pytest.fixture
def backend(device):
    return OnHost(device)


@pytest.fixture(params=METRICS, ids=[metric.name for metric, _ in METRICS])
def case(request):
    metric, dtype = request.param
    X = np.random.default_rng(0).integers([-6, -5, -4], [6, 5, 4], (333, 3)).astype(dtype)
    # Eighths stay exact, and reach just past the far side of the unit sphere.
    return metric, X / 8 if metric.name in ("cosine", "haversine") else X


def defined(metric, X, Y):
    differences = np.abs(X[:, None] - Y)
    if metric.name == "periodic":
        differences = np.minimum(differences, PERIODS.astype(X.dtype) - differences)
    squares = (differences**2).sum(axis=2)
    return {
        "euclidean": np.sqrt(squares),
        "periodic": np.sqrt(squares),
        "sqeuclidean": squares,
        "cosine": np.minimum(squares / 2, 2),
        "haversine": 6 * np.arcsin(np.minimum(np.sqrt(squares) / 2, 1)),
        "manhattan": differences.sum(axis=2),
        "chebyshev": differences.max(axis=2),
    }[metric.name]


def indexed(backend, metric, X):
    """A tree, and the distances between its positions."""
    index = backend.build_index(X, "kdtree", metric)
    X = X[backend.backend.to_host(index.order)]
    return index, defined(metric, X, X)


@pytest.mark.parametrize("n_rows", [1, 21, 333])
def test_distances(backend, case, n_rows):
    metric, X = case
    rows = X[:n_rows]

    assert_allclose(backend.distances(rows, X, metric), defined(metric, rows, X), rtol=1e-15, strict=True)
    assert_allclose(backend.distances(X, rows, metric), defined(metric, X, rows), rtol=1e-15)
    assert_allclose(backend.distances(rows, None, metric), defined(metric, rows, rows), rtol=1e-15)


def test_sampled_pairs_are_measured_as_kernels_measure_them(case):
    metric, X = case

    assert_allclose(metric.distance(metric.reduce(np, X - X[0])), defined(metric, X[:1], X)[0], rtol=1e-15)


def test_neighbors(backend, case):
    metric, X = case
    distances = defined(metric, X, X)
    np.fill_diagonal(distances, np.inf)

    found = backend.neighbors(backend.build_index(X, "kdtree", metric), 9, input_order=True)

    assert_allclose(found[0], np.sort(distances)[:, :9], rtol=1e-15, strict=True)
    assert_array_equal(found[1], distances.argsort(kind="stable")[:, :9])


def test_no_row_is_infinitely_far(backend, case):
    metric, X = case
    keys, first = np.arange(len(X), dtype=np.int32), np.zeros(1, np.int32)

    found = backend.nearest_outside(backend.build_index(X, "kdtree", metric), keys, first, first, first + 999)

    assert_array_equal(found, [[np.inf], [-1]])


@pytest.mark.parametrize("share", [0.05, 0.7])
def test_weight_within(backend, case, share):
    index, distances = indexed(backend, *case)
    radius, weights = float(np.quantile(distances, share, method="lower")), np.arange(333) % 5 + 0.5

    assert_array_equal(backend.weight_within(index, weights, radius), (distances < radius) @ weights)


def test_gaussian_sum(backend, case):
    index, distances = indexed(backend, *case)
    radius, weights = float(np.quantile(distances, 0.02)), np.arange(333) % 5 + 0.5
    np.fill_diagonal(distances, np.inf)
    expected = np.exp(-((distances.astype(float) / radius) ** 2)) @ weights

    assert_allclose(
        backend.gaussian_sum(index, weights, radius), expected, rtol=100 * np.finfo(distances.dtype).eps
    )


@pytest.mark.parametrize("sizes", [[300, 33], [16, 1, 1, 14, 200, 100, 1], [1] * 331 + [2]], ids=len)
def test_cluster_distances(backend, case, sizes):
    metric, X = case
    members = np.repeat(np.arange(len(sizes)), sizes)[:, None] == np.arange(len(sizes))
    means = defined(metric, X, X) @ (members / sizes)

    own, other = backend.cluster_distances(X, np.array(sizes, np.int32), metric)

    assert_allclose(own, means[members], rtol=20 * np.finfo(X.dtype).eps)
    assert_allclose(other, np.where(members, np.inf, means).min(axis=1), rtol=20 * np.finfo(X.dtype).eps)


@pytest.mark.parametrize(("name", "radius"), [("cosine", 2), ("haversine", np.pi)])
def test_the_largest_distance_as_a_radius_takes_in_what_rounds_past_it(name, radius):
    assert reduced_limit(Metric(name), radius, np.float64, inclusive=True) == np.finfo(float).max
    assert reduced_limit(Metric(name), radius, np.float64, inclusive=False) == np.nextafter(4, 0)
