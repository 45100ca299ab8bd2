"""DBSCAN under every metric, and on supplied distances."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import radius_neighbors_graph

from peakwise import DBSCAN, knn_graph
from tests import oracles
from tests.dbscan.definition import assert_is_dbscan
from tests.metric_cases import CASES


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_metric(device, case):
    X = case.rows(300)
    matrix = case.distances(X)
    # In the widest gap among the short distances, so that rounding decides nothing.
    short = np.sort(matrix, axis=None)[1200:1800]
    eps = short[np.diff(short).argmax() :][:2].mean()

    model = DBSCAN(eps, device=device, **case.options).fit(X)

    assert model.n_clusters_ > 2
    assert_is_dbscan(model, matrix)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"metric": "minkowski"}, "euclidean"),
        ({"metric": "minkowski", "p": 1}, "cityblock"),
        ({"metric": "minkowski", "p": np.inf}, "chebyshev"),
        ({"metric": "minkowski", "p": 3, "metric_params": {"p": 1}}, "cityblock"),
        ({"metric": "infinity"}, "chebyshev"),
        ({"p": 1, "algorithm": "ball_tree", "leaf_size": 5}, "euclidean"),
    ],
    ids=str,
)
def test_scikit_learns_names_for_metrics(options, metric):
    X = oracles.make_points("tied", 200, 2, np.float32 if metric == "cityblock" else np.float64)

    assert_is_dbscan(DBSCAN(2.3, min_samples=9, **options).fit(X), cdist(X, X, metric))


@pytest.mark.parametrize(
    "options",
    [
        {"eps": 0.3, "metric": "jaccard"},
        {"eps": 0.13, "metric": "hamming"},
        {"eps": 1.1, "metric": "minkowski", "p": 3},
        {"eps": 2, "metric": lambda x, y, by: by * np.abs(x - y).sum(), "metric_params": {"by": 2}},
    ],
    ids=["jaccard", "hamming", "minkowski", "function"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_metrics_beyond_the_tiles(options):
    X = np.random.default_rng(0).integers(2, size=(120, 8)).astype(float)
    peer = sklearn.cluster.DBSCAN(**options).fit(X)

    model = DBSCAN(**options).fit(X)

    core = peer.core_sample_indices_
    assert 0 < len(core) < (peer.labels_ >= 0).sum() < len(X)
    assert_array_equal(model.core_sample_indices_, core)
    assert_array_equal(model.labels_[core], peer.labels_[core])
    assert_array_equal(model.labels_ < 0, peer.labels_ < 0)
    assert_array_equal(model.predict(sparse.csr_array(X)), model.labels_)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", ["dense", "radius graph", "upper triangle", "neighbour lists"])
def test_supplied_distances(device, form, weighted):
    X, weights = oracles.make_points("tied", 400, 2), np.arange(400) % 3 if weighted else None
    matrix, graph = cdist(X, X), radius_neighbors_graph(X, 2.5, mode="distance")
    supplied = {
        "dense": matrix,
        "radius graph": graph,
        "upper triangle": sparse.triu(graph),
        "neighbour lists": knn_graph(X, 20),
    }[form]

    model = DBSCAN(1.5, min_samples=6, metric="precomputed", device=device).fit(supplied, None, weights)

    assert model.n_clusters_ > 2
    assert_is_dbscan(model, matrix, weights)
    assert model.components_.shape == (len(model.core_sample_indices_), 400)
    assert_array_equal(model.predict(matrix[:99]), model.labels_[:99])
    lists = radius_neighbors_graph(X, 2.5, mode="distance", include_self=True)
    assert_array_equal(model.predict(lists[:99]), model.labels_[:99])


def test_a_sparse_graph_is_left_as_it_was_and_may_have_empty_rows(device):
    graph = sparse.csr_array(([1.0, 1, 0, 0], ([0, 1, 3, 4], [1, 0, 4, 3])), (6, 6))
    before = graph.copy()

    model = DBSCAN(1, min_samples=2, metric="precomputed", device=device).fit(graph)

    assert model.labels_.tolist() == [0, 0, -1, 1, 1, -1]
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(graph, part), getattr(before, part))
    assert model.predict(sparse.csr_array((2, 6))).tolist() == [-1, -1]


def test_a_supplied_float32_distance_equal_to_eps_is_within_it():
    matrix, options = np.float32([[0, 0.1], [0.1, 0]]), {"min_samples": 2, "metric": "precomputed"}

    assert DBSCAN(0.1, **options).fit_predict(matrix).tolist() == [0, 0]
    assert sklearn.cluster.DBSCAN(0.1, **options).fit_predict(matrix).tolist() == [0, 0]


def test_clusters_reach_across_the_date_line_and_the_pole(device):
    places = [[0, 179.9999], [0, -179.9999], [89.9999, 0], [89.9999, 180], [0, 0]]
    earth = {"degrees": True, "sphere_radius": 6371.0088}

    model = DBSCAN(0.03, min_samples=2, metric="haversine", metric_params=earth, device=device)

    assert model.fit_predict(places).tolist() == [0, 0, 1, 1, -1]
