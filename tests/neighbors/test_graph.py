import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from peakwise import DBSCAN, knn_graph
from tests import oracles


@pytest.mark.parametrize("n_columns", [1, 3, 40])
@pytest.mark.parametrize("kind", oracles.KINDS)
def test_equals_the_definition(device, kind, n_columns):
    X = oracles.make_points(kind, 150, n_columns, np.float32)

    assert_array_equal(knn_graph(X, 10, device=device), oracles.nearest_rows(X, 10))


@pytest.mark.parametrize(
    "arrange", [np.asarray, np.sort, lambda X: X**5, np.round], ids=["plain", "wedge", "tails", "copies"]
)
def test_a_deep_tree_agrees_with_scipy(arrange):
    X = arrange(oracles.make_points("random", 70_001, 3) * 3)

    distances, indices = knn_graph(X, 6)

    assert_allclose(distances, KDTree(X).query(X, 7)[0][:, 1:], rtol=1e-14)
    assert_allclose(np.linalg.norm(X[indices] - X[:, None], axis=2), distances, rtol=1e-14)
    assert (indices != np.arange(len(X))[:, None]).all()


def test_many_copies_of_one_row_list_the_earliest():
    distances, indices = knn_graph(np.ones((300_000, 2), np.float32), 3)

    assert_array_equal(indices[:4], [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
    assert (indices[4:] == [0, 1, 2]).all()
    assert not distances.any()


@pytest.mark.parametrize("k", [5, 24, 32, 33, 64, 100, 599])
@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_lists_of_any_length_in_a_tree(kind, k):
    for n_columns, dtype in [(2, np.float32), (5, np.float32), (2, np.float64)]:
        X = oracles.make_points(kind, 600, n_columns, dtype)

        assert_array_equal(knn_graph(X, k, device="cpu"), oracles.nearest_rows(X, k))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_float64_beyond_the_range_of_float32(scale):
    X = oracles.make_points("random", 600, 2) * scale

    assert_array_equal(knn_graph(X, 8, device="cpu"), oracles.nearest_rows(X, 8))


@pytest.mark.parametrize("n_columns", [2, 12])
def test_rows_that_are_mostly_copies(monkeypatch, device, n_columns):
    monkeypatch.setattr("peakwise.neighbors.copies._SAMPLE", 20)
    random = np.random.default_rng(0)
    X = oracles.make_points("random", 40, n_columns, np.float32)[random.geometric(0.15, 200) % 40]

    assert_array_equal(knn_graph(X, 6, device=device), oracles.nearest_rows(X, 6))


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_float32_too_small_or_large_to_square_is_widened(scale):
    X = oracles.make_points("random", 50, 2, np.float32)
    distances, indices = oracles.nearest_rows(X.astype(float), 3)

    assert_array_equal(knn_graph(X * np.float32(scale), 3), (distances * scale, indices))


def test_unsigned_integers_do_not_wrap():
    assert_array_equal(knn_graph(np.array([[0], [255], [250]], np.uint8), 1).distances, [[250], [5], [5]])


@pytest.mark.parametrize(
    ("k", "message"), [(5, "only 4 others"), (0, "at least 1"), (2.0, "whole"), (None, "whole")]
)
def test_bad_neighbor_counts(k, message):
    with pytest.raises(ValueError, match=message):
        knn_graph(np.eye(5), k)


def test_a_graph_that_cannot_fit_is_refused_up_front():
    with pytest.raises(MemoryError, match=r"12,000\.0 GB .* fewer than 999,999 neighbours"):
        knn_graph(np.zeros((1_000_000, 1)), 999_999)


@pytest.mark.parametrize("dtype", [np.float16, np.int8, np.uint8, bool])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_narrow_types_are_measured_in_float32(container, dtype):
    X = np.random.default_rng(0).integers(0, 2 if dtype is bool else 120, (80, 30))

    graph = knn_graph(container(X.astype(dtype)), 4)

    assert graph.distances.dtype == np.float32
    assert_array_equal(graph, oracles.nearest_rows(X.astype(np.float32), 4))


def test_what_lies_under_a_mask_is_not_used():
    X = np.ma.masked_equal([[0.0], [1], [-999], [3]], -999)

    with pytest.raises(ValueError, match="X has masked values"):
        knn_graph(X, 1)
    with pytest.raises(ValueError, match="sample_weight has masked values"):
        DBSCAN().fit(X.data, sample_weight=np.ma.masked_equal([1, 1, 9, 1], 9))
    assert_array_equal(knn_graph(X[:2], 1).indices, [[1], [0]])
