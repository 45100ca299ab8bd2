from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

from peakwise import CWStream
from peakwise.stream import cw_stream
from peakwise.stream.peak_start import density_peaks
from peakwise_kernels import select_backend
from tests.stream.definitions import blobs, far_centers, fuzzy_rounds, memberships


def feed(model, centers, n_chunks, seed=0, n_rows=400):
    """The last chunk's agreement with the truth."""
    for chunk in range(n_chunks):
        X, truth = blobs(centers, n_rows, (seed, chunk))
        model.partial_fit(X)
    return adjusted_rand_score(truth, model.labels_)


@pytest.mark.parametrize("restart", [False, True])
def test_the_worked_example(device, restart):
    model = CWStream(2, init=[[0], [10]], restart=restart, device=device)

    model.partial_fit([[0], [1], [9], [10]])
    assert_allclose(model.cluster_centers_.ravel(), [0.5, 9.5])
    assert_allclose(model.cluster_weights_, [2, 2])
    model.partial_fit([[2], [3], [11]])
    assert_allclose(model.cluster_centers_.ravel(), [1.543295, 10.029286], atol=1e-6)
    assert_allclose(model.cluster_weights_, [3.834008, 2.834008], atol=1e-6)


@pytest.mark.parametrize("m", [1.05, 2])
def test_the_published_method_follows_its_definition(m):
    truth = far_centers(4, 3) / 5
    model, centers, weights = (
        CWStream(4, m=m, init=truth, restart=False, tol=0, max_iter=5),
        truth,
        np.zeros(4),
    )

    for chunk, dt in enumerate([1, 1, 3.5, 0]):
        X = blobs(truth + chunk / 4, 100, chunk)[0]
        model.partial_fit(X, dt=dt)
        points, heft = np.vstack([X, centers]), np.append(np.ones(100), weights * 2 ** (-dt / 8))
        centers = fuzzy_rounds(points, heft, centers, m, 5)
        weights = heft @ memberships(points, centers, m)
        assert_allclose(model.cluster_centers_, centers, atol=1e-10)
        assert_allclose(model.cluster_weights_, weights)
        assert_array_equal(model.labels_, model.predict_proba(X).argmax(axis=1))


def test_the_start_is_the_rows_with_the_largest_gamma():
    X = blobs(far_centers(5, 2), 300)[0]
    distances, radius = cdist(X, X), np.sort(pdist(X))[round(0.02 * 300 * 299 / 2) - 1]
    density = (distances < radius).sum(axis=1) - 1
    order = np.argsort(-density, kind="stable")
    gamma = [np.inf] + [density[row] * distances[row, order[:at]].min() for at, row in enumerate(order) if at]

    peaks = density_peaks(select_backend("cpu"), X, 5, None, None, rough=False)

    assert sorted(map(tuple, peaks)) == sorted(map(tuple, X[order[np.argsort(gamma)[-5:]]]))


@pytest.mark.parametrize("restart", [False, True])
def test_weight_is_conserved_through_jumps_and_empty_chunks(restart):
    model, total = CWStream(5, restart=restart), 0

    for chunk, n_rows in enumerate([300, 200, 0, 7, 300, 1, 250]):
        model.partial_fit(blobs(far_centers(5, seed=chunk // 2), n_rows, chunk)[0])
        total = n_rows + total * 2**-0.125
        assert_allclose(model.cluster_weights_.sum(), total)
        assert len(model.labels_) == n_rows


@pytest.mark.parametrize("seed", range(3))
def test_clusters_that_jump_are_followed_and_the_others_keep_their_numbers(device, seed):
    before, model = far_centers(8, seed=seed), CWStream(device=device)
    after = np.vstack([far_centers(3, seed=seed + 9), before[3:]])
    feed(model, before, 3 if device == "cuda" else 20)
    numbers = model.predict(before)

    assert feed(model, after, 1, seed=1) == 1
    assert_array_equal(model.predict(after[3:]), numbers[3:])
    assert set(model.restarted_) == set(numbers[:3])


def test_the_published_method_misses_a_jump():
    before, model = far_centers(8), CWStream(restart=False)
    feed(model, before, 10)

    assert feed(model, np.vstack([far_centers(3, seed=9), before[3:]]), 10, seed=1) < 0.9
    assert model.n_restarts_ == 0


@pytest.mark.parametrize("n_clusters", [6, "auto"])
def test_a_cluster_that_appears_is_followed(n_clusters):
    centers, model = far_centers(6), CWStream(n_clusters)
    feed(model, centers[:5], 20)

    assert feed(model, centers, 1, seed=1) == 1
    assert model.n_clusters_ == 6


def test_a_steady_or_drifting_stream_keeps_its_numbers():
    centers, model = far_centers(8), CWStream()
    feed(model, centers, 40)
    numbers = model.predict(centers)

    for chunk in range(30):
        assert feed(model, centers + 0.3 * chunk, 1, seed=chunk) == 1
    assert_array_equal(model.predict(centers + 0.3 * 29), numbers)
    assert model.n_restarts_ == 0


def test_attempts_that_gain_little_grow_rare_but_a_jump_is_still_followed(monkeypatch):
    attempts, model = Mock(wraps=cw_stream.restart), CWStream(30)
    monkeypatch.setattr(cw_stream, "restart", attempts)
    random = np.random.default_rng(0)

    for _ in range(100):
        model.partial_fit(random.normal(size=(1000, 1)) + 5 * random.integers(12, size=(1000, 1)))
    n_attempts = attempts.call_count
    model.partial_fit(np.vstack([random.uniform(0, 55, (900, 1)), random.normal(70, 0.3, (100, 1))]))

    assert n_attempts < 50
    assert np.abs(model.cluster_centers_ - 70).min() < 0.5


def test_a_rough_start_is_repaired_where_sources_take_turns_and_some_are_rare():
    truth = np.arange(2000) % 8
    truth[[5, 300, 700, 1100, 1500]] = 8
    X = far_centers(9)[truth] + np.random.default_rng(0).normal(size=(2000, 10))

    assert adjusted_rand_score(truth, CWStream(9).partial_fit(X).labels_) == 1


def test_a_long_burst_of_near_copies_takes_no_other_centre():
    centers, model = far_centers(4), CWStream(4)
    feed(model, centers, 3)
    numbers = model.predict(centers)

    for chunk in range(80):
        model.partial_fit(centers[0] + np.random.default_rng(chunk).integers(2, size=(100, 10)) * 0.01)

    assert_array_equal(model.predict(centers), numbers)
    assert model.n_restarts_ == 0


@pytest.mark.parametrize(("n_outliers", "distance"), [(1, 50), (1, 1e3), (2, 1e6), (15, 1e12)])
def test_outliers_take_no_centre_and_hide_no_jump(device, n_outliers, distance):
    centers, model = far_centers(4), CWStream(4, device=device)
    feed(model, centers, 3)
    X, truth = blobs(centers, 400, seed=5)
    X[:n_outliers] = distance * np.random.default_rng(0).normal(size=(n_outliers, 10))

    assert_array_equal(model.partial_fit(X).labels_, model.predict(X))
    assert adjusted_rand_score(truth[n_outliers:], model.labels_[n_outliers:]) == 1
    assert model.n_restarts_ == 0
    assert feed(model, np.vstack([far_centers(1, seed=9), centers[1:]]), 1, seed=1) == 1


def test_a_small_far_group_has_a_centre_until_it_has_faded():
    centers, model = far_centers(4), CWStream(4)
    feed(model, centers, 3)
    X = blobs(centers, 400, seed=5)[0]
    X[:8] = blobs(centers[:1] + 1e6, 8)[0]

    labels = model.partial_fit(X).labels_

    assert_array_equal(np.flatnonzero(labels == labels[0]), np.arange(8))
    assert feed(model, centers, 45, seed=1) == 1


def test_sorted_rows_with_a_constant_column_end_with_every_cluster():
    X, truth = blobs(np.column_stack([far_centers(6), np.zeros(6)]), 6000)
    X[:, -1], order = 3, np.argsort(truth)

    model = CWStream(6, chunk_size=500).fit(X[order])

    assert adjusted_rand_score(truth, model.predict(X)) > 0.99


@pytest.mark.parametrize("restart", [False, True])
def test_a_stream_may_begin_with_copies_of_one_row(restart):
    centers, model = far_centers(4), CWStream(4, restart=restart)

    model.partial_fit(np.tile(centers[0], (500, 1)))
    assert (model.n_clusters_, set(model.labels_)) == (1, {0})
    assert feed(model, centers, 1) == 1
    assert model.predict(centers)[0] == 0


def test_rare_rows_among_many_copies_are_found():
    X = np.zeros((12_000, 2))
    X[[1, 6, 8]] = [[9, 0], [0, 9], [9, 9]]

    assert CWStream(4, restart=False).partial_fit(X).cluster_weights_.tolist().count(1) == 3


def test_chunks_may_change_their_type():
    centers, model = far_centers(3), CWStream(3)
    feed(model, centers, 1)
    X, truth = blobs(centers, 100)

    assert adjusted_rand_score(truth, model.partial_fit(X.astype(np.float32)).labels_) == 1
    assert model.cluster_centers_.dtype == np.float64


@pytest.mark.parametrize(("n_before", "n_after"), [(3, 60), (50, 110)])
def test_clusters_are_found_again_after_a_chunk_of_garbage(n_before, n_after):
    centers, model = far_centers(4), CWStream(4)
    feed(model, centers, n_before)
    X = blobs(centers, 400, seed=5)[0]
    X[:60] = 1e6 * np.random.default_rng(0).normal(size=(60, 10))

    model.partial_fit(X)

    assert feed(model, centers, n_after, seed=1) == 1


def test_rare_clusters_beside_near_copies_are_no_outliers():
    centers, model, random = far_centers(3), CWStream(4), np.random.default_rng(0)

    for chunk in range(8):
        X, truth = blobs(centers, 40, chunk)
        model.partial_fit(np.vstack([X[: 40 * (chunk > 2)], random.normal(0, 1e-3, (1000, 10))]))

    assert adjusted_rand_score(truth, model.labels_[:40]) == 1
