"""DensityPeaks under each metric, against the definitions on that metric's matrix."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from peakwise import DensityPeaks, knn_graph
from peakwise.metrics import adjusted_rand_score
from tests import oracles
from tests.metric_cases import CASES

BLOBS = np.arange(300) % 3
BY_NAME = {case.metric: case for case in CASES}


def defined_density(distances, kind, radius):
    others = np.sort(distances)[:, 1:]
    if kind == "knn":
        return 1 / others[:, :10].mean(axis=1)
    return (
        (others < radius).sum(axis=1) if kind == "cutoff" else np.exp(-((others / radius) ** 2)).sum(axis=1)
    )


def assert_same_fit(model, other, rtol=0.0):
    for name in ("labels_", "parent_", "center_indices_"):
        assert_array_equal(getattr(model, name), getattr(other, name), err_msg=name)
    assert_allclose(model.density_, other.density_, rtol=rtol)
    assert_allclose(model.delta_, other.delta_, rtol=rtol)


@pytest.mark.parametrize("kind", ["knn", "cutoff", "gaussian"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_decision_graph_is_in_the_metrics_units(device, case, kind):
    X, new = case.rows(300), case.rows(30, seed=1)
    distances = case.distances(X)
    radius = float(np.quantile(distances, 0.1))
    size = {"n_neighbors": 10} if kind == "knn" else {"radius": radius}

    model = DensityPeaks(3, density=kind, centers="gamma", device=device, **size, **case.options).fit(X)

    assert_allclose(model.density_, defined_density(distances, kind, radius), rtol=10 * case.rtol, atol=1e-30)
    rank = np.argsort(np.argsort(-model.density_, kind="stable"))
    to_denser = np.where(rank < rank[:, None], distances, np.inf).min(axis=1)
    assert_allclose(model.delta_[rank > 0], to_denser[rank > 0], rtol=case.rtol)
    assert_allclose(distances[np.arange(300), model.parent_][rank > 0], to_denser[rank > 0], rtol=case.rtol)
    assert adjusted_rand_score(BLOBS, model.labels_) > 0.9
    assert_array_equal(model.predict(new), model.labels_[case.distances(new, X).argmin(axis=1)])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_default_finds_blobs_across_seams(device, case):
    model = DensityPeaks(device=device, **case.options).fit(case.rows(300))

    assert model.n_clusters_ == 3
    assert adjusted_rand_score(BLOBS, model.labels_) > 0.9


def test_squaring_the_distances_moves_no_saddle(device):
    X = oracles.make_points("random", 900, 3, np.float32) + np.float32(np.arange(900) % 4)[:, None] ** 2

    plain, squared = (DensityPeaks(metric=name, device=device).fit(X) for name in ("l2", "sqeuclidean"))

    assert adjusted_rand_score(plain.labels_, squared.labels_) == 1
    assert adjusted_rand_score(plain.cut(7), squared.cut(7)) == 1


@pytest.mark.parametrize("case", [BY_NAME["periodic"], BY_NAME["cosine"]], ids=str)
def test_the_halo_is_that_of_the_matrix(device, case):
    X, options = case.rows(300), {"density": "gaussian", "centers": "gamma", "halo": True, "device": device}
    options["radius"] = float(np.quantile(case.distances(X), 0.36))

    model = DensityPeaks(3, **options, **case.options).fit(X)
    other = DensityPeaks(3, metric="precomputed", **options).fit(case.distances(X))

    assert 0 < model.halo_.sum() < 300
    assert_same_fit(model, other, case.rtol)
    assert_array_equal(model.cut(2), other.cut(2))


@pytest.mark.parametrize(("n_rows", "rtol"), [(300, 1e-4), (4200, 0.05)])
@pytest.mark.parametrize("case", [BY_NAME["manhattan"], BY_NAME["haversine"]], ids=str)
def test_the_default_radius_is_a_quantile_of_the_metric(case, n_rows, rtol):
    X = case.rows(n_rows)
    pairs = case.distances(X[:1500])[np.triu_indices(min(n_rows, 1500), 1)]

    model = DensityPeaks(3, density="cutoff", centers="gamma", **case.options).fit(X)

    assert model.radius_ == pytest.approx(np.quantile(pairs, 0.02, method="lower"), rel=rtol)


def test_weights_count_as_copies_in_the_covariance(device):
    X, copies = BY_NAME["mahalanobis"].rows(150), np.arange(150) % 4
    model = DensityPeaks(3, centers="gamma", n_neighbors=9, metric="mahalanobis", device=device)

    repeated = model.fit(np.repeat(X, copies, axis=0)).density_

    assert_allclose(np.repeat(model.fit(X, sample_weight=copies).density_, copies), repeated)


def test_a_pickled_model_measures_new_rows_as_it_was_fitted():
    X = BY_NAME["mahalanobis"].rows(300)
    model = DensityPeaks(3, metric="mahalanobis").fit(X)

    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[:2]), model.labels_[:2])


@pytest.mark.parametrize("density", ["knn", "kth", "cutoff", "gaussian"])
@pytest.mark.parametrize("kind", ["random", "duplicates"])
def test_a_dense_matrix_gives_the_fit_of_its_points(device, kind, density):
    X, new = oracles.make_points(kind, 200, 2), oracles.make_points("random", 40, 2, seed=1) * 3
    weights, options = np.arange(200) % 5, {"density": density, "halo": True, "device": device}
    options["centers"] = "gamma"  # saddles go by the number of columns too, which a matrix does not tell

    model = DensityPeaks(3, **options).fit(X, sample_weight=weights)
    other = DensityPeaks(3, metric="precomputed", **options)
    other.fit(np.sqrt(oracles.squared_distances(X)), sample_weight=weights)

    assert_same_fit(other, model, rtol=1e-12)
    assert (other.radius_, other.neighbors_) == (model.radius_, "precomputed")
    assert_array_equal(other.predict(np.sqrt(oracles.squared_distances(new, X))), model.predict(new))


@pytest.mark.parametrize("make", [knn_graph, lambda X, k: kneighbors_graph(X, k, mode="distance")])
@pytest.mark.parametrize("options", [{}, {"n_clusters": 3, "centers": "gamma"}], ids=["saddle", "gamma"])
def test_a_neighbor_graph_with_unlinked_parts(device, make, options):
    X = oracles.make_points("random", 300, 2) + 100 * BLOBS[:, None]

    model = DensityPeaks(metric="precomputed", device=device, **options).fit(make(X, 12))

    assert model.n_neighbors_ == 12
    assert_allclose(model.density_, oracles.density(X, "knn", 12))
    assert adjusted_rand_score(BLOBS, model.labels_) == 1
    assert np.isfinite(model.delta_).all()
    assert (model.parent_ == -1).sum() == 1


def test_a_row_that_lists_no_denser_row_takes_the_shortest_path_to_one(device):
    X = oracles.make_points("random", 400, 2)
    X[:100] = X[100:200]  # stored zeros are links too
    graph, weights = kneighbors_graph(X, 7, mode="distance"), np.arange(400) % 50 > 0
    model = DensityPeaks(2, centers="gamma", n_neighbors=4, metric="precomputed", device=device)

    model.fit(graph, sample_weight=weights)

    rank = np.argsort(np.argsort(-model.density_, kind="stable"))
    to_denser = np.where((rank < rank[:, None]) & weights, shortest_path(graph, directed=False), np.inf)
    checked = weights & (model.parent_ >= 0)
    assert_allclose(model.delta_[checked], to_denser.min(axis=1)[checked])
    assert_allclose(model.delta_[checked], to_denser[np.arange(400), model.parent_][checked])
    assert (model.delta_ > np.linalg.norm(X - X[model.parent_], axis=1) * 1.001).sum() > 5


@pytest.mark.parametrize("density", ["cutoff", "gaussian"])
def test_a_radius_graph_with_lone_rows(device, density):
    X = np.vstack([oracles.make_points("random", 300, 2) + 100 * BLOBS[:, None], [[-50, 0]]])
    graph = radius_neighbors_graph(X, 3.5, mode="distance")
    model = DensityPeaks(3, density=density, radius=0.5, centers="gamma", metric="precomputed", device=device)

    model.fit(graph)

    assert_allclose(model.density_, oracles.density(X, density, radius=0.5), atol=1e-12)
    assert adjusted_rand_score(BLOBS, model.labels_[:300]) == 1
    new = sparse.csr_array(([0.1, 0.2], ([0, 0], [4, 5])), shape=(2, 301))
    assert_array_equal(model.predict(new), [model.labels_[4], -1])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_neighbors": 9}, "needs 9 neighbours"), ({"density": "cutoff"}, "give the radius as a number")],
)
def test_what_a_sparse_graph_cannot_give(options, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(metric="precomputed", **options).fit(knn_graph(oracles.make_points("random", 50, 2), 4))
