"""The kernels of fuzzy memberships against their definition, on every device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import select_backend
from peakwise_kernels.cpu.memberships import blend as cpu_blend
from peakwise_kernels.cuda.memberships import blend as cuda_blend
from tests import oracles
from tests.stream.definitions import blobs, far_centers, fuzzy_rounds, memberships

SHAPES = [(1, 1, 1), (3, 2, 3), (37, 9, 5), (700, 3, 70), (130, 37, 6)]


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-11)])
@pytest.mark.parametrize("m", [1.05, 1.37, 2.0, 3.0])
@pytest.mark.parametrize(("n_rows", "n_columns", "k"), SHAPES)
def test_a_step_follows_the_definition(device, n_rows, n_columns, k, m, dtype, error):
    random, backend = np.random.default_rng(0), select_backend(device)
    X, weights = random.normal(size=(n_rows, n_columns)).astype(dtype), random.uniform(0.1, 9, n_rows)
    centers = X[:k].copy()
    shares, squares = memberships(X, centers, m), oracles.squared_distances(X, centers)

    blend = backend.memberships.blend(backend.asarray(X), backend.asarray(weights), m, 0)
    step = blend.step(centers)

    assert_allclose(step.centers, fuzzy_rounds(X, weights, centers, m, 1), atol=error)
    assert_allclose(step.weights, weights @ shares, rtol=error)
    assert_allclose(step.inertia, weights @ squares.min(axis=1), rtol=error)
    after = weights @ (shares**m * oracles.squared_distances(X, step.centers)).sum(axis=1)
    assert_allclose(step.objective - step.gain, after, rtol=10 * error, atol=error)
    assert_allclose(step.objective, weights @ (shares**m * squares).sum(axis=1), rtol=error)
    assert_array_equal(backend.to_host(blend.labels), squares.argmin(axis=1))
    assert_array_equal(backend.to_host(blend.costs), squares.min(axis=1))
    table = backend.memberships.table(backend.asarray(X), centers, m)
    assert_allclose(backend.to_host(table), shares, atol=error)


def test_a_row_on_two_equal_centres_is_shared_and_a_centre_without_rows_stays(device):
    backend, centers = select_backend(device), np.array([[1.0], [1], [5], [1e9]])

    step = backend.memberships.blend(backend.asarray(centers[:3]), None, 1.05, 1e-7).step(centers)

    assert_array_equal(step.weights, [1, 1, 1, 0])
    assert_array_equal(step.centers, centers)


@pytest.mark.parametrize("pace", [0.001, 0.03, 1])
def test_earlier_steps_change_no_result(pace):
    centers, random = far_centers(70, 3) / 2, np.random.default_rng(0)
    X, backend = blobs(centers, 900)[0], select_backend("cpu")
    blend = backend.memberships.blend(X, None, 1.05, 1e-7)

    for _ in range(12):
        centers = centers + random.normal(size=centers.shape) * pace * (random.random((70, 1)) < 0.2)
        fresh = backend.memberships.blend(X, None, 1.05, 1e-7)
        assert_allclose(blend.step(centers).centers, fresh.step(centers).centers, rtol=1e-13)
        assert_array_equal(blend.labels, fresh.labels)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-9)])
def test_centres_that_come_from_afar_are_measured_again(dtype, error):
    random = np.random.default_rng(0)
    X, weights = blobs(far_centers(21, 11), 500)[0].astype(dtype), random.uniform(0.1, 9, 500)
    X[:40], X[40] = X[0], 1e9
    blend, centers = select_backend("cpu").memberships.blend(X, weights, 1.05, 1e-12), X[30:51].copy()

    for _ in range(10):
        step, squares = blend.step(centers), oracles.squared_distances(X, centers)

        assert_allclose(step.weights, weights @ memberships(X, centers, 1.05), atol=10 * error)
        assert_array_equal(blend.labels, squares.argmin(axis=1))
        assert_array_equal(blend.costs, squares.min(axis=1))
        centers = step.centers
        centers[random.integers(21, size=2)] = X[random.integers(500)], X[0] + 1e12


def test_blocks_and_threads_change_no_result(device, monkeypatch):
    X, centers = blobs(far_centers(5) / 9, 1203)[0], far_centers(5) / 9
    monkeypatch.setattr(cpu_blend, "TERMS_PER_BLOCK", 9000)
    monkeypatch.setattr(cuda_blend, "_ENTRIES_PER_BATCH", 2500)

    backends = [select_backend(device, n_jobs) for n_jobs in (1, 3)]
    steps = [each.memberships.blend(each.asarray(X), None, 2.0, 0).step(centers) for each in backends]

    assert_array_equal(steps[0].centers, steps[1].centers)
    assert_allclose(steps[0].centers, fuzzy_rounds(X, np.ones(len(X)), centers, 2, 1), atol=1e-12)
