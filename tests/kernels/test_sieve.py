"""Scans wide and long enough for the low-precision filter, on rows that strain it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels import EUCLIDEAN, Metric, select_backend
from peakwise_kernels.cpu import islands, meetings, searches, shortlists
from tests import oracles


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_the_filter_loses_no_row(monkeypatch, kind, dtype):
    monkeypatch.setattr(meetings, "_WORDS_PER_RUN", 1000)  # several steps, of several runs each
    monkeypatch.setattr(meetings, "_LEAVES_PER_STEP", 120)
    backend, X = select_backend("cpu"), oracles.make_points(kind, 601, 21, dtype)
    index, queries = backend.build_index(X, "tiles"), X[::-1] * dtype(1.01)
    distances = np.sqrt(oracles.squared_distances(X))
    radius = float(np.quantile(distances[distances > 0], 0.02, method="lower"))

    assert_array_equal(backend.neighbors(index, 5), oracles.nearest_rows(X, 5))
    assert_array_equal(backend.query(index, queries, 2), oracles.nearest_rows(X, 2, queries))
    assert_array_equal(backend.query(index, queries, 9), oracles.nearest_rows(X, 9, queries))
    assert_array_equal(backend.weight_within(index, np.ones(601), radius), (distances < radius).sum(axis=1))


@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize("metric", [EUCLIDEAN, Metric("sqeuclidean")], ids=lambda metric: metric.name)
def test_a_shortlist_is_right_or_in_doubt(metric, k):
    X = oracles.make_points("random", 700, 9, np.float32)
    X[:200] = X[0] + X[:200] * np.float32(1e-5)  # closer together than the grid's step
    X[-1] *= 1e6

    graph, doubtful = shortlists.shortlisted_nearest(X, None, k, metric, select_backend("cpu").pool, "lists")

    sure = np.setdiff1d(np.arange(700), doubtful)
    assert len(sure) > 200
    assert {*range(200), 699} <= set(doubtful)
    assert_array_equal(graph.indices[sure], oracles.nearest_rows(X, k)[1][sure])


def test_rows_on_far_islands(monkeypatch):
    found = []
    monkeypatch.setattr(islands, "SMALLEST_ISLAND", 100)
    monkeypatch.setattr(searches, "SMALLEST_ISLAND", 100)
    monkeypatch.setattr(
        searches, "find_islands", lambda *given: found.extend(islands.find_islands(*given)) or found
    )
    backend, X = select_backend("cpu"), oracles.make_points("random", 700, 9, np.float32)
    X[::2, 3] += 1e5
    X[::3, 5] -= 1e5
    X[1:4, 0] = 3e5  # too few for a list
    X[101:111, 1] = 30 * np.arange(1, 11)  # their neighbours are across gaps

    lists = backend.neighbors(backend.build_index(X, "tiles"), 6)

    assert len(found) == 5
    assert_array_equal(lists.indices, oracles.nearest_rows(X, 6)[1])
