"""Neighbour lists in parts, and the regions that decide who is asked."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from peakwise import knn_graph
from peakwise.distributed.machine import Machine
from peakwise.distributed.regions import draw_regions
from peakwise_kernels import Metric
from tests.distributed.cases import blobs, chunked, in_parts, with_copies


@pytest.mark.parametrize(("n_columns", "n_parts", "k"), [(1, 3, 5), (2, 12, 30), (3, 1, 1), (12, 4, 9)])
def test_lists_follow_the_definition_through_ties_and_copies(n_columns, n_parts, k):
    X = with_copies(np.round(blobs(200, n_columns) * 2))
    squares = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    expected = squares.argsort(axis=1, kind="stable")[:, :k]

    with in_parts(n_parts):
        graph = knn_graph(rows := chunked(X), k)

    assert graph.indices.chunks == graph.distances.chunks == (rows.chunks[0], (k,))
    assert_array_equal(graph.indices.compute(), expected.astype(np.int32), strict=True)
    assert_allclose(graph.distances.compute() ** 2, np.take_along_axis(squares, expected, 1), rtol=1e-6)
    assert graph.recall_ == 1


def test_of_two_rows_at_one_rounded_distance_the_nearer_comes_first_from_any_part():
    X = np.array([[0, 0], [-1.25, 3.5e-4], [1.25, 0]], np.float32)
    alone = knn_graph(X, 2)

    with in_parts(3):
        graph = knn_graph(chunked(X), 2)

    assert alone.distances[0, 0] == alone.distances[0, 1]
    assert graph.indices.compute()[0].tolist() == alone.indices[0].tolist() == [2, 1]


@pytest.mark.parametrize("metric", ["manhattan", "haversine"])
def test_other_metrics(metric):
    X = blobs(300) / 10
    alone = knn_graph(X, 6, metric=metric)

    with in_parts(4):
        graph = knn_graph(chunked(X), 6, metric=metric)

    assert_array_equal(graph.indices.compute(), alone.indices)
    assert_allclose(graph.distances.compute(), alone.distances, rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "n_columns"), [("euclidean", 3), ("euclidean", 20), ("manhattan", 3), ("chebyshev", 20)]
)
@pytest.mark.parametrize("offset", [0, 1e5])
def test_a_row_is_sent_to_every_region_that_has_a_row_within_its_bound(name, n_columns, offset):
    X, metric = (np.round(blobs(600, n_columns, spread=3) * 4) / 4 + offset).astype("f4"), Metric(name)
    reduced = cdist(X, X, {"euclidean": "sqeuclidean", "manhattan": "cityblock"}.get(name, name))
    bounds = np.sort(reduced, axis=1)[:, 8]
    regions = draw_regions(X[:300], 7, metric, Machine("cpu", 1))
    parts = regions.divide(X)

    assert sorted(np.concatenate(list(parts.values()))) == list(range(600))
    assert len(parts) == regions.n_parts > 3
    for own, rows in parts.items():
        sent = regions.near(X[rows], bounds[rows], own)
        for other in set(parts) - {own}:
            needed = np.flatnonzero(reduced[np.ix_(rows, parts[other])].min(axis=1) <= bounds[rows])
            assert set(needed) <= set(sent.get(other, ()))


@pytest.mark.parametrize(
    ("X", "most"), [(blobs(20_000), 0.1), (blobs(3000, 32, n_blobs=40), 0.3)], ids=["boxes", "cells"]
)
def test_few_rows_are_sent(X, most):
    bounds, regions = knn_graph(X, 8).distances[:, -1] ** 2, draw_regions(X, 4, Metric(), Machine("cpu", 1))

    sent = [regions.near(X[rows], bounds[rows], own).values() for own, rows in regions.divide(X).items()]

    assert sum(len(rows) for letters in sent for rows in letters) < most * len(X)
