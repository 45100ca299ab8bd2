"""Metrics and scores on arrays that are on the device already."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakwise as pw
from tests.cuda.devices import use_emulator
from tests.metric_cases import CASES, Case

LABELS = np.arange(400) % 3


@pytest.mark.parametrize("case", CASES, ids=str)
def test_results_stay_on_the_device_and_equal_the_cpus(cupy, case):
    X = case.rows(400)
    rows, labels = cupy.asarray(X), cupy.asarray(LABELS)

    matrix = pw.pairwise_distances(rows, **case.options)
    samples = pw.metrics.silhouette_samples(rows, labels, **case.options)
    predicted = pw.DensityPeaks(3, **case.options).fit(rows).predict(rows)

    assert_allclose(matrix.get(), pw.pairwise_distances(X, device="cpu", **case.options), rtol=case.rtol / 10)
    assert_allclose(samples.get(), pw.metrics.silhouette_samples(X, LABELS, **case.options), atol=1e-6)
    assert_array_equal(predicted.get(), pw.DensityPeaks(3, **case.options).fit_predict(X))


def test_a_matrix_a_graph_and_labels_on_the_device(cupy):
    X = Case("euclidean", np.float32).rows(400)
    rows, expected = cupy.asarray(X), pw.DensityPeaks(3, n_neighbors=9).fit_predict(X)
    model = pw.DensityPeaks(3, n_neighbors=9, metric="precomputed")

    labels = model.fit_predict(pw.pairwise_distances(rows))

    assert_array_equal(labels.get(), expected)
    assert pw.metrics.adjusted_rand_score(labels, model.fit_predict(pw.knn_graph(rows, 9))) > 0.95
    assert pw.metrics.calinski_harabasz_score(rows, labels) == pytest.approx(
        pw.metrics.calinski_harabasz_score(X, expected)
    )


@pytest.mark.emulated
@pytest.mark.parametrize("case", CASES, ids=str)
def test_kernels_do_the_work_and_rows_are_not_copied_back(monkeypatch, case):
    cupy = use_emulator(monkeypatch)
    rows = cupy.asarray(case.rows(400))

    def work():
        pw.pairwise_distances(rows, **case.options)
        pw.knn_graph(rows, 5, **case.options)
        pw.metrics.silhouette_samples(rows, np.arange(400) % 50, **case.options)

    work()  # the self-checks copy their answers back
    cupy.machine.launches.clear()
    cupy.machine.downloads.clear()
    work()

    for kernel in ("fill_matrix", "Nearest", "ClusterMeans"):
        assert any(kernel in name for name in cupy.machine.launches)
    assert max(cupy.machine.downloads, default=0) < 100
