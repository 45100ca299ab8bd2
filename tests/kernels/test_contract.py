"""What every backend owes, operation by operation, against the dense definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import Graph
from tests import oracles
from tests.kernels.on_host import OnHost


@pytest.fixture
def backend(device):
    return OnHost(device)


@pytest.fixture(params=["kdtree", "tiles"])
def route(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture(
    params=[
        ("random", 300, 2),
        ("tied", 257, 3),
        ("duplicates", 200, 1),
        ("far", 130, 2),
        ("random", 70, 37),
        ("tied", 9, 2),
    ],
    ids=str,
)
def indexed(request, backend, route, dtype):
    """An index, its input rows, and the input row at each position."""
    X = oracles.make_points(*request.param, dtype)
    index = backend.build_index(X, route)
    return index, X, backend.backend.to_host(index.order)


def typical_distance(X):
    """A distance that occurs, so that `<` and `<=` differ."""
    distances = oracles.distances_to_others(X)
    return float(np.quantile(distances[distances > 0], 0.1, method="lower"))


@pytest.mark.parametrize("k", [1, 8, 45])
def test_neighbors(backend, indexed, k):
    index, X, order = indexed
    k = min(k, len(X) - 1)
    distances, indices = oracles.nearest_rows(X, k)

    by_row, by_position = backend.neighbors(index, k, input_order=True), backend.neighbors(index, k)

    assert_array_equal(by_row[0], distances, strict=True)
    assert_array_equal(by_row[1], indices)
    assert_array_equal(by_position[0], distances[order])
    assert_array_equal(order[by_position[1]], indices[order])


def test_query(backend, indexed):
    index, X, order = indexed
    queries = np.vstack([X[::3], X[:20] + 0.5, X[:2] * 50])
    distances, indices = oracles.nearest_rows(X, 3, queries)

    found = backend.query(index, queries, 3)

    assert_array_equal(found[0], distances)
    assert_array_equal(order[found[1]], indices)


@pytest.mark.parametrize("step", [1, 4])
def test_nearest_outside(backend, indexed, step):
    index, X, order = indexed
    random, positions = np.random.default_rng(1), np.arange(0, len(X), step, dtype=np.int32)
    keys = random.permutation(len(X)).astype(np.int32)
    skip_from, skip_to = np.sort(random.integers(0, len(X), (2, len(positions)), dtype=np.int32), axis=0)
    skip_from[0], skip_to[0] = 0, len(X)
    by_key, all_keys = np.argsort(keys), np.arange(len(X))
    squared = oracles.squared_distances(X[order[positions]], X[order[by_key]])
    squared[(all_keys >= skip_from[:, None]) & (all_keys <= skip_to[:, None])] = np.inf

    distance, found = backend.nearest_outside(index, keys, positions, skip_from, skip_to)

    assert_array_equal(distance, np.sqrt(squared.min(axis=1)))
    assert_array_equal(found, np.where(np.isinf(distance), -1, by_key[squared.argmin(axis=1)]))


@pytest.mark.parametrize("stretch", [1e-30, 1, 4, 1e30])
def test_weight_within(backend, indexed, stretch):
    index, X, order = indexed
    radius, weights = typical_distance(X) * stretch, np.arange(len(X)) % 5 + 0.5
    expected = (np.sqrt(oracles.squared_distances(X[order])).astype(float) < radius) @ weights

    assert_array_equal(backend.weight_within(index, weights, radius), expected)


@pytest.mark.parametrize("stretch", [0.1, 1, 1e30])
def test_gaussian_sum(backend, indexed, stretch):
    index, X, order = indexed
    radius, weights = typical_distance(X) * stretch, np.arange(len(X)) % 5 + 0.5
    expected = np.exp(-((oracles.distances_to_others(X[order].astype(float)) / radius) ** 2)) @ weights
    limits = np.finfo(X.dtype)

    # A relative error of one ulp in x is x ulps in exp(-x).
    tolerance = {"rtol": -8 * np.log(limits.tiny) * limits.eps, "atol": 1e4 * limits.tiny}
    assert_allclose(backend.gaussian_sum(index, weights, radius), expected, **tolerance)


def test_highest_foreign_value(backend, indexed):
    index, X, order = indexed
    radius, values = typical_distance(X), np.random.default_rng(2).normal(size=len(X))
    labels = (np.arange(len(X)) * 4 // len(X)).astype(np.int32)
    counts = (oracles.distances_to_others(X[order]) <= radius) & (labels[:, None] != labels)

    found = backend.highest_foreign_value(index, labels, values, radius)

    assert_array_equal(found, np.where(counts, values, -np.inf).max(axis=1))


def test_distances(backend, dtype):
    X, Y = oracles.make_points("random", 37, 5, dtype), oracles.make_points("far", 530, 5, dtype)

    assert_array_equal(backend.distances(X, Y), np.sqrt(oracles.squared_distances(X, Y)), strict=True)


def test_any_small_grid_has_the_defined_neighbors(backend, route):
    @settings(max_examples=60, deadline=None, derandomize=True, database=None)
    @given(
        arrays(np.float32, st.tuples(st.integers(2, 70), st.integers(1, 4)), elements=st.integers(-3, 3)),
        st.data(),
    )
    def check(X, data):
        k = data.draw(st.integers(1, len(X) - 1))
        found = backend.neighbors(backend.build_index(X, route), k, input_order=True)
        assert_array_equal(found[1], oracles.nearest_rows(X, k)[1])

    check()


def test_first_occurrences(backend, dtype):
    X = oracles.make_points("tied", 3000, 3, dtype) - 2
    X[::2] *= -1  # makes -0.0, which equals 0.0
    seen = {}
    expected = [seen.setdefault(tuple(row), number) for number, row in enumerate(X.tolist())]

    assert_array_equal(backend.first_occurrences(X), expected)


def test_rank_separates_the_last_bit_and_breaks_ties_as_told(backend):
    random = np.random.default_rng(3)
    values = random.choice([-2.0, -0.0, 0.0, 1.0, 1e300], 999) * (1 + random.integers(0, 4, 999) * 2.0**-52)
    tie_order = random.permutation(999).astype(np.int32)

    assert_array_equal(backend.rank(values, tie_order), np.argsort(np.lexsort((tie_order, -values))))


def test_rank_by_label_puts_the_lowest_label_first(backend):
    random = np.random.default_rng(3)
    labels, tie_order = random.choice(np.int32([0, 1, 3]), 999), random.permutation(999).astype(np.int32)

    ranks = backend.rank_by_label(labels, np.bincount(labels), tie_order)

    assert_array_equal(ranks, np.argsort(np.lexsort((tie_order, labels))))


def test_positions(backend):
    assert_array_equal(backend.positions(np.array([4, 0, 2], np.int32), 6)[[0, 2, 4]], [1, 2, 0])


def test_reductions_per_label(backend):
    labels, values = np.array([2, 0, 2, 2], np.int32), np.array([1.0, -4.0, 0.5, 3.0])

    assert_array_equal(backend.sum_per_label(labels, values, 4), [-4, 0, 4.5, 0])
    assert_array_equal(backend.sum_per_label(labels, None, 4), np.array([1.0, 0, 3, 0]), strict=True)
    assert_array_equal(backend.max_per_label(labels, values, 4), [-4, -np.inf, 3, -np.inf])


@pytest.mark.parametrize("heaviest", [1, 9])
def test_neighbor_distances_count_weights_as_copies(backend, dtype, heaviest):
    X, copies = oracles.make_points("random", 60, 2, dtype), np.arange(60) % heaviest + 1
    distances, indices = oracles.nearest_rows(X, 6)
    expected = oracles.nearest_rows(np.repeat(X, copies, axis=0), 6)[0][np.cumsum(copies) - 1].astype(float)
    weights = None if heaviest == 1 else copies.astype(float)

    mean, last, found = backend.neighbor_distances(Graph(distances, indices.astype(np.int32)), weights, 6)

    assert_allclose(mean, expected.mean(axis=1), rtol=1e-14)
    assert_array_equal(last, expected[:, -1])
    assert_array_equal(found, 6)


def test_listed_parents_answer_just_what_the_list_proves(backend, dtype):
    X, rank = oracles.make_points("tied", 300, 2, dtype), np.random.default_rng(4).permutation(300)
    distances, indices = oracles.nearest_rows(X, 5)
    delta, parent = oracles.parents(X, -rank)
    proven = (delta < distances[:, -1]) & (rank > 0)

    found = backend.listed_parents(Graph(distances, indices.astype(np.int32)), rank.astype(np.int32))

    assert_array_equal(found[1], np.where(proven, parent, -1))
    assert_array_equal(found[0][proven], delta[proven])


def test_propagate_down_a_long_chain(backend):
    parent, labels = np.arange(1, 3001, dtype=np.int32), np.full(3000, -1, np.int32)
    parent[-1], labels[-1], labels[999] = -1, 0, 1

    assert_array_equal(backend.propagate(parent, labels), np.repeat([1, 0], [1000, 2000]))
    assert (labels == -1).sum() == 2998
