"""Sizes at which offsets and grids overflow. The emulator rehearses each on a small input."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise import DBSCAN, DensityPeaks, KMeans, knn_graph
from tests import oracles
from tests.cuda.devices import use_emulator, use_real_gpu


@pytest.fixture(
    params=[
        pytest.param(5000, id="rehearsal", marks=pytest.mark.emulated),
        pytest.param(1, id="cuda", marks=[pytest.mark.gpu, pytest.mark.slow]),
    ]
)
def shrunk(request, monkeypatch):
    """CuPy, and what to divide the rows by."""
    return use_real_gpu() if request.param == 1 else use_emulator(monkeypatch), request.param


def test_more_than_two_to_the_31_values(shrunk):
    cupy, divisor = shrunk
    n_rows, random = 3_000_000 // divisor, np.random.default_rng(0)
    # Sums of two small tables are distinct rows, with no 9 GB on the host.
    coarse, fine = (random.standard_normal((n, 768), np.float32) for n in (n_rows // 200, 200))
    X = (cupy.asarray(coarse / 4)[:, None] + cupy.asarray(fine)).reshape(n_rows, 768)
    X[-1] = X[-1] + 1000

    model = DensityPeaks(centers=[0, n_rows - 1], n_neighbors=4).fit(X)

    labels, parent = model.labels_.get(), int(model.parent_[-1])
    assert np.flatnonzero(labels == 1).tolist() == [n_rows - 1]
    assert float(model.delta_[-1]) == np.sqrt(oracles.squared_distances(X[-1:].get(), X[parent][None].get()))


def test_more_rows_than_the_second_grid_axis_could_hold(shrunk):
    X = oracles.make_points("tied", 4_200_000 // shrunk[1], 2, np.float32)

    on_cpu, on_gpu = (DensityPeaks(5, centers="gamma", device=device).fit(X) for device in ("cpu", "cuda"))

    assert_array_equal(on_gpu.parent_, on_cpu.parent_)
    assert_array_equal(on_gpu.labels_, on_cpu.labels_)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(2_000_000, 3), (60_000, 100)])
def test_a_full_card_repeats_the_cpus_bits(shrunk, n_rows, n_columns):
    """A race that the sanitizers miss would show as a difference between runs."""
    X = oracles.make_points("random", max(n_rows // shrunk[1], 200), n_columns, np.float32)
    expected, labels = knn_graph(X, 16, device="cpu"), DensityPeaks(device="cuda").fit_predict(X)

    for _ in range(3):
        assert_array_equal(knn_graph(X, 16, device="cuda"), expected)
        assert_array_equal(DensityPeaks(device="cuda").fit_predict(X), labels)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(1_000_000, 3), (300_000, 40)])
def test_k_means_repeats_to_the_bit(shrunk, n_rows, n_columns):
    cupy, divisor = shrunk
    X = np.random.default_rng(0).random((n_rows // divisor, n_columns), np.float32)
    model, points = KMeans(40, max_iter=50, random_state=0), cupy.asarray(X)

    fits = {model.fit(points).cluster_centers_.get().tobytes() for _ in range(20 if divisor == 1 else 2)}

    assert len(fits) == 1
    assert_array_equal(model.labels_.get(), model.set_params(device="cpu").predict(X))


@pytest.mark.parametrize(("n_rows", "n_columns", "eps"), [(3_000_000, 3, 0.02), (60_000, 20, 2.6)])
def test_dbscan_repeats_the_cpus_labels(shrunk, n_rows, n_columns, eps):
    """The emulator's threads are never pre-empted, so only a card can lose a link to a race."""
    X = oracles.make_points("random", max(n_rows // shrunk[1], 200), n_columns, np.float32)
    model = DBSCAN(eps * shrunk[1] ** (1 / n_columns), min_samples=3, device="cpu")
    expected = model.fit_predict(X)

    for _ in range(10 if shrunk[1] == 1 else 2):
        assert_array_equal(model.set_params(device="cuda").fit_predict(X), expected)


def test_k_means_sums_do_not_stall_in_float32(shrunk):
    n_rows = 20_000_000 // shrunk[1]

    model = KMeans(1, device="cuda").fit(np.tile(np.array([[1], [3]], np.float32), (n_rows // 2, 1)))

    assert (model.cluster_centers_.item(), model.inertia_) == (2, n_rows)
