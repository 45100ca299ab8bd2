"""Within the cells that a query names, the search is exact on every device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import EUCLIDEAN, Cells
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
