"""With pynndescent itself. With an empty cache it compiles for a minute, so only one test is not slow."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances

from peakwise import DensityPeaks, knn_graph
from peakwise.distances import gauges
from peakwise.distances.foreign import FOREIGN_METRICS, takes_sparse

FIT = """
import numpy as np, peakwise as pw
from peakwise.neighbors import proposals
from peakwise_kernels.descent import helper

proposals._ON_TILES = proposals.Limits(100, 100)
truth = np.arange(1000) % 4
X = (np.random.default_rng(0).normal(size=(1000, 4)) + 20 * np.eye(4)[truth]).astype(np.float32)

def fit(_=None):
    model = pw.DensityPeaks(neighbors="nndescent", n_neighbors=16, n_jobs=2).fit(X)
    assert helper._helper and model.neighbors_ == "nndescent" and model.recall_ >= 0.95
    assert model.n_clusters_ == len({*zip(truth, model.labels_)}) == 4
    return model.density_
"""
AS_A_GUEST = """
import os, sys, numba
from concurrent.futures import ThreadPoolExecutor

def state():
    return dict(os.environ), numba.config.THREADING_LAYER, numba.get_num_threads(), np.random.get_state()[2]

numba.set_num_threads(1)
before = state()
with ThreadPoolExecutor(4) as pool:
    first, *others = pool.map(fit, range(4))
assert all((first == other).all() for other in others)
assert (first == pw.DensityPeaks(n_neighbors=16).fit(X).density_).mean() > 0.95
assert state() == before and "pynndescent" not in sys.modules
"""
MEASURE = """
from peakwise.distances.gauges import HelperGauge
from scipy.spatial.distance import cdist

rows = 1e9 + np.random.default_rng(0).random((9, 3))
gauge = HelperGauge(lambda x, y, by: by * abs(x[0] - y[0]), {"by": 2}, 1)
assert (gauge.to_all(rows)(rows) == 2 * cdist(rows[:, :1], rows[:, :1])).all()
assert pw.knn_graph([[1, 0], [4, 0], [0, 1]], 1, metric="hellinger")[0].ravel().tolist() == [0, 0, 1]
"""
FORK = """
import os
first = fit()
if not (child := os.fork()):
    os._exit(bool((fit() != first).any()))
assert os.waitpid(child, 0)[1] == 0
fit()
"""


def run(script, **variables):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


def test_from_threads_it_is_right_silent_and_changes_nothing():
    run(FIT + AS_A_GUEST + MEASURE)


@pytest.mark.slow
def test_after_a_fork():
    run(FIT + FORK)


@pytest.mark.slow
def test_with_nowhere_to_write_a_cache():
    run(FIT + "fit()", NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")


def assert_near(found, X, between):
    true = between(X[:200], X)
    assert_allclose(np.take_along_axis(true, found.indices[:200], axis=1), found.distances[:200], 1e-4, 1e-6)
    recall = (found.distances[:200] <= np.sort(true)[:, found.indices.shape[1], None] * 1.0001).mean()
    assert recall > 0.94
    assert found.recall_ == pytest.approx(recall, abs=0.03)


@pytest.mark.slow
def test_sparse_rows(monkeypatch):
    monkeypatch.setattr(gauges.SparseGauge, "exact_rows", 1000)
    random, topics = np.random.default_rng(0), np.arange(6000) % 20
    words = random.zipf(1.3, (6000, 40)) % 300 + 300 * topics[:, None]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(6001) * 40))
    X.sum_duplicates()  # scikit-learn's norms would miss them
    X.data = random.uniform(1, 2, X.nnz)

    found = knn_graph(X, 10, metric="cosine")

    assert_near(found, X, cosine_distances)
    model = DensityPeaks(20, metric="cosine").fit(X)
    assert adjusted_rand_score(topics, model.labels_) == 1
    assert (model.predict(X) == model.labels_).mean() > 0.995  # a walk can miss


@pytest.mark.slow
def test_a_function_with_a_parameter():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    options = {"metric": lambda x, y, scale: scale * np.abs(x - y).sum(), "metric_params": {"scale": 3}}

    assert_near(knn_graph(X, 10, **options), X, lambda A, B: 3 * cdist(A, B, "cityblock"))
    with pytest.raises(ValueError, match="numba cannot compile"):
        knn_graph(X, 10, metric=lambda x, y: cdist([x], [y]).item())


@pytest.mark.slow
def test_one_of_its_own_metrics():
    X = np.random.default_rng(0).dirichlet(np.ones(6), 9000)

    found = knn_graph(X, 10, metric="wasserstein_1d")

    assert_near(found, X, lambda A, B: cdist(A.cumsum(axis=1), B.cumsum(axis=1), "cityblock"))


@pytest.mark.slow
@pytest.mark.parametrize("metric", FOREIGN_METRICS)
def test_every_metric_means_what_it_does_in_pynndescent(metric):
    from pynndescent.distances import named_distances

    random = np.random.default_rng(0)
    X = np.float32(random.uniform(1, 2, (25, 20)) * (random.random((25, 20)) < 0.6))
    ones, cost = np.arange(1, 21, dtype=np.float32), np.float32(cdist(*[np.arange(20)[:, None] / 20] * 2))
    params = {"minkowski": {"p": 3}, "seuclidean": {"sigma": ones}, "wminkowski": {"w": ones}}
    params = (params | {"kantorovich": {"cost": cost}, "sinkhorn": {"cost": cost}}).get(metric, {})
    true = np.array([[named_distances[metric](x, y, **params) for y in X] for x in X])
    np.fill_diagonal(true, np.inf)

    assert_allclose(knn_graph(X, 3, metric=metric, metric_params=params)[0], np.sort(true)[:, :3], 1e-4)
    if takes_sparse(metric):
        found = knn_graph(sparse.csr_array(X), 3, metric=metric, metric_params=params)
        assert_allclose(found.distances, np.sort(true)[:, :3], 1e-4)
