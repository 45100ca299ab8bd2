"""Whole estimators on a GPU: the CPU's answers, and arrays that stay where they are."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from peakwise import DensityPeaks, knn_graph
from peakwise.peaks.saddle import bridges
from peakwise_kernels import borrowed, gpu_of
from tests import oracles
from tests.cuda.devices import replacing, use_emulator, use_real_gpu

FITTED_ARRAYS = ["labels_", "density_", "delta_", "parent_", "center_indices_"]


class ForeignArray:
    """Like a torch or JAX array: all it shares with CuPy is DLPack."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


def blobs(n_rows, n_columns, dtype=np.float32):
    return (
        oracles.make_points("random", n_rows, n_columns, dtype)
        + (np.arange(n_rows) % 3 * 9).astype(dtype)[:, None]
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [2, 20])
@pytest.mark.parametrize(
    "options",
    [{}, {"n_clusters": 6}, {"n_clusters": 4, "density": "cutoff", "centers": "gamma", "halo": True}],
    ids=str,
)
def test_whole_numbers_get_the_cpus_labels_and_numbering(cupy, options, n_columns, dtype):
    X = np.round(blobs(600, n_columns, dtype) * 2)

    on_cpu, on_gpu = (DensityPeaks(device=device, **options).fit(X) for device in ("cpu", "cuda"))

    assert on_gpu.device_ == "cuda:0"
    for name in FITTED_ARRAYS:
        assert type(getattr(on_gpu, name)) is np.ndarray
        assert_array_equal(getattr(on_gpu, name), getattr(on_cpu, name), strict=True)


@pytest.mark.parametrize(
    ("seed", "n_rows", "n_columns", "side"), [(7, 100, 3, 4), (7, 200, 2, 9), (9, 200, 2, 9)]
)
def test_equal_valleys_and_equal_gaps_are_cut_as_on_the_cpu(cupy, seed, n_rows, n_columns, side):
    random = np.random.default_rng(seed)
    X = random.integers(0, side, (n_rows, n_columns)) + random.integers(0, 3, (n_rows, 1)) * 2.0 * side

    on_cpu, on_gpu = (DensityPeaks(device=device).fit(X) for device in ("cpu", "cuda"))

    for n_clusters in (None, 2, 3, 6, 12):
        assert_array_equal(on_gpu.cut(n_clusters), on_cpu.cut(n_clusters))


@pytest.mark.parametrize("device", ["auto", "cuda", "cpu"])
def test_device_arrays_in_give_device_arrays_out(cupy, device):
    X, weights = blobs(300, 2), np.arange(300.0) % 4
    expected = DensityPeaks(3, halo=True, device="cpu").fit(X, sample_weight=weights)
    points, model = ForeignArray(cupy.asarray(X)), DensityPeaks(3, halo=True, device=device)

    model.fit(points, sample_weight=ForeignArray(cupy.asarray(weights)))

    assert model.device_ == ("cpu" if device == "cpu" else "cuda:0")
    for name in [*FITTED_ARRAYS, "halo_"]:
        assert_array_equal(getattr(model, name).get(), getattr(expected, name))
    assert_array_equal(model.cut(2).get(), expected.cut(2))
    assert_array_equal(
        model.cut(centers=model.center_indices_).get(), expected.cut(centers=expected.center_indices_)
    )
    assert_array_equal(model.predict(points).get(), expected.predict(X))
    assert_array_equal(model.predict(X), expected.predict(X))
    assert_array_equal(
        [part.get() for part in knn_graph(points, 4, device=device)], oracles.nearest_rows(X, 4)
    )


def test_scikit_learns_checks(cupy):
    check_estimator(DensityPeaks(device="cuda"), on_skip=None)


def test_a_foreign_array_is_borrowed_on_the_current_stream(cupy):
    points = ForeignArray(cupy.asarray(blobs(100, 2)))
    cupy.cuda.get_current_stream().synchronize()

    with cupy.cuda.Stream(non_blocking=True) as stream, borrowed(points) as array:
        assert array.data.ptr == points.array.data.ptr
        assert_array_equal(knn_graph(points, 3).indices.get(), oracles.nearest_rows(array.get(), 3)[1])

    assert points.streams == [stream.ptr] * 2


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "jax.dlpack"])
def test_torch_and_jax_arrays_come_in(monkeypatch, library):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    cupy, X = use_real_gpu(), blobs(300, 2)
    points = pytest.importorskip(library).from_dlpack(cupy.asarray(X))

    assert_array_equal(DensityPeaks().fit(points).labels_.get(), DensityPeaks(device="cpu").fit(X).labels_)


def test_strided_and_integer_device_arrays(cupy):
    X = oracles.make_points("tied", 200, 3, np.int32)

    graph = knn_graph(cupy.asarray(X.T, order="C").T, 4)

    assert_array_equal(graph.distances.get(), oracles.nearest_rows(X.astype(float), 4)[0], strict=True)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[0, 1], [2, np.nan]]), "NaN at row 1, column 1"),
        (np.array([[0, 1], [-np.inf, 3]]), "infinity at row 1, column 0"),
        (np.array([[1e200], [0]]), "overflow"),
        (np.zeros(3), r"2D .*\(3,\)"),
        (np.zeros((0, 2)), r"\(0, 2\)"),
        (np.zeros((3, 2), complex), "complex"),
    ],
)
def test_bad_device_arrays_are_refused(cupy, X, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks().fit(cupy.asarray(X))


def test_predict_counts_the_columns_of_a_device_array(cupy):
    model = DensityPeaks().fit(cupy.asarray(blobs(60, 2)))

    with pytest.raises(ValueError, match="3 features"):
        model.predict(cupy.zeros((5, 3)))


@pytest.mark.emulated
@pytest.mark.parametrize(("n_columns", "loop"), [(3, "walk_tree"), (20, "scan_filtered")])
def test_kernels_launch_and_rows_stay_on_the_device(monkeypatch, n_columns, loop):
    cupy, n_rows = use_emulator(monkeypatch), 2000
    monkeypatch.setattr(bridges, "_ALL_ROWS", 0)  # as on many rows, where only peaks look for other parts
    X, machine = cupy.asarray(blobs(n_rows, n_columns)), cupy.machine
    DensityPeaks().fit(X[:100])  # with the self-checks
    machine.launches.clear()
    machine.downloads.clear()

    model = DensityPeaks().fit(X)
    model.cut(2)
    model.predict(X[:100])

    assert {loop, "hash_rows", "listed_parents"} <= {name.partition("<")[0] for name in machine.launches}
    assert max(machine.downloads) < n_rows
    assert sum(machine.downloads) < X.nbytes / 2


@pytest.mark.emulated
@pytest.mark.parametrize(("device", "worker"), [("auto", "cuda:1"), ("cuda:0", "cuda:0")])
def test_results_return_to_the_gpu_of_the_input(monkeypatch, device, worker):
    cupy = use_emulator(monkeypatch)
    with cupy.cuda.Device(1):
        X = cupy.asarray(blobs(90, 2))

    model = DensityPeaks(halo=True, device=device).fit(X)

    assert model.device_ == worker
    assert {gpu_of(array) for array in (model.labels_, model.halo_, model.cut(2), model.predict(X))} == {1}


@pytest.mark.emulated
def test_auto_checks_the_kernels_of_the_jobs_metric(monkeypatch):
    cupy = use_emulator(
        monkeypatch, edit_source=lambda code: code.replace("METRIC Manhattan", "METRIC Chebyshev")
    )

    with pytest.warns(RuntimeWarning, match="wrong answer"):
        assert DensityPeaks(metric="manhattan").fit(cupy.asarray(blobs(90, 2))).device_ == "cpu"


@pytest.mark.emulated
def test_auto_finishes_on_the_cpu_when_a_kernel_is_wrong(monkeypatch):
    cupy, X = (
        use_emulator(monkeypatch, edit_source=replacing("delta[row] = nearest;", "return;")),
        blobs(90, 2),
    )

    with pytest.warns(RuntimeWarning, match="listed_parents gave a wrong answer"):
        model = DensityPeaks().fit(cupy.asarray(X))

    assert model.device_ == "cpu"
    assert_array_equal(model.labels_.get(), DensityPeaks().fit(X).labels_)
