import inspect
import pickle

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import AgglomerativeClustering
from peakwise.hierarchy import rounds, spanning
from tests.hierarchy.replay import METHODS

SHARED = ["ward", "complete", "average", "single"]
X = np.random.default_rng(0).normal(size=(300, 3))


def assert_like_scikit_learn(rows, device="cpu", **options):
    expected = sklearn.cluster.AgglomerativeClustering(compute_distances=True, **options).fit(rows)

    model = AgglomerativeClustering(device=device, **options).fit(rows)

    for name in ("n_clusters_", "n_leaves_", "n_connected_components_", "n_features_in_"):
        assert getattr(model, name) == getattr(expected, name)
    assert_allclose(model.distances_, expected.distances_, rtol=1e-9)
    if model.linkage == "single":  # there, the order of two children follows from how the edge was found
        assert_array_equal(model.children_, np.sort(expected.children_, axis=1))
        assert adjusted_rand_score(model.labels_, expected.labels_) == 1
    else:
        assert_array_equal(model.children_, expected.children_, strict=True)
        assert_array_equal(model.labels_, expected.labels_, strict=True)


@parametrize_with_checks([AgglomerativeClustering(), AgglomerativeClustering(linkage="average")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_parameters_and_defaults():
    ours, theirs = (
        inspect.signature(kind).parameters
        for kind in (AgglomerativeClustering, sklearn.cluster.AgglomerativeClustering)
    )

    assert {name: ours[name].default for name in theirs} == {name: theirs[name].default for name in theirs}


@pytest.mark.parametrize("linkage", SHARED)
@pytest.mark.parametrize(
    "cut",
    [
        {"n_clusters": 1},
        {"n_clusters": 23},
        {"n_clusters": 300},
        {"n_clusters": None, "distance_threshold": 0.7},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "connectivity", [None, lambda rows: kneighbors_graph(rows, 5)], ids=["free", "graph"]
)
def test_gives_scikit_learns_attributes(linkage, cut, connectivity):
    assert_like_scikit_learn(X, linkage=linkage, connectivity=connectivity, compute_full_tree=True, **cut)


@pytest.mark.parametrize("linkage", SHARED[:3])
@pytest.mark.parametrize(
    "options", [{"n_clusters": 120}, {"n_clusters": 9, "compute_full_tree": False}], ids=str
)
def test_a_tree_that_stops_early(linkage, options):
    assert_like_scikit_learn(X, linkage=linkage, connectivity=grid_to_graph(15, 20), **options)


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize("linkage", SHARED)
def test_a_graph_in_pieces_is_joined_as_in_scikit_learn(device, linkage):
    graph = kneighbors_graph(X[:40], 1)

    assert_like_scikit_learn(X[:40], device, n_clusters=4, linkage=linkage, connectivity=graph.toarray())
    with pytest.warns(UserWarning, match="connected components") as caught:
        AgglomerativeClustering(linkage=linkage, connectivity=graph).fit(X[:40])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("linkage", METHODS)
def test_a_complete_graph_constrains_nothing(linkage):
    model = AgglomerativeClustering(linkage=linkage, connectivity=np.ones((50, 50))).fit(X[:50])

    assert_allclose(model.linkage_matrix_, hierarchy.linkage(X[:50], linkage))


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize("connectivity", [None, kneighbors_graph(X, 2)], ids=["free", "graph"])
def test_precomputed_distances(connectivity):
    distances = pairwise_distances(X, metric="manhattan")

    assert_like_scikit_learn(distances, linkage="average", metric="precomputed", connectivity=connectivity)


def test_a_function_is_called_as_scikit_learn_calls_it():
    rows, graph = X[:40], kneighbors_graph(X[:40], 6)

    assert_like_scikit_learn(
        rows, linkage="average", metric=lambda rows: pairwise_distances(rows, metric="l1")
    )
    assert_like_scikit_learn(
        rows, linkage="average", metric=lambda u, v: abs(u - v).sum(), connectivity=graph
    )
    assert_like_scikit_learn(rows, linkage="average", metric="canberra")


def test_a_stored_zero_is_no_edge():
    graph = sparse.csr_array(([1.0, 0.0], [1, 2], [0, 1, 2, 2]), (3, 3))

    with pytest.warns(UserWarning, match="connected components"):
        assert AgglomerativeClustering(connectivity=graph).fit(X[:3]).n_connected_components_ == 2


def test_the_connectivity_is_left_as_it_was():
    graph = sparse.csr_array((np.ones(4), [2, 1, 1, 2], [0, 3, 4, 4]), (3, 3))

    AgglomerativeClustering(connectivity=graph).fit(X[:3])

    assert graph.indices.tolist() == [2, 1, 1, 2]


@pytest.mark.parametrize("linkage", METHODS)
def test_tied_merges_are_cut_into_exactly_k(linkage):
    model = AgglomerativeClustering(linkage=linkage).fit(np.arange(6.0)[:, None])

    for k in range(1, 7):
        assert set(model.cut(k)) == set(range(k))


@pytest.mark.parametrize("linkage", ["ward", "single", "centroid"])
def test_cut_gives_what_a_refit_would(linkage):
    model = pickle.loads(pickle.dumps(AgglomerativeClustering(3, linkage=linkage).fit(X)))

    assert_array_equal(model.cut(40), AgglomerativeClustering(40, linkage=linkage).fit_predict(X))
    for threshold in np.linspace(0, 1.5, 40):
        expected = hierarchy.fcluster(model.linkage_matrix_, threshold, "distance")
        assert adjusted_rand_score(model.cut(distance_threshold=threshold), expected) == 1
    assert model.n_clusters_ == len(set(model.labels_)) == 3


@pytest.mark.parametrize("threshold", [2, 4])
def test_a_threshold_where_connectivity_makes_heights_fall(threshold):
    assert_like_scikit_learn(
        X, n_clusters=None, distance_threshold=threshold, connectivity=grid_to_graph(15, 20)
    )


def test_a_merge_at_the_threshold_is_not_made():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=4).fit([[0], [1], [5], [12]])

    assert model.n_clusters_ == 3
    assert len(set(model.cut(distance_threshold=4.001))) == 2


@pytest.mark.parametrize(
    ("linkage", "kernel"),
    [("single", "<Partner"), ("ward", "<Partner"), ("average", "merge_in_matrix")],
)
def test_kernels_launch_and_rows_stay_on_the_gpu(cupy, monkeypatch, linkage, kernel):
    monkeypatch.setattr(rounds, "FEW_CLUSTERS", 32)
    monkeypatch.setattr(rounds, "_ROUND_COST", 0)
    monkeypatch.setattr(spanning, "_FEW_TERMS", 0)
    rows = np.random.default_rng(0).normal(size=(600, 10)) + np.arange(600)[:, None] % 3 * 9
    model, on_gpu = AgglomerativeClustering(3, linkage=linkage), cupy.asarray(rows)
    model.fit(on_gpu)
    if machine := getattr(cupy, "machine", None):  # now that the self-checks are over
        machine.launches.clear()
        machine.downloads.clear()
        model.fit(on_gpu)
        assert any(kernel in name for name in machine.launches)
        assert sum(machine.downloads) < rows.nbytes / 2

    expected = AgglomerativeClustering(3, linkage=linkage).fit(rows)
    assert model.device_ == "cuda:0"
    for name in ("labels_", "children_", "distances_", "linkage_matrix_"):
        assert_array_equal(getattr(model, name).get(), getattr(expected, name))
    assert_array_equal(model.cut(7).get(), expected.cut(7))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": None}, "Exactly one"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": 0}, "at least 1"),
        ({"n_clusters": 301}, "more clusters than samples"),
        ({"n_clusters": None, "distance_threshold": np.nan}, "at least 0"),
        ({"n_clusters": None, "distance_threshold": 1, "compute_full_tree": False}, "must be True"),
        ({"compute_full_tree": "yes"}, "compute_full_tree"),
        ({"linkage": "mean"}, "linkage must be one of"),
        ({"metric": "manhattan"}, "Euclidean"),
        ({"metric": "nearness"}, "canberra"),
        ({"linkage": "single", "metric": lambda rows: 1 - np.eye(5)}, "5 rows, but X has 300"),
        ({"connectivity": np.ones((3, 3))}, "300 rows"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(X)
