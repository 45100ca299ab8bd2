"""What every backend's Partition owes, against the dense definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import select_backend
from peakwise_kernels.cpu.centers import dense
from tests import oracles


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_columns", "k"), [(1, 3), (2, 150), (9, 40), (70, 50)])
@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_assign_is_exact_however_the_centers_move(monkeypatch, device, kind, n_columns, k, dtype):
    monkeypatch.setattr(dense, "suits_direct", lambda X, k: False)
    monkeypatch.setattr(dense, "_FUTILE", 1)
    follow_moving_centers(device, kind, n_columns, k, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_columns", "k"), [(1, 1), (2, 41), (9, 2), (70, 9), (203, 3)])
@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_assign_to_few_centers_is_exact(kind, n_columns, k, dtype):
    follow_moving_centers("cpu", kind, n_columns, k, dtype)


@pytest.mark.parametrize("far", [0, 1e7, 1e19, 1e30, 1e140])
@pytest.mark.parametrize("scale", [1e-120, 1e-21, 1, 1e19, 1e100])
@pytest.mark.parametrize("n_columns", [3, 203])
def test_assign_is_exact_beyond_float32(n_columns, scale, far):
    X = oracles.make_points("random", 300, n_columns) * scale
    X[200:] += far
    partition = select_backend("cpu").partition(X, None)

    for centers in (X[:4], X[197:202], X[198:203], X[199:202], X[200:203], X[:2]):
        assert_array_equal(partition.assign(centers), oracles.squared_distances(X, centers).argmin(axis=1))


@pytest.mark.parametrize("n_columns", [9, 700])
def test_close_calls_among_clear_ones_are_settled_exactly(n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(2500, n_columns)).astype(np.float32)
    centers = np.stack([X[0], X[0, ::-1]])
    # Every third row is as far from one as from the other, but for rounding.
    X[::3] += X[::3, ::-1]

    labels = select_backend("cpu").partition(X, None).assign(centers)

    assert_array_equal(labels, oracles.squared_distances(X, centers).argmin(axis=1))


@pytest.mark.parametrize("n_rows", [1, 2, 8, 9])
def test_the_origin_of_few_rows_is_their_median(n_rows):
    X = oracles.make_points("random", n_rows, 21)

    assert_array_equal(select_backend("cpu").partition(X, None).origin, np.sort(X, axis=0)[n_rows // 2])


def test_rounded_rows_are_given_up_where_they_decide_nothing():
    X = np.exp(4 * np.random.default_rng(0).normal(size=(600, 40))).astype(np.float32)
    partition = select_backend("cpu").partition(X, None)

    for centers in (X[:100], X[1:101]):
        assert_array_equal(partition.assign(centers), oracles.squared_distances(X, centers).argmin(axis=1))
    assert isinstance(partition.assigner, dense.DirectAssigner)


def follow_moving_centers(device, kind, n_columns, k, dtype):
    backend, X, random = (
        select_backend(device),
        oracles.make_points(kind, 700, n_columns, dtype),
        np.random.default_rng(0),
    )
    partition, centers = backend.partition(backend.asarray(X), None), X[:k].copy()

    for step in [0, 0, 1e-6, 1e-3, 0.01, 0.01, 0.01, 0.3, 1e7, 1, 0.01]:
        moving = random.random(k) < 0.5
        centers[moving] += (step * (X[random.integers(700, size=k)] - centers)[moving]).astype(dtype)
        centers = centers.clip(-1e14, 1e14)

        labels = backend.to_host(partition.assign(centers))

        assert_array_equal(
            labels, oracles.squared_distances(X, centers).argmin(axis=1), err_msg=f"step {step}"
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_follow_changing_labels(device, dtype):
    backend, random = select_backend(device), np.random.default_rng(0)
    X, weights = oracles.make_points("far", 9000, 11, dtype), random.integers(0, 4, 9000) / 2
    partition, previous = backend.partition(backend.asarray(X), backend.asarray(weights)), np.full(9000, -1)

    for share, afresh in [(1, False), (0.1, False), (0, False), (0.5, True), (0.01, False)]:
        labels = np.where(random.random(9000) < share, random.integers(4, size=9000), previous).astype(
            np.int32
        )
        columns = np.column_stack([(X - partition.origin) * weights[:, None], weights, weights > 0])

        sums, n_changed = partition.sums(backend.asarray(labels), 5, afresh=afresh)

        assert_array_equal(sums, [columns[labels == label].sum(axis=0) for label in range(5)])
        assert n_changed == (labels != previous).sum()
        previous = labels


def test_costs_distances_and_rows(device):
    backend, X = select_backend(device), oracles.make_points("random", 300, 19, np.float32)
    partition, labels = backend.partition(backend.asarray(X), None), np.arange(300, dtype=np.int32) % 7
    squared = oracles.squared_distances(X.astype(float), X[:7].astype(float))

    assert_allclose(
        backend.to_host(partition.costs(X[:7], backend.asarray(labels))), squared[range(300), labels], 1e-13
    )
    assert_allclose(backend.to_host(partition.distances(X[:7])), np.sqrt(squared), rtol=1e-6)
    assert_array_equal(partition.rows(np.array([5, 2, 5])), X[[5, 2, 5]])


@pytest.mark.parametrize("kind", oracles.AWKWARD_KINDS)
def test_seeding_keeps_the_best_candidate_and_draws_by_potential(device, kind):
    backend, X = select_backend(device), oracles.make_points(kind, 600, 5, np.float32)
    weights, random = np.arange(600) % 3 * 1.0, np.random.default_rng(0)
    squared = oracles.squared_distances(X.astype(float))
    seeding, closest = backend.partition(backend.asarray(X), backend.asarray(weights)).seeding(1), squared[1]

    for _ in range(12):
        potentials = closest * weights
        drawn = seeding.draw((np.arange(200) + 0.5) / 200)
        assert (potentials[drawn] > 0).all()
        shares = np.bincount(drawn, minlength=600) / 200
        assert np.abs(np.cumsum(shares - potentials / potentials.sum())).max() < 0.03

        candidates = random.choice(drawn, 15)
        seed = seeding.keep_best(candidates)
        closest, least = (
            np.minimum(closest, squared[seed]),
            (np.minimum(closest, squared[candidates]) @ weights).min(),
        )
        assert seed in candidates
        assert closest @ weights <= 1.03 * least


def test_seeding_says_when_every_row_is_a_seed(device):
    backend = select_backend(device)
    seeding = backend.partition(backend.asarray(np.array([[0.1], [0.7], [0.1], [0.7]])), None).seeding(0)

    assert seeding.keep_best(seeding.draw(np.array([0.0, 0.99]))) in (1, 3)
    assert_array_equal(seeding.draw(np.array([0.0, 0.5])), -1)
