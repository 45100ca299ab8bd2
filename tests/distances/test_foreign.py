"""Sparse rows, functions and SciPy's metrics. Few rows are answered exactly, without pynndescent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks, knn_graph
from peakwise_kernels.descent import helper
from tests import oracles


@pytest.fixture(autouse=True)
def without_helper(monkeypatch):
    monkeypatch.delattr(helper, "run")


def thin_rows(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(0.1, 1, (n_rows, 12)) * (random.random((n_rows, 12)) < 0.5)
    X[np.arange(n_rows), np.arange(n_rows) % 3] += 4
    return X


def assert_nearest(found, distances, rtol=1e-9):
    np.fill_diagonal(distances, np.inf)
    assert_allclose(found.distances, np.sort(distances)[:, : found.indices.shape[1]], rtol, 1e-14)
    assert_allclose(np.take_along_axis(distances, found.indices, axis=1), found.distances, rtol, 1e-14)
    assert (found.neighbors_, found.recall_) == ("nndescent", 1)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.lil_array])
def test_sparse_rows(metric, form):
    X = thin_rows(120)
    X[100:] = X[:20]

    found = knn_graph(form(X), 6, metric=metric)

    assert_nearest(found, cdist(X, X, metric))
    assert not found.distances[:20, 0].any()


def test_sparse_rows_far_from_the_origin_or_empty():
    X = np.vstack([thin_rows(100) + np.eye(12)[5] * 1e8, np.zeros((5, 12))])

    assert_nearest(knn_graph(sparse.csr_array(X), 4), cdist(X, X))


def test_a_sparse_matrix_is_left_as_it_was_and_its_copies_are_folded():
    X = sparse.csr_array(([2.0, 1, 0, 1, 1, 1, 9], [1, 0, 2, 0, 1, 1, 2], [0, 3, 6, 7]), (3, 3))
    before = X.data.tolist(), X.indices.tolist()

    model = DensityPeaks(2, metric="cosine").fit(X)

    assert (model.parent_[1], model.delta_[1]) == (0, 0)
    assert (X.data.tolist(), X.indices.tolist()) == before


@pytest.mark.parametrize("density", ["knn", "cutoff", "gaussian"])
def test_sparse_rows_give_the_fit_of_dense_ones(density):
    X, new, weights = thin_rows(200), thin_rows(30, seed=1), np.arange(200) % 4
    X[150:] = X[:50]
    dense, model = (DensityPeaks(3, density=density, halo=True, radius=1.5) for _ in range(2))

    model.fit(sparse.csr_array(X), sample_weight=weights)

    assert_allclose(model.density_, dense.fit(X, sample_weight=weights).density_)
    assert_array_equal(model.parent_, dense.parent_)
    assert_array_equal(model.labels_, dense.labels_)
    assert_array_equal(model.cut(5), dense.cut(5))
    for form in (sparse.coo_array, np.asarray):
        assert_array_equal(model.predict(form(new)), dense.predict(new))


@pytest.mark.parametrize("exact_rows", [150, 100])
def test_the_radius_from_a_share_of_all_pairs(exact_rows, monkeypatch):
    monkeypatch.setattr("peakwise.peaks.rules.pairs._MAX_EXACT_ROWS", exact_rows)
    monkeypatch.setattr("peakwise.peaks.rules.pairs._SAMPLED_PAIRS", 20_000)
    X, model = thin_rows(150), DensityPeaks(3, density="cutoff", centers="gamma")

    assert model.fit(sparse.csr_array(X)).radius_ == pytest.approx(model.fit(X).radius_)


def test_an_exact_search_measures_all_pairs_however_many(monkeypatch):
    monkeypatch.setattr("peakwise.distances.gauges.ScipyGauge.exact_rows", 10)
    X = thin_rows(300)

    found = knn_graph(X, 3, metric="canberra", neighbors="exact")

    assert_allclose(found.distances, np.sort(cdist(X, X, "canberra"))[:, 1:4])
    assert (found.neighbors_, found.recall_) == ("pairs", 1)


def test_topics_in_text():
    random, topics = np.random.default_rng(0), np.arange(450) % 3
    words = [
        np.append(random.integers(30, size=25) + 30 * topic, random.integers(90, size=8)) for topic in topics
    ]
    X = TfidfVectorizer().fit_transform(" ".join(f"w{word}" for word in text) for text in words)

    assert adjusted_rand_score(topics, DensityPeaks(metric="cosine").fit_predict(X)) == 1


@pytest.mark.parametrize("metric", ["canberra", "braycurtis", "correlation", "hamming", "jaccard", "dice"])
def test_scipys_metrics(metric):
    X = thin_rows(120)
    rows = X > 0 if metric in ("jaccard", "dice") else X

    assert_nearest(knn_graph(X, 6, metric=metric), cdist(rows, rows, metric))


@pytest.mark.parametrize(("power", "route"), [(2, "kdtree"), (3, "nndescent")])
def test_minkowski_takes_the_tiles_where_it_can(power, route):
    X = oracles.make_points("random", 80, 2)

    found = knn_graph(X, 3, metric="minkowski", metric_params={"p": power})

    assert_allclose(found.distances, np.sort(cdist(X, X, "minkowski", p=power))[:, 1:4])
    assert found.neighbors_ == route


def test_functions_of_dense_and_of_sparse_rows():
    X = thin_rows(60)

    def by_sum(columns, values, other_columns, other_values):
        return abs(values.sum() - other_values.sum())

    found = knn_graph(
        X, 4, metric=lambda x, y, scale: scale * np.abs(x - y).sum(), metric_params={"scale": 2}
    )

    assert_nearest(found, 2 * cdist(X, X, "cityblock"))
    assert_nearest(knn_graph(sparse.csr_array(X), 4, metric=by_sum), abs(X.sum(1) - X.sum(1)[:, None]))


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        (sparse.csr_array, {"neighbors": "approximate"}, "does not take sparse rows"),
        (np.asarray, {"neighbors": "approximate", "metric": "jaccard"}, "not take metric='jaccard'"),
        (np.asarray, {"neighbors": "approximate", "metric": min}, "does not take a function"),
        (np.asarray, {"neighbors": "nndescent", "metric": "precomputed"}, "no precomputed"),
        (sparse.csr_array, {"metric": "haversine"}, "does not take sparse rows"),
        (sparse.csr_array, {"metric": "cosine"}, "index 0 is all zeros"),
        (lambda X: sparse.csr_array(X * np.nan), {}, "NaN"),
        (np.asarray, {"metric": "correlation"}, "index 0 is constant"),
        (sparse.csr_array, {"metric": "correlation"}, "index 0 is constant"),
        (np.asarray, {"metric": "tsss"}, "index 0 is all zeros"),
        (sparse.csr_array, {"metric": "wasserstein_1d"}, "index 0 is all zeros"),
        (np.negative, {"metric": "hellinger"}, "Negative values"),
        (np.asarray, {"metric": "taxi"}, "must be one of .*'jaccard'"),
        (np.asarray, {"metric": "seuclidean"}, "a dict with 'sigma'"),
        (np.asarray, {"metric": "wminkowski", "metric_params": {"w": [1]}}, r"shape \(4,\)"),
        (np.asarray, {"metric": "minkowski", "metric_params": {"p": 0}}, "above 0"),
        (np.asarray, {"metric": "dice", "metric_params": {"p": 3}}, "must be None"),
        (np.asarray, {"metric": lambda x, y: -1.0}, "gave -1"),
        (np.asarray, {"metric": lambda x, y: np.nan}, "gave nan"),
        (np.asarray, {"metric": np.subtract}, "one number"),
    ],
)
def test_refusals(form, options, message):
    X = form(np.diag([0.0, 1, 2, 3]))

    with pytest.raises(ValueError, match=message):
        knn_graph(X, 2, **options)
    with pytest.raises(ValueError, match=message):
        DensityPeaks(**options).fit(X)


def test_a_gpu_is_refused(cupy):
    with pytest.raises(ValueError, match="CPU only"):
        knn_graph(np.eye(4), 2, metric="jaccard", device="cuda")
    with pytest.raises(ValueError, match="CPU only"):
        knn_graph(cupy.asarray(np.eye(4)), 2, metric="jaccard")
