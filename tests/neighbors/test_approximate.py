import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import DensityPeaks, KNeighborsTransformer, knn_graph
from peakwise.neighbors import approximate, routes
from peakwise.neighbors.cells import divide_rows
from peakwise.peaks.saddle.bridges import components
from peakwise_kernels import select_backend
from tests import oracles


def blobs(n_rows, n_columns=24, n_blobs=8, spread=4):
    random = np.random.default_rng(0)
    truth = random.integers(n_blobs, size=n_rows)
    X = random.normal(size=(n_blobs, n_columns))[truth] * spread + random.normal(size=(n_rows, n_columns))
    return X.astype(np.float32), truth


def true_recall(graph, X, **options):
    exact = knn_graph(X, graph.indices.shape[1], neighbors="exact", device="cpu", **options)
    return (graph.distances <= exact.distances[:, -1:] * (1 + 1e-5)).mean()


def assert_is_a_graph(graph, X):
    distances, indices = graph
    assert indices.min() >= 0
    assert (np.diff(np.sort(np.column_stack([indices, np.arange(len(X))]))) > 0).all()
    assert (np.diff(distances) >= 0).all()
    assert_allclose(distances, np.linalg.norm(X[indices].astype(float) - X[:, None], axis=2), rtol=1e-5)


@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_recall_holds_and_is_reported(kind):
    X = oracles.make_points(kind, 6000, 20, np.float32)

    graph = knn_graph(X, 8, neighbors="approximate", min_recall=0.9)

    assert_is_a_graph(graph, X)
    assert graph.neighbors_ == "approximate"
    assert true_recall(graph, X) >= 0.9
    assert graph.recall_ == pytest.approx(true_recall(graph, X), abs=0.04)


def test_the_search_is_no_wider_than_asked():
    X = oracles.make_points("random", 8000, 20, np.float32)

    low, high, full = (knn_graph(X, 8, neighbors="approximate", min_recall=share) for share in (0.6, 0.99, 1))

    assert 0.6 <= true_recall(low, X) < 0.75
    assert 0.99 <= true_recall(high, X) < true_recall(full, X) == full.recall_ == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_on_every_device(device, metric):
    X, truth = blobs(900, n_blobs=5)
    options = {"neighbors": "approximate", "device": device, "metric": metric}

    graph, model = knn_graph(X, 6, **options), DensityPeaks(**options).fit(X)

    assert true_recall(graph, X, metric=metric) >= 0.95
    assert_allclose(graph.distances, np.take_along_axis(cdist(X, X, metric), graph.indices, 1), rtol=1e-4)
    assert (model.neighbors_, adjusted_rand_score(truth, model.labels_)) == ("approximate", 1)
    assert_array_equal(model.predict(X[:100]), model.labels_[:100])


def test_lists_that_the_probes_cannot_fill_are_repaired():
    X = blobs(3000, 4, n_blobs=14, spread=100)[0]
    X[:30] += 10_000

    assert_is_a_graph(knn_graph(X, 60, neighbors="approximate", min_recall=0.01), X)


def test_threads_change_nothing_and_seeds_do():
    X = oracles.make_points("random", 5000, 30, np.float32)

    one, many, reseeded = (
        knn_graph(X, 5, neighbors="approximate", n_jobs=n_jobs, random_state=seed)
        for n_jobs, seed in [(1, None), (8, None), (8, 1)]
    )

    assert_array_equal(one, many)
    assert (one.indices != reseeded.indices).any()


@pytest.mark.parametrize("kind", ["random", "duplicates", "outliers", "two scales"])
def test_no_cell_is_much_larger_than_the_others(kind):
    X = oracles.make_points(kind, 20_000, 200, np.float32)
    X[::3] = X[0]

    sizes = np.diff(divide_rows(select_backend("cpu"), X, 5, np.random.RandomState(0)).cells.starts)

    assert sizes.min() > 0
    assert sizes.max() < 8 * np.sqrt(len(X))


def test_copies_list_the_earliest():
    distances, indices = knn_graph(np.ones((200_000, 16), np.float32), 3, neighbors="approximate")

    assert_array_equal(indices[:4], [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
    assert (indices[4:] == [0, 1, 2]).all()
    assert not distances.any()


def test_lists_longer_than_those_fitted_hold_enough_copies(device):
    X = blobs(700, 6)[0]
    X[50:] = X[0]
    fitted = KNeighborsTransformer(n_neighbors=2, neighbors="approximate", device=device).fit(X)

    (own, indices), (new, _) = fitted.kneighbors(n_neighbors=9), fitted.kneighbors(X[:60], 9)

    true = np.sort(cdist(X, X))
    assert_is_a_graph((own, indices), X)
    assert_allclose(own, true[:, 1:10], rtol=1e-5)
    assert_allclose(new, true[:60, :9], rtol=1e-5)


def test_recall_holds_for_lists_shorter_than_those_fitted():
    X, new = np.split(oracles.make_points("random", 4300, 48, np.float32), [4000])
    fitted = KNeighborsTransformer(n_neighbors=24, neighbors="approximate").fit(X)

    assert (fitted.kneighbors(new, 1)[1][:, 0] == cdist(new, X).argmin(axis=1)).mean() >= 0.95
    assert DensityPeaks(neighbors="approximate").fit(X[:260]).recall_ >= 0.95


@pytest.mark.parametrize("n_neighbors", [2, 12])
def test_parents_are_denser_and_nearly_all_the_nearest(device, monkeypatch, n_neighbors):
    monkeypatch.setattr(approximate, "SAMPLE_ROWS", 16)
    X = blobs(2500 if device == "cpu" else 700, 5)[0]

    model = DensityPeaks(
        8, n_neighbors=n_neighbors, centers="gamma", neighbors="approximate", device=device
    ).fit(X)

    delta, linked = oracles.parents(X, model.density_)[0], model.parent_ >= 0
    assert linked.sum() == len(X) - 1
    assert (model.density_[model.parent_] >= model.density_)[linked].all()
    assert_allclose(model.delta_[linked], np.linalg.norm(X - X[model.parent_], axis=1)[linked], rtol=1e-5)
    assert np.isclose(model.delta_, delta, rtol=1e-5).mean() > 0.95
    assert_allclose(np.sort(model.delta_)[-8:], np.sort(delta)[-8:], rtol=1e-5)


def test_without_lists_parents_are_exact_as_the_recall_says():
    X = oracles.make_points("random", 2000, 48, np.float64)

    model = DensityPeaks(3, density="gaussian", centers="gamma", neighbors="approximate").fit(X)

    assert model.recall_ == 1
    assert_allclose(model.delta_, oracles.parents(X, model.density_)[0])


@pytest.mark.parametrize("seed", range(4))
def test_a_cluster_in_several_cells_stays_linked(seed):
    random = np.random.default_rng(0)
    truth = random.integers(8, size=4000)
    X = (random.normal(size=(8, 512))[truth] * 4 + random.normal(size=(4000, 512))).astype(np.float32)

    indices = knn_graph(X, 8, neighbors="approximate", min_recall=0.05, random_state=seed).indices

    assert components(4000, np.column_stack([np.arange(4000).repeat(8), indices.ravel()]))[0] == 8


def test_a_disconnected_graph_is_joined(monkeypatch):
    monkeypatch.setattr(approximate, "SAMPLE_ROWS", 16)
    X, truth = blobs(9000, n_blobs=60, spread=10)

    model = DensityPeaks(neighbors="approximate").fit(X + (truth[:, None] % 2) * np.float32(300))

    assert adjusted_rand_score(truth, model.labels_) == 1
    assert adjusted_rand_score(truth % 2, model.cut(2)) == 1


@pytest.mark.parametrize("options", [{"halo": True}, {"density": "cutoff"}, {"density": "gaussian"}], ids=str)
def test_radii_and_weights_work_as_on_the_exact_route(options):
    X, weights = blobs(1200, spread=1)[0].round(1), np.arange(1200) % 3

    exact, probed = (
        DensityPeaks(8, neighbors=kind, min_recall=1, **options).fit(X.astype(float), sample_weight=weights)
        for kind in ("exact", "approximate")
    )

    assert_allclose(probed.density_, exact.density_, rtol=1e-9)
    assert_array_equal(probed.labels_, exact.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(probed)).cut(3), exact.cut(3))


def test_a_pickle_holds_nothing_that_suits_only_one_cpu():
    X = blobs(700, 17)[0]
    model = DensityPeaks(neighbors="approximate", device="cpu").fit(X)
    model._rows.index.rows.stored.floors[:] = np.nan  # as useless as panels of another width

    loaded = pickle.loads(pickle.dumps(model))

    assert_array_equal(loaded.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("spread", "options", "route"),
    [
        (4, {}, "approximate"),
        (4, {"neighbors": "exact"}, "tiles"),
        (4, {"min_recall": 1}, "tiles"),
        (4, {"metric": "manhattan"}, "tiles"),
        (0, {"min_recall": 0.999}, "tiles"),
    ],
)
def test_auto_approximates_only_where_that_pays(monkeypatch, spread, options, route):
    X = blobs(4000, 100, spread=spread)[0]
    assert knn_graph(X, 5).neighbors_ == "tiles"
    monkeypatch.setattr(routes, "_AFFORDABLE_COST", 0)
    monkeypatch.setattr(routes, "_WORTH_MISSES", 0)

    assert knn_graph(X, 5, **options).neighbors_ == route


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_recall": 95}, "at most 1"),
        ({"min_recall": 0}, "above 0"),
        ({"min_recall": np.nan}, "above 0"),
        ({"neighbors": "approximate", "metric": "chebyshev"}, "Choose 'exact'"),
        ({"neighbors": "approximate", "metric": "precomputed"}, "Choose 'exact'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        knn_graph(1 - np.eye(5), 2, **options)


@parametrize_with_checks([DensityPeaks(neighbors="approximate")])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
