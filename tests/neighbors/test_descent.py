"""The route through pynndescent, with a stand-in for its search that is as bad as each test asks."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks, KNeighborsTransformer, knn_graph
from peakwise.distances import gauges
from peakwise.neighbors import layers, proposals
from peakwise.neighbors.costs import Costs
from peakwise_kernels.descent import helper
from tests import oracles
from tests.metric_cases import CASES


class StandIn:
    def __init__(self):
        self.widths, self.spoil = [], lambda listed: listed

    def __call__(self, job, rows, recipe, width, seed, n_threads, tick):
        assert (job, rows.dtype) == ("find_neighbors", np.float32)
        metric, params = pickle.loads(recipe)
        rows = rows.toarray() if sparse.issparse(rows) else rows
        distances = cdist(rows, rows, metric.replace("manhattan", "cityblock"), **params)
        self.widths.append(width)
        return self.spoil(np.argpartition(distances, width)[:, :width])


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(helper, "run", StandIn())
    monkeypatch.setattr(proposals, "_ON_TILES", proposals.Limits(100, 100))
    monkeypatch.setattr(gauges.ScipyGauge, "exact_rows", 100)
    monkeypatch.setattr(gauges.SparseGauge, "exact_rows", 100)
    monkeypatch.setattr(layers, "_TOP_ROWS", 30)
    return helper.run


@pytest.fixture
def without_tree(monkeypatch):
    monkeypatch.setattr(Costs, "exact_route", "tiles")


def blobs(n_rows, n_blobs, seed=0):
    centers, truth = np.random.default_rng(0).normal(0, 6, (n_blobs, 24)), np.arange(n_rows) % n_blobs
    return (centers[truth] + np.random.default_rng(seed + 1).normal(size=(n_rows, 24))).astype(
        np.float32
    ), truth


@pytest.mark.parametrize("case", CASES, ids=str)
def test_candidates_are_measured_under_the_metric_itself(stand_in, case):
    X = case.rows(400)

    found = knn_graph(X, 5, neighbors="nndescent", **case.options)

    assert_array_equal(found, knn_graph(X, 5, neighbors="exact", **case.options))
    assert (found.neighbors_, found.recall_, stand_in.widths) == ("nndescent", 1, [30])


def test_rows_that_float32_could_not_tell_apart(stand_in):
    X = (oracles.make_points("random", 400, 3) + 1e9) * 1e60

    assert_array_equal(knn_graph(X, 5, neighbors="nndescent"), oracles.nearest_rows(X, 5))
    assert stand_in.widths == [30]


@pytest.mark.parametrize("kind", ["random", "duplicates"])
def test_unfilled_slots_are_repaired(stand_in, device, kind):
    X, holes = oracles.make_points(kind, 300, 3, np.float32), np.arange(300)[:, None] % 3 == 0
    stand_in.spoil = lambda listed: np.where(holes & (np.arange(30) > 2), -1, listed)

    distances, indices = knn_graph(X, 5, neighbors="nndescent", device=device)

    assert_array_equal(distances, oracles.nearest_rows(X, 5)[0])
    assert_array_equal(np.take_along_axis(oracles.distances_to_others(X), indices, axis=1), distances)
    assert (indices.min(), stand_in.widths) == (0, [30])


def test_the_recall_is_measured(stand_in):
    X = oracles.make_points("random", 500, 3, np.float32)
    stand_in.spoil = lambda listed: np.where(listed % 5 == 0, -1, listed)

    found = knn_graph(X, 5, neighbors="nndescent", min_recall=0.7)

    true = oracles.nearest_rows(X, 5)[1]
    assert found.recall_ == pytest.approx((found.indices[:, :, None] == true[:, None]).any(axis=2).mean())
    assert 0.7 < found.recall_ < 0.9


@pytest.mark.parametrize(("enough", "widths"), [(60, [30, 60]), (1000, [30, 60, 120])])
def test_the_search_widens_and_at_last_turns_exact(stand_in, enough, widths):
    X = oracles.make_points("random", 1000, 3, np.float32)
    stand_in.spoil = lambda listed: listed if listed.shape[1] >= enough else listed // 2 * 2

    found = knn_graph(X, 5, neighbors="nndescent")

    assert_array_equal(found, oracles.nearest_rows(X, 5))
    assert (found.recall_, stand_in.widths) == (1, widths)


@pytest.mark.parametrize(
    ("metric", "form"), [("euclidean", np.asarray), ("canberra", np.asarray), ("cosine", sparse.csr_array)]
)
def test_parents_bridges_and_new_rows_by_walking(stand_in, without_tree, metric, form):
    (X, truth), (new, new_truth) = blobs(1800, 45), blobs(90, 45, seed=1)
    exact = DensityPeaks(45, metric=metric, min_recall=1).fit(form(X))

    model = DensityPeaks(45, metric=metric, neighbors="nndescent").fit(form(X))

    assert len(model._rows.index.layers.layers) > 1
    assert_allclose(model.density_, exact.density_, 1e-6)
    assert (model.parent_ == exact.parent_).mean() > 0.995
    has_parent = model.parent_ >= 0
    assert (model.density_[model.parent_] >= model.density_)[has_parent].all()
    assert_allclose(
        model.delta_[has_parent], cdist(X, X, metric)[has_parent, model.parent_[has_parent]], 1e-4
    )
    assert adjusted_rand_score(truth, model.labels_) == 1
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(form(new)), model.labels_[new_truth])


def test_a_walk_gives_the_same_on_every_device(stand_in, without_tree, device):
    X, weights = blobs(500, 25)[0], np.arange(500) % 9
    options = {"n_neighbors": 4, "halo": True}
    exact = DensityPeaks(25, **options).fit(X, sample_weight=weights)

    model = DensityPeaks(25, neighbors="nndescent", device=device, **options).fit(X, sample_weight=weights)

    assert model._rows.index.layers
    assert_array_equal(model.labels_, exact.labels_)
    assert_array_equal(model.predict(X[:40] + 0.1), exact.predict(X[:40] + 0.1))


def test_work_grows_more_slowly_than_all_pairs(stand_in, monkeypatch):
    between, counts = gauges.ScipyGauge._between, []

    def counting(gauge, A, B):
        counts[-1] += len(A) * len(B)
        return between(gauge, A, B)

    monkeypatch.setattr(gauges.ScipyGauge, "_between", counting)
    for n_rows in (500, 2500):
        counts.append(0)
        model = DensityPeaks(metric="braycurtis").fit(blobs(n_rows, n_rows // 50)[0] + 30)
        counts.append(0)
        model.predict(blobs(100, 10, seed=1)[0] + 30)

    assert counts[2] < 10 * counts[0]
    assert counts[3] < 2 * counts[1]


def test_a_supplied_graph_spares_pynndescent_and_is_walked(stand_in):
    X, truth = blobs(600, 12)
    graph = knn_graph(X, 24, metric="canberra", min_recall=1)

    model = DensityPeaks(12, metric="canberra").fit(X, graph=graph)

    assert (stand_in.widths, model.neighbors_) == ([], "supplied")
    assert model._rows.index.layers
    assert adjusted_rand_score(truth, model.predict(X)) == 1


def test_the_transformer_walks_too(stand_in, without_tree):
    X, new = blobs(900, 3)[0], blobs(60, 3, seed=1)[0]

    model = KNeighborsTransformer(neighbors="nndescent").fit(X)

    assert (model.neighbors_, model.recall_) == ("nndescent", 1)
    assert model._index.layers
    assert (model.kneighbors(new, 30)[1] == oracles.nearest_rows(X, 30, new)[1]).mean() > 0.97
    assert_array_equal(model.kneighbors(new, 900), oracles.nearest_rows(X, 900, new))
