import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as theirs

from peakwise.metrics import calinski_harabasz_score, silhouette_samples, silhouette_score
from tests import oracles
from tests.metric_cases import CASES, Case

EUCLIDEAN = Case("euclidean", np.float64)


def labels_for(n_rows, n_clusters):
    """Uneven, unordered, and with one row alone."""
    labels = np.arange(n_rows) % 3 + 3 * np.random.default_rng(0).integers(n_clusters // 3, size=n_rows)
    labels[5] = 999
    return labels


def test_worked_example(device):
    X, labels = np.array([0, 1, 2, 5, 6, 7, 8, 9, 14, 15])[:, None], [0, 0, 0, 1, 1, 1, 1, 1, 2, 2]

    assert silhouette_score(X, labels, device=device) == pytest.approx(0.710241, abs=1e-6)
    assert calinski_harabasz_score(X, labels, device=device) == pytest.approx(61.488, abs=1e-3)


@pytest.mark.parametrize("n_clusters", [3, 90])
@pytest.mark.parametrize("case", [EUCLIDEAN, Case("euclidean", np.float32), *CASES], ids=str)
def test_silhouettes_agree_with_scikit_learn(device, case, n_clusters):
    X, labels = case.rows(290), labels_for(290, n_clusters)
    distances = case.distances(X)
    expected = theirs.silhouette_samples(distances, labels, metric="precomputed")

    assert_allclose(
        silhouette_samples(X, labels, device=device, **case.options), expected, atol=case.rtol / 10
    )
    assert_allclose(silhouette_samples(distances, labels, metric="precomputed", device=device), expected)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_silhouettes_far_from_the_origin(metric):
    X, labels = oracles.make_points("tied", 400, 2, np.float32), labels_for(400, 6)
    expected = theirs.silhouette_samples(X.astype(float), labels, metric=metric)

    assert_allclose(silhouette_samples(X + 2**20, labels, metric=metric), expected, atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_equal_rows_have_no_silhouette(metric):
    assert_array_equal(silhouette_samples(np.full((101, 2), 0.1), np.arange(101) < 30, metric=metric), 0)


@pytest.mark.parametrize(("n_rows", "n_clusters"), [(1024, 3), (1601, 60)])
def test_silhouettes_over_several_blocks(n_rows, n_clusters):
    X, labels = EUCLIDEAN.rows(n_rows), labels_for(n_rows, n_clusters)

    assert_allclose(silhouette_samples(X, labels), theirs.silhouette_samples(X, labels), atol=1e-10)


def test_silhouettes_repeat_on_any_number_of_threads_in_little_memory():
    X, labels = EUCLIDEAN.rows(6000), labels_for(6000, 3000)
    alone = silhouette_samples(X, labels, n_jobs=1)

    tracemalloc.start()
    together = silhouette_samples(X, labels, n_jobs=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert_array_equal(together, alone)
    assert peak < 12e6  # the sums per row and cluster alone would take 120 MB


def test_a_sample_is_that_of_scikit_learn():
    X, labels, options = EUCLIDEAN.rows(300), labels_for(300, 3), {"sample_size": 50, "random_state": 4}

    assert silhouette_score(X, labels, **options) == pytest.approx(
        theirs.silhouette_score(X, labels, **options)
    )


@pytest.mark.parametrize("shape", [(40_000, 3, 9), (500, 70, 300)], ids=str)
def test_calinski_harabasz_agrees_with_scikit_learn_at_any_offset(device, shape):
    X, labels = oracles.make_points("tied", *shape[:2], np.float32), labels_for(shape[0], shape[2])
    expected = theirs.calinski_harabasz_score(X.astype(float), labels)

    assert calinski_harabasz_score(X + 2**20, labels, device=device) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("noise", ["cluster", "drop"])
def test_a_common_fill_value_costs_the_other_clusters_no_digits(device, noise):
    X, labels = EUCLIDEAN.rows(400).copy(), np.where(np.arange(400) < 300, -1, np.arange(400) % 2)
    X[:300] = 2.0**70
    kept = (labels >= 0) | (noise == "cluster")

    score = calinski_harabasz_score(X, labels, noise=noise, device=device)
    samples = silhouette_samples(X, labels, metric="sqeuclidean", noise=noise, device=device)

    assert score == pytest.approx(theirs.calinski_harabasz_score(X[kept], labels[kept]))
    assert_allclose(samples[300:], theirs.silhouette_samples(X[300:], labels[300:], metric="sqeuclidean"))


def test_calinski_harabasz_without_scatter():
    assert calinski_harabasz_score([[0.1]] * 3 + [[0.7]] * 3, [0, 0, 0, 1, 1, 1]) == 1


def test_noise_is_a_cluster_unless_dropped(device):
    X, labels = EUCLIDEAN.rows(90), np.arange(90) % 4 - 1
    kept = labels >= 0

    samples = silhouette_samples(X, labels, noise="drop", device=device)

    assert_array_equal(np.isnan(samples), ~kept)
    assert_allclose(samples[kept], theirs.silhouette_samples(X[kept], labels[kept]))
    for score in (silhouette_score, calinski_harabasz_score):
        peer = getattr(theirs, score.__name__)
        assert score(X, labels, device=device) == pytest.approx(peer(X, labels))
        assert score(X, labels, noise="drop", device=device) == pytest.approx(peer(X[kept], labels[kept]))


@pytest.mark.parametrize("score", [silhouette_score, calinski_harabasz_score])
@pytest.mark.parametrize(
    ("labels", "noise", "message"),
    [
        ([0, 0, 0], "cluster", "There are 1 among 3"),
        ([0, 1, 2], "cluster", "There are 3 among 3"),
        ([-1, -1, -1], "drop", "There are 0 among 0"),
        ([0, 1], "cluster", "3 rows, but there are 2 labels"),
        ([0, 0, 1], "singletons", "must be one of 'cluster', 'drop'"),
    ],
)
def test_bad_labels(score, labels, noise, message):
    with pytest.raises(ValueError, match=message):
        score(np.eye(3), labels, noise=noise)


def test_a_sparse_graph_has_no_silhouette():
    with pytest.raises(ValueError, match="need them all"):
        silhouette_score(sparse.csr_array(1 - np.eye(3)), [0, 0, 1], metric="precomputed")
