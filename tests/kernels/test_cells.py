"""Within the cells that a query names, the search is exact on every device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import EUCLIDEAN, Cells, Cone
from tests import oracles
from tests.kernels.on_host import OnHost

STARTS = np.array([0, 1, 33, 97, 110, 290], np.int32)  # the last ten rows are in no cell


def search(device, X, queries, k, skip=(40, 90)):
    """What the backend finds, and the squared distance to each key that it may find."""
    backend, random = OnHost(device), np.random.default_rng(1)
    order, keys = (random.permutation(len(X)).astype(np.int32) for _ in range(2))
    index = backend.index_cells(X, Cells(order, STARTS, X[order[STARTS[:-1]]]), EUCLIDEAN)
    probes = np.array([random.permutation([-1, -1, 0, 1, 2, 3, 4])[:3] for _ in queries], np.int32)
    found = backend.nearest_in_cells(index, queries, probes, keys, *np.tile(skip, (len(queries), 1)).T, k)
    cells = np.searchsorted(STARTS[1:], np.arange(len(X)), side="right")
    is_allowed = (cells[:, None, None] == probes).any(axis=2).T & ((keys < skip[0]) | (keys > skip[1]))
    squared = oracles.squared_distances(queries.astype(float), X[order].astype(float))
    return found, np.where(is_allowed, squared, np.inf)[:, keys.argsort()]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_columns", "k"), [(2, 1), (37, 7), (64, 35)])
@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_distances_are_the_least(device, kind, n_columns, k, dtype):
    X = oracles.make_points(kind, 300, n_columns, dtype)

    (distances, keys), squared = search(device, X, X[::4], k)

    tolerance = 40 * np.finfo(dtype).eps
    assert_allclose(distances, np.sqrt(np.sort(squared)[:, :k]), rtol=tolerance)
    assert_array_equal(keys < 0, distances == np.inf)
    assert_allclose(
        np.sqrt(np.take_along_axis(squared, keys, 1))[keys >= 0], distances[keys >= 0], rtol=tolerance
    )


@pytest.mark.parametrize("k", [1, 16, 40])
def test_ties_go_to_the_lowest_key(device, k):
    X = oracles.make_points("tied", 300, 9, np.float32)

    (distances, keys), squared = search(device, X, X[:70], k)

    assert_array_equal(keys, np.where(distances < np.inf, squared.argsort(kind="stable")[:, :k], -1))


@pytest.mark.parametrize("cosine", [0, 0.4, 0.8, 1.1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_row_in_the_cone_is_missed(device, cosine, dtype):
    backend, X = OnHost(device), oracles.make_points("random", 1500, 12, dtype)
    centers, queries, keys = X[:35] * dtype(0.5), X[-41:] * dtype(1.1), np.arange(1500, dtype=np.int32)
    to_centers = np.sqrt(oracles.squared_distances(X, centers))
    order = np.lexsort((to_centers.min(axis=1), to_centers.argmin(axis=1))).astype(np.int32)
    cells, radii = to_centers.argmin(axis=1)[order], to_centers.min(axis=1)[order]
    starts = np.searchsorted(cells, np.arange(36)).astype(np.int32)
    index = backend.index_cells(X, Cells(order, starts, centers), EUCLIDEAN)
    hub = backend.index_cells(centers, Cells(keys[:35], keys[:36:35], centers[:1]), EUCLIDEAN)
    gaps, skipped = np.sqrt(oracles.squared_distances(queries, centers)), np.tile([100, 300], (41, 1)).T
    probes = gaps.argsort()[:, :1].astype(np.int32)

    cone = Cone(cosine, hub, radii, starts[:-1], starts[1:] - 1)
    distances, found = backend.nearest_in_cells(index, queries, probes, keys, *skipped, 6, cone)

    true = np.sqrt(oracles.squared_distances(queries, X[order]))
    assert_allclose(distances, np.take_along_axis(true, found, 1), rtol=1e-5)
    is_missed = (true < distances[:, -1:] * 0.9999) & ((keys < 100) | (keys > 300))
    np.put_along_axis(is_missed, found, False, 1)
    at_the_angle = gaps[:, cells] ** 2 + radii**2 - 2 * cosine * gaps[:, cells] * radii
    assert not (is_missed & ((at_the_angle < distances[:, -1:] ** 2 * 0.9999) | (cells == probes))).any()
    assert is_missed.any() if cosine < 0.5 else is_missed.mean() < 0.001
    assert (np.diff(np.sort(found)) > 0).all()


@pytest.mark.parametrize(("scale", "query_scale"), [(1e-8, 1e-8), (1e14, 1e14), (1, 1e12), (1e12, 1e-20)])
def test_the_filter_holds_at_any_magnitude(scale, query_scale):
    X = oracles.make_points("random", 300, 20, np.float32)

    (distances, _), squared = search("cpu", X * np.float32(scale), X[:50] * np.float32(query_scale), 5)

    assert_allclose(distances, np.sqrt(np.sort(squared)[:, :5]), rtol=1e-5)


def test_the_filter_holds_where_rounding_errors_line_up():
    """One column sets the step, and all the others round the same way."""
    X = np.random.default_rng(0).choice([0.49, 0.51, -0.49, -0.51], (300, 1)) * np.linspace(0.9, 1, 200)
    X[:, 0] = np.arange(300) % 2 * 127
    X += np.random.default_rng(1).normal(size=X.shape) * 1e-3

    (distances, _), squared = search("cpu", X, X, 5)

    assert_allclose(distances, np.sqrt(np.sort(squared)[:, :5]), rtol=1e-12)
