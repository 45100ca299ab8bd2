"""What every backend owes for the passes that find basins and their borders."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import Graph, select_backend
from peakwise_kernels.borders import Terrain
from tests import oracles

K = 9


@pytest.fixture(params=[("random", np.float32), ("tied", np.float64)], ids=str)
def lists(request):
    """Distances, indices, reaches and heights (with ties) of distinct rows."""
    X = np.unique(oracles.make_points(request.param[0], 700, 2, request.param[1]), axis=0)
    distances, indices = oracles.nearest_rows(X, K)
    random = np.random.default_rng(0)
    reach, heights = random.integers(1, K + 1, len(X), np.int32), random.normal(0, 2, len(X)).round()
    return distances, indices.astype(np.int32), reach, heights


def test_log_spreads(device, lists):
    backend, distances = select_backend(device), lists[0].copy()
    distances[0, :3] = 0
    ratios = np.maximum(distances[:, :-1].astype(float) / distances[:, -1:], 1e-16)

    spreads = backend.log_spreads(Graph(backend.asarray(distances), backend.asarray(lists[1])))

    assert_allclose(backend.to_host(spreads), -np.log(ratios).mean(axis=1), rtol=1e-12)


def test_list_means(device, lists):
    backend, (_, indices, reach, heights) = select_backend(device), lists
    on_device = list(map(backend.asarray, lists))
    expected = [heights[[row, *indices[row, : reach[row]]]].mean() for row in range(len(reach))]

    assert_array_equal(backend.to_host(backend.list_means(Graph(*on_device[:2]), *on_device[2:])), expected)


def test_uphill_links(device, lists):
    backend, (distances, indices, reach, heights) = select_backend(device), lists
    on_device, order = list(map(backend.asarray, lists)), np.random.default_rng(1).permutation(len(reach))
    rises = heights[indices] - heights[:, None]
    allowed = ((rises > 0) | (rises == 0) & (order[indices] < order[:, None])) & (
        np.arange(K) < reach[:, None]
    )
    steepest = np.where(allowed, rises / distances.astype(float) ** 2, -1).argmax(axis=1)
    rows = np.arange(len(reach))

    links = backend.uphill_links(
        Graph(*on_device[:2]), *on_device[2:], backend.asarray(order.astype(np.int32))
    )

    assert_array_equal(backend.to_host(links), np.where(allowed.any(axis=1), indices[rows, steepest], rows))


@pytest.mark.parametrize(("n_basins", "steepness"), [(1, 1), (5, 1), (5, 300), (400, 1)])
def test_borders(device, lists, n_basins, steepness):
    backend, (distances, indices, reach, heights) = select_backend(device), lists
    heights, radii = heights * steepness, distances[:, -1].astype(float)
    basins, edges = np.random.default_rng(2).integers(n_basins, size=len(reach), dtype=np.int32), {}
    for row, slot in zip(
        *np.nonzero((np.arange(K) < reach[:, None]) & (basins[indices] != basins[:, None])), strict=True
    ):
        ends = [row, indices[row, slot]]
        gap = max(0, np.log(2 * (distances[row, slot] / radii[ends].min()) ** 1.7))
        level = 0.75 * heights[ends].min() + 0.25 * heights[ends].max() - 0.75 * gap
        width = 3 * (1 - (slot + 0.5) / reach[row]) ** 2 / reach[row] ** 2
        edges.setdefault(tuple(sorted(basins[ends])), []).append((width, np.log(width) + 3 * level, level))
    expected = []
    for pair in sorted(edges):
        widths, log_weights, levels = np.transpose(edges[pair])
        total = np.logaddexp.reduce(log_weights)
        expected.append((widths.sum(), total, np.exp(log_weights - total) @ levels))
    graph = Graph(backend.asarray(distances), backend.asarray(indices))

    borders = backend.borders(
        graph, Terrain(*map(backend.asarray, (heights, radii, reach)), 1.7), backend.asarray(basins)
    )

    assert_array_equal(borders.pairs, np.reshape(sorted(edges), (-1, 2)))
    assert_allclose(np.transpose(borders[1:]), np.reshape(expected, (-1, 3)), rtol=1e-11, atol=1e-11)


@pytest.fixture(params=[1, K, 24])
def links(request):
    """A graph, and reaches from none of a list to all of it."""
    distances, indices = oracles.nearest_rows(oracles.make_points("random", 300, 4), request.param)
    reach = np.random.default_rng(0).integers(2 * request.param, size=300, dtype=np.int32, endpoint=True)
    return Graph(distances, indices.astype(np.int32)), np.minimum(reach, request.param)


@pytest.mark.parametrize("n_labels", [2, 12, 300])
def test_majority_labels(device, links, n_labels):
    backend, (graph, reach) = select_backend(device), links
    labels, expected = np.random.default_rng(1).integers(n_labels, size=len(reach), dtype=np.int32), []
    for own, listed, count in zip(labels, labels[graph.indices], reach, strict=True):
        expected.append(max([own, *listed[:count]], key=Counter(listed[:count]).__getitem__))

    winners = backend.majority_labels(
        Graph(*map(backend.asarray, graph)), *map(backend.asarray, (reach, labels))
    )

    assert_array_equal(backend.to_host(winners), expected)


def test_shared_neighbors_and_their_borders(device, links):
    backend, (graph, reach) = select_backend(device), links
    on_device, k = Graph(*map(backend.asarray, graph)), graph.indices.shape[1]
    has = np.eye(len(reach), dtype=int)
    np.put_along_axis(has, graph.indices, 1, axis=1)
    is_edge = np.arange(k) < reach[:, None]
    counts = np.take_along_axis(has @ has.T, graph.indices, axis=1) * is_edge
    basins = np.random.default_rng(2).integers(2, size=len(reach), dtype=np.int32)
    widths = (is_edge & (basins[graph.indices] != basins[:, None])) / np.maximum(reach, 1)[:, None]
    terrain = Terrain(*map(backend.asarray, (np.zeros(len(reach)), np.ones(len(reach)), reach)), 4.0)

    shared, means = backend.shared_neighbors(on_device, terrain.reach)
    borders = backend.borders(on_device, terrain, backend.asarray(basins), shared)

    assert_array_equal(backend.to_host(shared), counts)
    assert_array_equal(
        backend.to_host(means), np.where(reach, counts.sum(axis=1) / np.maximum(reach, 1), k + 1)
    )
    assert_array_equal(borders.pairs, [[0, 1]])
    assert_allclose(
        np.ravel(borders[1:]), [widths.sum(), np.log(widths.sum()), np.average(counts, weights=widths)]
    )
