"""A loaded model gives the answers of the one that was saved, under every metric and on every route."""

import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import kneighbors_graph

import peakwise as pw
from peakwise.neighbors import layers, proposals
from peakwise.neighbors.costs import Costs
from peakwise.saving.files import load_with_extra, save
from peakwise_kernels.cpu.backend import CpuBackend
from tests.metric_cases import CASES, Case
from tests.saving.comparing import assert_same

PLAIN = Case("euclidean", np.float64)
X, NEW = PLAIN.rows(150), PLAIN.rows(60, seed=1) * 1.5


@pytest.fixture
def reload(tmp_path):
    def saved_and_loaded(model, **options):
        model.save(path := tmp_path / "first.npz")
        loaded = pw.load(path, **options)
        # A loaded model can be saved again, and makes the same file.
        loaded.save(again := tmp_path / "again.npz")
        assert model.device_ != loaded.device_ or again.read_bytes() == path.read_bytes()
        assert vars(loaded).keys() == vars(model).keys()
        for name in vars(model):
            if name.endswith("_") and name != "device_":
                assert_same(getattr(loaded, name), getattr(model, name))
        return loaded

    return saved_and_loaded


def assert_same_peaks(loaded, model, new):
    assert_same(loaded.predict(new), model.predict(new))
    for options in ({"n_clusters": 2}, {"n_clusters": 40}, {"centers": [7, 3]}, {"min_delta": 0}):
        assert_same(loaded.cut(**options), model.cut(**options))


@pytest.mark.parametrize(
    "case", [PLAIN, *CASES, Case("mahalanobis", np.float64), Case("canberra", float)], ids=str
)
def test_every_metric(reload, case):
    rows, new = case.rows(150), case.rows(60, seed=1)
    peaks, lists = (kind(**case.options).fit(rows) for kind in (pw.DensityPeaks, pw.KNeighborsTransformer))

    assert_same_peaks(reload(peaks), peaks, new)
    assert_same(reload(lists).transform(new), lists.transform(new))


@pytest.mark.parametrize("options", [{}, {"halo": True}, {"n_clusters": 3, "centers": "gamma"}], ids=str)
@pytest.mark.parametrize("weights", [None, np.arange(150) % 4], ids=["plain", "weighted"])
def test_copies_ties_and_weights(reload, options, weights):
    model = pw.DensityPeaks(**options).fit(np.round(X * 2) / 2, sample_weight=weights)

    assert_same_peaks(reload(model), model, np.round(NEW * 4) / 4)


@pytest.mark.parametrize("rows", [X[:1], X[:2], np.ones((9, 3))], ids=["one", "two", "identical"])
@pytest.mark.parametrize(
    "model", [pw.DensityPeaks(), pw.DBSCAN(), pw.KMeans(1), pw.BisectingKMeans(1)], ids=repr
)
def test_next_to_no_rows(reload, model, rows):
    model = clone(model).fit(rows)

    assert_same(reload(model).predict(NEW), model.predict(NEW))


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis", "canberra"])
def test_dbscan_keeps_only_its_core_rows(reload, tmp_path, metric):
    model = pw.DBSCAN("auto", min_samples=9, metric=metric).fit(X)

    assert_same(reload(model).predict(NEW), model.predict(NEW))
    assert len(np.load(tmp_path / "first.npz")["state.index.points"]) == len(model.components_) < len(X)


@pytest.mark.parametrize("is_sparse", [False, True], ids=["dense", "sparse"])
def test_precomputed_distances_are_kept_only_where_they_are_needed(reload, tmp_path, is_sparse):
    matrix, new = kneighbors_graph(X, 20, mode="distance") if is_sparse else cdist(X, X), cdist(NEW, X)
    weights = np.arange(150) % 15

    for halo in (True, False):
        peaks = pw.DensityPeaks(metric="precomputed", halo=halo).fit(matrix, sample_weight=weights)
        assert_same_peaks(reload(peaks), peaks, new)
    assert (tmp_path / "first.npz").stat().st_size < 20_000
    dbscan = pw.DBSCAN(0.6, metric="precomputed").fit(matrix)
    assert_same(reload(dbscan).predict(new), dbscan.predict(new))
    lists = pw.KNeighborsTransformer(metric="precomputed").fit(matrix)
    assert_same(reload(lists).kneighbors(), lists.kneighbors())


def test_sparse_rows(reload):
    rows = sparse.random_array((120, 3000), density=0.01, format="csr", rng=0)
    for model in (pw.DensityPeaks(4, metric="cosine"), pw.DBSCAN(4.0, min_samples=3)):
        model.fit(rows[:80])
        assert_same(reload(model).predict(rows), model.predict(rows))


@pytest.mark.parametrize("n_copies", [0, 1500])
def test_the_approximate_route_misses_the_same_rows(reload, n_copies):
    rows, new = np.split(np.random.default_rng(0).normal(size=(2300, 24)).astype(np.float32), [2000])
    rows[:n_copies] = 1
    model = pw.KNeighborsTransformer(neighbors="approximate", min_recall=0.5).fit(rows)

    found = reload(model).kneighbors(new)

    assert_same(found, model.kneighbors(new))
    assert (found[0][:, -1] > np.sort(cdist(new, rows))[:, 4] * 1.001).any()


def test_the_route_through_pynndescent_walks_the_same_lists(reload, monkeypatch):
    monkeypatch.setattr(proposals, "_ON_TILES", proposals.Limits(10_000, 100))
    monkeypatch.setattr(layers, "_TOP_ROWS", 10)
    monkeypatch.setattr(Costs, "exact_route", "tiles")
    rows, new = np.split(np.random.default_rng(0).normal(size=(900, 24)).astype(np.float32), [800])
    model = pw.DensityPeaks(5, neighbors="nndescent").fit(rows)

    loaded = reload(model)

    assert_same_peaks(loaded, model, new)
    assert len(loaded._rows.index.built.layers.layers) == len(model._rows.index.layers.layers) > 1


def test_loading_and_cutting_build_no_index(reload, monkeypatch):
    model = pw.DensityPeaks().fit(X)
    monkeypatch.setattr(CpuBackend, "build_index", None)

    assert_same(reload(model).cut(7), model.cut(7))


def test_kmeans_goes_on_learning(reload):
    model = pw.KMeans(3, random_state=np.random.RandomState(0)).fit(X)
    loaded = reload(model)

    assert_same(loaded.partial_fit(NEW).cluster_centers_, model.partial_fit(NEW).cluster_centers_)
    assert_same(loaded.fit(NEW).labels_, model.fit(NEW).labels_)


def test_hierarchies(reload):
    chain = sparse.eye_array(150, k=1)
    for model in (
        pw.BisectingKMeans(5, random_state=0),
        pw.AgglomerativeClustering(None, distance_threshold=4),
        pw.AgglomerativeClustering(4, connectivity=chain, compute_full_tree=False),
    ):
        loaded = reload(model.fit(X))
        assert_same(loaded.cut(3), model.cut(3))
        assert_same(loaded.linkage_matrix_, model.linkage_matrix_)
        if hasattr(model, "predict"):
            assert_same(loaded.predict(NEW), model.predict(NEW))


def test_column_names_are_still_checked(reload):
    loaded = reload(pw.DensityPeaks().fit(pd.DataFrame(X, columns=list("xyz"))))

    with pytest.raises(ValueError, match="feature names should match"):
        loaded.predict(pd.DataFrame(X, columns=list("zyx")))


@pytest.mark.parametrize(
    "model", [pw.DensityPeaks(), pw.DBSCAN(), pw.BisectingKMeans(random_state=0)], ids=repr
)
def test_pickle_and_clone(reload, model):
    expected = (model := clone(model).fit(X)).predict(NEW)
    loaded = reload(model)

    for each in (model, loaded, loaded):  # before its index is built, and after
        assert_same(pickle.loads(pickle.dumps(each)).predict(NEW), expected)
        assert_same(clone(each).fit(X).predict(NEW), each.predict(NEW))


def test_a_function_is_refused_or_dropped_aloud(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(TypeError, match=r"cannot be saved: params\.metric is a function"):
        pw.DBSCAN(metric=lambda a, b: abs(a - b).sum()).fit(X[:20]).save(path)
    with pytest.raises(NotFittedError):
        pw.KMeans().save(path)
    with pytest.raises(TypeError, match="Only Peakwise's own"):
        type("KMeans", (pw.KMeans,), {})(2).fit(X).save(path)
    assert not list(tmp_path.iterdir())

    model = pw.KMeans(3, init=lambda rows, k, random_state: rows[:k], progress=lambda *_: None).fit(X)
    with pytest.warns(UserWarning, match="has the default init"):
        model.save(path)
    assert_same(pw.load(path).predict(NEW), model.predict(NEW))


def test_values_of_every_kind_come_back(tmp_path):
    extra = {
        "plain": [None, True, 2**80, 0.1, -np.inf, "größe\ud800", b"\0", (1, (2,)), {3}, Decimal("1.50")],
        "times": [date(2020, 1, 2), datetime(2020, 1, 2, 3), timedelta(1, 2), np.datetime64("2020-01", "ns")],
        "keys": {"$array": 1, (1, 2): {}, None: [], "a.b": np.arange(2), "a": {"b": np.ones(3)}},
        "arrays": [np.array([["a", None], [1, 2.5]], object), np.asfortranarray(X), np.empty((0, 2), "U3")],
        "sparse": sparse.csr_matrix(np.eye(2)),
    }
    save(pw.KMeans(2).fit(X), tmp_path / "model.npz", extra | {"random": np.random.default_rng(1)})

    found = load_with_extra(tmp_path / "model.npz")[1]

    assert found.pop("random").random() == np.random.default_rng(1).random()
    assert_same(found, extra)


WITHOUT_CUPY = """
import sys
import numpy as np
sys.modules["cupy"] = None
import peakwise
for name in sys.argv[1:]:
    np.save(name, peakwise.load(name + ".npz").predict(np.load("new.npy")))
"""


def test_a_fit_on_a_gpu_predicts_where_cupy_is_absent(cupy, reload, tmp_path):
    models = {"peaks": pw.DensityPeaks(), "dbscan": pw.DBSCAN(), "kmeans": pw.KMeans(3)}
    np.save(tmp_path / "new.npy", NEW)
    for name, model in models.items():
        model.set_params(device="cuda").fit(cupy.asarray(X)).save(tmp_path / f"{name}.npz")

    subprocess.run([sys.executable, "-c", WITHOUT_CUPY, *models], cwd=tmp_path, check=True)

    for name, model in models.items():
        assert_array_equal(np.load(tmp_path / f"{name}.npy"), model.predict(NEW))
        back = pw.load(tmp_path / f"{name}.npz", device="cuda")
        assert back.device_ == "cuda:0"
        assert_array_equal(back.predict(cupy.asarray(NEW)).get(), model.predict(NEW))
    assert_same(pw.load(tmp_path / "peaks.npz", device="cuda").cut(9), models["peaks"].cut(9).get())
