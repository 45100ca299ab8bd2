"""Graphs from other libraries, in the forms that those give them: alone, and beside the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks, knn_graph
from tests import oracles
from tests.metric_cases import CASES

BLOBS = np.arange(300) % 3
X = (oracles.make_points("random", 300, 2) + 20 * BLOBS[:, None]).astype(np.float32)


def as_faiss(X, k):
    distances, indices = oracles.nearest_rows(X, k + 1, X)
    return distances**2, indices.astype(np.int64)


def as_pynndescent(X, k):
    distances, indices = oracles.nearest_rows(X, k + 1, X)
    return indices.astype(np.int32), distances


def as_scanpy(X, k):
    distances, indices = oracles.nearest_rows(X, k)
    matrix = sparse.csr_matrix((distances.ravel(), indices.ravel(), np.arange(len(X) + 1) * k), (len(X),) * 2)
    matrix.eliminate_zeros()
    return matrix.sorted_indices()


FORMS = [knn_graph, as_faiss, as_pynndescent, as_scanpy]


def alone(make, **options):
    return DensityPeaks(metric="precomputed", metric_params={"squared": make is as_faiss}, **options)


def assert_same_fit(model, plain):
    for name in ("labels_", "density_", "delta_", "parent_", "center_indices_", "n_neighbors_"):
        assert_array_equal(getattr(model, name), getattr(plain, name), name)


@pytest.mark.parametrize("make", FORMS)
def test_a_graph_alone(device, make):
    model = alone(make, device=device).fit(make(X, 12))

    assert model.n_neighbors_ == 12
    assert_allclose(model.density_, oracles.density(X, "knn", 12), rtol=1e-6)
    assert adjusted_rand_score(BLOBS, model.labels_) == 1


def test_lists_of_new_rows_are_predicted():
    model, (distances, indices) = (
        alone(as_faiss).fit(as_faiss(X, 12)),
        oracles.nearest_rows(X, 2, X[:4] + 0.01),
    )
    distances[3], indices[2] = 99, -1

    assert_array_equal(model.predict((distances**2, indices)), [*model.labels_[:2], -1, -1])


def test_unfilled_slots_are_filled_by_path_or_else_far_away(device):
    huge = np.finfo(np.float32).max
    distances = np.float32([[1, huge], [1, 4], [4, 9], [9, 25], [huge, huge]])
    indices = np.array([[1, -1], [0, 2], [1, 3], [2, 1], [-1, -1]])

    found = knn_graph(
        (distances, indices), 2, metric="precomputed", metric_params={"squared": True}, device=device
    )

    assert_array_equal(found.indices, [[1, 2], [0, 2], [1, 3], [2, 1], [0, 1]])
    assert_array_equal(found.distances, [[1, 3], [1, 2], [2, 3], [3, 5], [10, 10]])


def test_a_few_short_lists_do_not_shorten_the_others():
    distances, indices = as_faiss(X, 12)
    indices[::10, 3:], distances[::10, 3:], distances[:, 0] = -1, np.inf, -1e-7

    model = alone(as_faiss).fit((distances, indices))

    assert model.n_neighbors_ == 12
    assert adjusted_rand_score(BLOBS, model.labels_) == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda distances, indices: (1 - distances, indices), "similarities"),
        (lambda distances, indices: (distances - 0.5, indices), "Negative"),
        (lambda distances, indices: (distances * np.nan, indices), "NaN"),
        (lambda distances, indices: (distances[:, :3], indices), "shape"),
        (lambda distances, indices: (distances, distances), "whole row numbers"),
        (lambda distances, indices: (distances, indices + 1), "lists rows 1 to 300"),
    ],
)
def test_bad_lists(spoil, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(metric="precomputed").fit(spoil(*knn_graph(X, 5)))


@pytest.mark.parametrize("make", [*FORMS, lambda X, k: as_faiss(X, k)[1]])
@pytest.mark.parametrize("kind", ["random", "tied", "duplicates"])
def test_an_exact_graph_beside_the_rows_gives_the_plain_fit(make, kind):
    X, weights = (
        oracles.make_points(kind, 400, 2, np.float32),
        np.arange(400) % 7 if kind != "random" else None,
    )
    plain = DensityPeaks(4).fit(X, sample_weight=weights)

    model = DensityPeaks(4).fit(X, sample_weight=weights, graph=make(X, 30))

    assert_same_fit(model, plain)
    assert_array_equal(model.predict(X + 0.3), plain.predict(X + 0.3))
    assert (model.neighbors_, model.recall_) == ("supplied", 1)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_under_every_metric_and_on_every_device(device, case):
    X, options = case.rows(300), {"device": device, **case.options}
    X[280:] = X[:20]

    model = DensityPeaks(**options).fit(X, graph=knn_graph(X, 20, **options))

    assert_same_fit(model, DensityPeaks(**options).fit(X))


def test_the_search_is_skipped_and_the_graph_left_as_it_was():
    graph, stages = as_faiss(X, 20), set()
    for part in graph:
        part.flags.writeable = False

    labels = DensityPeaks(progress=lambda stage, *_: stages.add(stage)).fit_predict(X, graph=graph)

    assert adjusted_rand_score(BLOBS, labels) == 1
    assert "parents" in stages
    assert "neighbours" not in stages


def test_beside_an_approximate_index_the_recall_is_still_exact():
    X = oracles.make_points("random", 600, 40, np.float32)

    assert DensityPeaks(neighbors="approximate").fit(X, graph=knn_graph(X, 24)).recall_ == 1


def test_unfilled_slots_are_searched_for():
    distances, indices = as_faiss(X, 20)
    indices[::4, 2:] = -1

    assert_same_fit(DensityPeaks().fit(X, graph=(distances, indices)), DensityPeaks().fit(X))


def test_short_lists_set_the_default_and_refuse_more():
    assert_same_fit(DensityPeaks().fit(X, graph=as_scanpy(X, 9)), DensityPeaks(n_neighbors=9).fit(X))
    with pytest.raises(ValueError, match=r"asks for 10, .* only 9"):
        DensityPeaks(n_neighbors=10).fit(X, graph=as_scanpy(X, 9))


def test_the_graph_of_other_rows_draws_a_warning():
    with pytest.warns(UserWarning, match="in this order"):
        assert DensityPeaks().fit(X[::-1], graph=knn_graph(X, 20)).recall_ < 0.5


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (as_faiss(X[:50], 5), "lists for 50 rows, but X has 300"),
        (as_scanpy(X[:50], 5), r"shape \(50, 50\)"),
        (as_faiss(X, 0), "no other row"),
        (np.zeros((300, 300)), "whole row numbers"),
        ("graph.npz", "not str"),
    ],
)
def test_bad_graphs_beside_the_rows(graph, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks().fit(X, graph=graph)
