"""k-means on a GPU: the CPU's answers, and arrays that stay where they are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from peakwise import KMeans
from peakwise.kmeans import starts
from peakwise.peaks.saddle import bridges
from peakwise_kernels import gpu_of, move, select_backend
from tests import oracles
from tests.cuda.devices import replacing, use_emulator
from tests.cuda.test_estimators import ForeignArray, blobs
from tests.cuda.test_filter import KINDS, hard_points


def assert_assigns_exactly(X, all_centers):
    backend = select_backend("cuda")
    partition = backend.partition(backend.asarray(X), None)
    for centers in all_centers:
        expected = oracles.squared_distances(X, centers).argmin(axis=1)
        assert_array_equal(partition.assign(centers).get(), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [5, 17])
@pytest.mark.parametrize("kind", KINDS)
def test_assign_is_exact_where_bounds_are_hard(cupy, kind, n_columns, dtype):
    X = hard_points(kind, n_columns, dtype)
    nudged = np.nextafter(X[:161], X[161:322])

    assert_assigns_exactly(X, [X[:161], nudged, nudged[::-1], X[:33], X[:2]])


@pytest.mark.emulated
def test_older_cards_assign_wide_rows_with_the_plain_scan(monkeypatch):
    cupy, X = use_emulator(monkeypatch, capability=75), hard_points("random", 40, np.float32)

    assert_assigns_exactly(X, [X[:50], X[:50] * 0.99])
    assert cupy.machine.launches[-1].startswith("scan_leaves")


def test_sums_keep_what_float32_would_lose(cupy):
    X = np.tile(np.array([[2**25], [1], [3]], np.float32), (700, 1))

    partition = select_backend("cuda").partition(cupy.asarray(X), None)
    sums = partition.sums(cupy.zeros(len(X), np.int32), 1)[0]

    assert_array_equal(sums, [[X.sum(dtype=float) - 2100 * partition.origin[0], 2100, 2100]])


@pytest.mark.parametrize("device", ["auto", "cuda", "cpu"])
def test_device_arrays_in_give_device_arrays_out(cupy, device):
    X, weights = np.round(blobs(200, 20)), np.arange(200.0) % 4
    expected = KMeans(35, init=X[:35], device="cpu").fit(X, sample_weight=weights)
    points, start, shares = (ForeignArray(cupy.asarray(array)) for array in (X, X[:35], weights))

    model = KMeans(35, init=start, device=device).fit(points, sample_weight=shares)

    assert model.device_ == ("cpu" if device == "cpu" else "cuda:0")
    assert_array_equal(model.labels_.get(), expected.labels_, strict=True)
    assert_allclose(model.cluster_centers_.get(), expected.cluster_centers_, atol=1e-6, strict=True)
    assert_array_equal(model.predict(points).get(), expected.labels_)
    assert_array_equal(model.predict(X), expected.labels_)
    assert_array_equal(model.transform(points).get(), model.transform(X))
    assert model.score(points, sample_weight=shares) == pytest.approx(-expected.inertia_)
    assert_array_equal(model.partial_fit(points).labels_.get(), expected.partial_fit(X).labels_)


def test_host_arrays_in_give_host_arrays_out_and_rounds_are_reported(cupy):
    X, reports = blobs(90, 2), []

    def first_rows(rows, k, random_state):
        assert type(rows) is np.ndarray
        return rows[:k]

    model = KMeans(3, init=first_rows, n_init=1, device="cuda", progress=lambda *step: reports.append(step))
    model.fit(X)

    assert reports == [("rounds", done + 1, 300) for done in range(model.n_iter_)]
    results = model.labels_, model.cluster_centers_, model.predict(X), model.transform(X)
    assert {type(array) for array in results} == {np.ndarray}


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("init", "n_columns", "k", "kernel"),
    [
        ("k-means++", 3, 3, "scan_leaves<Trials"),
        ("density-peaks", 3, 3, "walk_tree"),
        ("random", 20, 33, "scan_filtered<Closest"),
    ],
)
def test_kernels_launch_and_rows_stay_on_the_device(monkeypatch, init, n_columns, k, kernel):
    cupy, n_rows = use_emulator(monkeypatch), 2000
    # Both as on many rows.
    monkeypatch.setattr(starts, "_MIN_JUDGES", 400)
    monkeypatch.setattr(bridges, "_ALL_ROWS", 0)
    X, machine = cupy.asarray(blobs(n_rows, n_columns)), cupy.machine
    model = KMeans(k, init=init, n_init=1, max_iter=3, random_state=0).fit(X[:100])  # with the self-checks
    machine.launches.clear()
    machine.downloads.clear()

    model.fit(X).predict(X)

    for name in (kernel, "measure_own", "sum_pieces", "measure_costs"):
        assert any(launched.startswith(name) for launched in machine.launches), name
    assert max(machine.downloads) < max(n_rows, 8 * k * (n_columns + 2) + 1)
    assert sum(machine.downloads) < X.nbytes / 2
    assert k > 3 or len(set(model.labels_.get()[:3])) == 3


@pytest.mark.emulated
def test_rows_are_sketched_once_and_guessed_only_after_long_moves(monkeypatch):
    cupy, X = use_emulator(monkeypatch), blobs(200, 20)
    partition = select_backend("cuda").partition(cupy.asarray(X), None)
    partition.assign(X[:40])

    def count_launches(centers):
        cupy.machine.launches.clear()
        partition.assign(centers)
        names = [name.partition("<")[0] for name in cupy.machine.launches]
        return names.count("make_sketch"), names.count("guess_centers")

    assert count_launches(X[:40] * 0.999) == (1, 0)
    assert count_launches(X[40:80]) == (1, 1)


@pytest.mark.emulated
def test_results_return_to_the_gpu_of_the_input(monkeypatch):
    use_emulator(monkeypatch)
    X = move(blobs(90, 2), 1)

    for device, worker in [("auto", "cuda:1"), ("cuda:0", "cuda:0")]:
        model = KMeans(3, metric="cosine", random_state=0, device=device).fit(X)

        assert model.device_ == worker
        results = model.labels_, model.cluster_centers_, model.predict(X), model.transform(X)
        assert set(map(gpu_of, results)) == {1}


@pytest.mark.emulated
@pytest.mark.parametrize(("k", "expected"), [(3, "cpu"), (30, "cuda:0")])
def test_auto_goes_by_the_work_of_the_rounds(monkeypatch, k, expected):
    use_emulator(monkeypatch)
    monkeypatch.setattr("peakwise_kernels.devices._GPU_TERMS", 50_000)
    X, model = blobs(90, 2), KMeans(k, random_state=0)

    assert model.fit(X).device_ == expected
    assert model.fit(sparse.csr_array(X)).device_ == "cpu"


def test_scikit_learns_checks(cupy):
    check_estimator(KMeans(2, device="cuda"), on_skip=None)


def test_sparse_rows_are_refused_on_a_named_gpu():
    with pytest.raises(ValueError, match="Sparse rows are clustered on the CPU"):
        KMeans(2, device="cuda").fit(sparse.eye_array(4))


@pytest.mark.emulated
def test_auto_finishes_on_the_cpu_when_a_kernel_is_wrong(monkeypatch):
    cupy, X = use_emulator(monkeypatch, edit_source=replacing("term : -term", "term : 0")), blobs(90, 2)

    with pytest.warns(RuntimeWarning, match="sums gave a wrong answer"):
        model = KMeans(3, random_state=0).fit(cupy.asarray(X))

    assert model.device_ == "cpu"
    assert_array_equal(model.labels_.get(), KMeans(3, random_state=0).fit_predict(X))
