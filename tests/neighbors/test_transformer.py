import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from peakwise import KNeighborsTransformer, load
from peakwise.neighbors.costs import Costs
from tests import oracles

X, NEW = oracles.make_points("random", 150, 3), oracles.make_points("random", 20, 3, seed=1)
BOTH = KNeighborsTransformer, neighbors.KNeighborsTransformer


def assert_same_matrix(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, atol=1e-7)


@parametrize_with_checks([KNeighborsTransformer()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options", [{}, {"mode": "connectivity"}, {"n_neighbors": 1}, {"p": 3}, {"metric": "canberra"}], ids=str
)
def test_equals_scikit_learns(options):
    ours, theirs = (make(**options) for make in BOTH)

    assert_same_matrix(ours.fit_transform(X), theirs.fit_transform(X))
    assert_same_matrix(ours.transform(NEW), theirs.transform(NEW))
    assert_same_matrix(ours.kneighbors_graph(n_neighbors=7), theirs.kneighbors_graph(n_neighbors=7))
    assert_allclose(ours.kneighbors(), theirs.kneighbors())
    assert_array_equal(ours.kneighbors(NEW, 3, False), theirs.kneighbors(NEW, 3, False))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert (ours.effective_metric_, ours.n_samples_fit_) == (theirs.effective_metric_, 150)
    assert ours.get_params().items() >= theirs.get_params().items()


def test_sparse_rows_and_precomputed_distances():
    for metric, old, new in [
        ("minkowski", *map(sparse.csr_array, (X, NEW))),
        ("precomputed", cdist(X, X), cdist(NEW, X)),
    ]:
        ours, theirs = (make(metric=metric) for make in BOTH)

        assert_same_matrix(ours.fit_transform(old), theirs.fit_transform(old))
        assert_same_matrix(ours.transform(new), theirs.transform(new))


def test_a_row_comes_before_its_copies_on_every_device(device):
    rows = oracles.make_points("duplicates", 100, 3, np.float32)
    model = KNeighborsTransformer(n_neighbors=4, device=device)

    indices = model.fit_transform(rows).indices.reshape(100, 5)

    assert_array_equal(indices, np.column_stack([np.arange(100), oracles.nearest_rows(rows, 4)[1]]))
    assert_array_equal(model.kneighbors(rows[:9] + 1), oracles.nearest_rows(rows, 4, rows[:9] + 1))


def test_the_approximate_route():
    rows = oracles.make_points("random", 1000, 16, np.float32)

    model = KNeighborsTransformer(neighbors="approximate").fit(rows)

    assert (model.neighbors_, model.recall_ >= 0.95) == ("approximate", True)
    assert_allclose(model.kneighbors(rows[:50])[0][:, 0], 0)


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize(
    "last",
    [
        DBSCAN(0.6, metric="precomputed"),
        SpectralClustering(3, affinity="precomputed_nearest_neighbors", random_state=0),
        Isomap(n_neighbors=10, metric="precomputed", eigen_solver="dense"),
        TSNE(perplexity=5, metric="precomputed", init="random", max_iter=260, random_state=0),
    ],
    ids=lambda last: type(last).__name__,
)
def test_in_a_pipeline(last):
    pipelines = (make_pipeline(make(n_neighbors=16), last) for make in BOTH)

    ours, theirs = (getattr(each, "fit_predict", None) or each.fit_transform for each in pipelines)

    assert_allclose(ours(X), theirs(X), atol=1e-6)


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_the_graph_of_float32_rows_stays_sorted_in_a_pipeline():
    spectral = SpectralClustering(3, affinity="precomputed_nearest_neighbors", random_state=0)
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=16), spectral)

    assert_array_equal(pipeline.fit_predict(X.astype(np.float32)), pipeline.fit_predict(X))


def test_too_few_rows():
    with pytest.raises(ValueError, match="take 6 rows, but only n_samples = 5"):
        KNeighborsTransformer().fit_transform(X[:5])
    with pytest.raises(ValueError, match="take 6 rows"):
        KNeighborsTransformer().fit(X[:5]).kneighbors()


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_scan_leaves_out_surplus_copies(monkeypatch, tmp_path, device, is_saved):
    rows = oracles.make_points("random", 300, 12, np.float32)
    rows[::2] = rows[1]
    monkeypatch.setattr("peakwise.neighbors.routes.estimate_list_costs", lambda *job: Costs(1, 0))
    model = KNeighborsTransformer(device=device).fit(rows)
    if is_saved:
        model.save(tmp_path / "model.npz")
        model = load(tmp_path / "model.npz", device=device)

    assert model.neighbors_ == "tiles"
    assert_array_equal(model.kneighbors(n_neighbors=7), oracles.nearest_rows(rows, 7))
    assert_array_equal(model.kneighbors(rows[::-1]), oracles.nearest_rows(rows, 5, rows[::-1]))
