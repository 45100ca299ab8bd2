"""The passes over neighbour lists against their definitions, on rows with ties and copies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from peakwise_kernels import Graph, Metric, select_backend
from peakwise_kernels.cpu.lists import operations, walks
from tests import oracles
from tests.peaks import list_oracles as dense


@pytest.fixture(params=["tied", "duplicates"])
def case(request, device, monkeypatch):
    monkeypatch.setattr(operations, "_ENTRIES_PER_BLOCK", 300)
    backend, g = select_backend(device), dense.Dense(oracles.make_points(request.param, 130, 2), 11)
    return backend, g, Graph(backend.asarray(g.r.copy()), backend.asarray(g.knn.astype(np.int32)))


def test_who_lists_whom(case):
    backend, g, graph = case
    slots = np.where(g.knn[:, :, None] == np.arange(g.n), np.arange(g.k)[:, None], g.k).min(axis=(0, 1))

    assert_array_equal(backend.to_host(backend.lists.mutual(graph)), np.take_along_axis(g.lists.T, g.knn, 1))
    assert_array_equal(backend.to_host(backend.lists.first_named(graph)), slots)
    assert_array_equal(backend.to_host(backend.lists.reverse_sums(graph, np.inf)), g.lists.sum(axis=0))
    weighted = backend.to_host(backend.lists.reverse_sums(graph, 2.0))
    assert_allclose(weighted, (g.lists * np.exp(-g.d / 2)).sum(axis=0))


@pytest.mark.parametrize("beyond", [-1.0, 0.0])
def test_values_in_a_list(case, beyond):
    backend, g, graph = case
    values = np.random.default_rng(0).integers(9, size=g.n).astype(float)
    seen, uploaded = np.where(g.r > beyond, values[g.knn], -np.inf), backend.asarray(values)
    is_above = seen > values[:, None]

    assert_array_equal(
        backend.to_host(backend.lists.highest_listed(graph, uploaded, beyond)), seen.max(axis=1)
    )
    slots = backend.to_host(backend.lists.first_above(graph, uploaded, uploaded, beyond))
    assert_array_equal(slots, np.where(is_above.any(axis=1), is_above.argmax(axis=1), -1))


def test_crossings(case):
    backend, g, graph = case
    labels, values = (np.arange(g.n) % 5).astype(np.int32), np.cos(np.arange(g.n))
    expected = [
        (row, label, (labels[listed] == label).sum(), values[listed][labels[listed] == label].max())
        for row, listed in enumerate(g.knn)
        for label in dict.fromkeys(labels[listed])
        if label != labels[row]
    ]

    found = backend.lists.crossings(graph, backend.asarray(labels), backend.asarray(values))

    assert_array_equal(np.column_stack([backend.to_host(part) for part in found]), expected)


def test_shared_similarity(case):
    backend, g, graph = case
    counts, density = dense.shared_density(g)

    found = backend.lists.shared_similarity(graph, g.floor)

    assert_array_equal(backend.to_host(found[0]), np.take_along_axis(counts, g.knn, axis=1))
    assert_allclose(backend.to_host(found[1]), density)


@pytest.mark.parametrize(
    ("route", "n_columns", "metric"),
    [("kdtree", 2, "euclidean"), ("tiles", 9, "euclidean"), ("kdtree", 2, "sqeuclidean")],
)
def test_the_cheapest_denser_row_with_ties_to_the_densest(device, route, n_columns, metric):
    backend, random = select_backend(device), np.random.default_rng(0)
    X = oracles.make_points("tied", 330, n_columns)
    index = backend.build_index(backend.asarray(X), route, Metric(metric))
    X, rank = X[backend.to_host(index.order)], random.permutation(len(X)).astype(np.int32)
    weights = 2.0 ** random.integers(-6, 1, len(X))
    delta, parent = dense.link(cdist(X, X, metric) * (weights[:, None] + weights), -rank)

    found = backend.lists.cheapest_denser(index, backend.asarray(rank), backend.asarray(weights))

    assert_array_equal(backend.to_host(found[0]), np.where(rank == 0, np.inf, delta))
    assert_array_equal(backend.to_host(found[1]), parent)


@pytest.mark.parametrize("seed", range(6))
def test_a_vote_widens_its_lists_and_breaks_ties_as_defined(seed):
    g = dense.Dense(oracles.make_points("tails", 90, 2, seed=seed), 1)
    labels = np.where(np.arange(90) < 9, np.arange(90) % 4, -1).astype(np.int32)
    expected, voters = dense.vote(g.all_knn, labels, 2), np.flatnonzero(labels < 0)

    walks.vote(voters, g.all_knn[voters].astype(np.int32), labels, 2)

    assert_array_equal(labels, expected)
