"""Host rows that outgrow the GPU's memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import peakwise as pw
from peakwise.kmeans import starts
from tests.blocks.helpers import blobs
from tests.cuda.devices import use_emulator

pytestmark = pytest.mark.emulated


def shrink(cupy, monkeypatch, n_bytes):
    """After a run that has taken the self-checks, which need room of their own."""
    machine = cupy.machine
    monkeypatch.setattr(machine, "memory", machine.used_bytes + n_bytes)
    machine.launches.clear()
    machine.uploads.clear()
    return machine


def assert_streamed(machine, X):
    sizes, are_pinned, streams = zip(*machine.uploads, strict=True)
    assert sum(sizes) >= X.nbytes > 10 * max(sizes)
    assert all(are_pinned)
    assert machine.current_stream().ptr not in streams


@pytest.mark.parametrize(
    ("options", "is_weighted"), [({}, True), ({"init": "random", "metric": "cosine"}, False)]
)
def test_kmeans_gives_the_labels_of_a_fit_on_the_device(monkeypatch, options, is_weighted):
    cupy, X = use_emulator(monkeypatch), blobs(12_001, 12)
    monkeypatch.setattr(starts, "_MIN_JUDGES", 50)
    weights = np.arange(len(X)) % 3 if is_weighted else None
    model = pw.KMeans(3, n_init=1, max_iter=2, random_state=0, device="cuda", **options)
    expected = clone(model).fit(X, sample_weight=weights)
    machine = shrink(cupy, monkeypatch, X.nbytes // 10)

    model.fit(X, sample_weight=weights)

    assert_streamed(machine, X)
    assert any(name.startswith("scan_leaves<Closest") for name in machine.launches)
    assert any(name.startswith("scan_leaves<Trials") for name in machine.launches) == (not options)
    assert model.device_ == "cuda:0"
    assert_array_equal(model.labels_, expected.labels_, strict=True)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-6)
    assert_array_equal(model.predict(X), expected.labels_)


@pytest.mark.parametrize(
    ("metric", "n_columns", "k"), [("euclidean", 2, 20), ("cosine", 20, 3), ("manhattan", 2, 1)]
)
def test_a_graph_has_the_bits_and_ties_of_one_search(monkeypatch, metric, n_columns, k):
    cupy, X = use_emulator(monkeypatch), np.rint(blobs(301, n_columns))
    expected = pw.knn_graph(X, k, metric=metric, device="cuda")
    machine = shrink(cupy, monkeypatch, 1 << 20)
    monkeypatch.setattr("peakwise.neighbors.graph.outgrows", lambda *arguments: True)
    monkeypatch.setattr("peakwise.neighbors.streamed._LARGEST_BLOCK", 100 * X[0].nbytes)

    graph = pw.knn_graph(X, k, metric=metric, device="cuda")

    assert len(machine.uploads) == 4 * 4
    assert_array_equal(graph.indices, expected.indices, strict=True)
    assert_array_equal(graph.distances, expected.distances, strict=True)
    assert graph.recall_ == 1


@pytest.mark.slow
def test_a_graph_of_rows_that_the_gpu_cannot_hold(monkeypatch):
    cupy, X = use_emulator(monkeypatch), blobs(2500, 40)
    pw.knn_graph(X[:100], 2, device="cuda")
    machine = shrink(cupy, monkeypatch, X.nbytes - 1)

    graph = pw.knn_graph(X, 2, device="cuda")

    assert_streamed(machine, X)
    assert_array_equal(graph.indices, pw.knn_graph(X, 2, device="cpu").indices)


def test_a_method_that_cannot_stream_is_refused_before_anything_is_sent(monkeypatch):
    machine = shrink(use_emulator(monkeypatch), monkeypatch, 50_000)

    with pytest.raises(MemoryError, match="of free memory on cuda"):
        pw.BisectingKMeans(device="cuda").fit(blobs(2000, 8))
    assert not [name for name in machine.launches if name != "probe"]


def test_an_approximate_search_that_does_not_fit_is_refused(monkeypatch):
    shrink(use_emulator(monkeypatch), monkeypatch, 50_000)

    with pytest.raises(MemoryError, match="Only an exact search streams"):
        pw.knn_graph(blobs(2000, 8), 4, neighbors="approximate", device="cuda")
