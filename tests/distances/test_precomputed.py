import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from peakwise import knn_graph, pairwise_distances
from peakwise_kernels import Graph
from tests import oracles


def contents(graph):
    """Every stored entry, in its stored order."""
    entries = graph.tocoo()
    return [part.tolist() for part in (entries.row, entries.col, entries.data)]


def matrix_of(X, Y=None):
    return np.sqrt(oracles.squared_distances(X, Y))


@pytest.mark.parametrize("kind", oracles.KINDS)
def test_a_dense_matrix_gives_the_graph_of_its_points(device, kind):
    X = oracles.make_points(kind, 300, 2, np.float32)

    found = knn_graph(matrix_of(X), 6, metric="precomputed", device=device)

    assert_array_equal(found, oracles.nearest_rows(X, 6))
    assert found.distances.dtype == np.float32


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_a_sparse_graph_with_no_diagonal_is_read_and_left_as_it_was(device, form):
    X = oracles.make_points("random", 200, 2)
    graph = form(kneighbors_graph(X, 8, mode="distance"))
    before = contents(graph)

    found = knn_graph(graph, 5, metric="precomputed", device=device)

    assert_array_equal(found.indices, oracles.nearest_rows(X, 5)[1])
    assert contents(graph) == before


def test_one_triangle_is_enough_and_stored_zeros_are_distances():
    graph = sparse.coo_array(([0.0, 2.0, 3.0], ([0, 0, 1], [1, 2, 2])), shape=(3, 3))

    assert_array_equal(knn_graph(graph, 1, metric="precomputed"), [[[0], [0], [2]], [[1], [0], [0]]])


def test_lists_that_are_too_short():
    graph = radius_neighbors_graph([[0], [1], [2], [3]], 1.5, mode="distance")

    with pytest.raises(ValueError, match=r"needs 2 neighbours, .* only 1"):
        knn_graph(graph, 2, metric="precomputed")


def test_pairwise_distances_returns_a_copy():
    matrix = matrix_of(np.eye(3))

    found = pairwise_distances(matrix, metric="precomputed")

    assert_array_equal(found, matrix)
    assert not np.shares_memory(found, matrix)
    with pytest.raises(ValueError, match="lacks some distances"):
        pairwise_distances(sparse.csr_array(matrix), metric="precomputed")


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 2)), "square"),
        ([[0, -1], [-1, 0]], "Negative"),
        ([[1, 0.5], [0.5, 1]], "similarities"),
        ([[0, 1], [2, 0]], r"X\[0, 1\] is 1 and X\[1, 0\] is 2"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
        (sparse.csr_array([[0, -1.0], [0, 0]]), "Negative"),
        ((np.ones((2, 1)), np.array([[1], [-2]])), "lists rows -2 to 1"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(ValueError, match=message):
        knn_graph(Graph(*matrix) if isinstance(matrix, tuple) else matrix, 1, metric="precomputed")
