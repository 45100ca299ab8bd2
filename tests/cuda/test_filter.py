"""The tensor-core filter changes no bit of any result, on inputs chosen to break its bound."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels import select_backend
from peakwise_kernels.cuda import filter as filtering
from peakwise_kernels.cuda.backend import CudaBackend
from peakwise_kernels.cuda.catalog import Tiling
from peakwise_kernels.cuda.gpu import find_gpu
from peakwise_kernels.cuda.launcher import Launcher
from tests import oracles
from tests.cuda.devices import replacing, use_emulator

N_ROWS = 333
THIRDS = (np.arange(N_ROWS) % 3 - 1).astype(np.float32)[:, None]


def hard_points(kind, n_columns, dtype):
    random = np.random.default_rng(5)
    X = random.normal(size=(N_ROWS, n_columns))
    if kind == "tight clumps":  # float16 cannot tell a clump's rows apart
        X = X[random.integers(0, 3, N_ROWS)] + X * 1e-3
    elif kind == "exact halves":  # all error is the tensor cores'
        X = np.round(X / 2) + 1000 * THIRDS
    elif kind == "outlier":  # all other rows underflow in float16
        X[7] *= 1e12
    elif kind == "uneven columns":
        X *= np.logspace(-6, 3, n_columns)
    elif kind == "denormal squares":
        X *= 3e-23 if dtype == np.float32 else 2e-162
    else:
        X = oracles.make_points(kind, N_ROWS, n_columns)
    return X.astype(dtype)


def unverified_backend(**options):
    return CudaBackend(Launcher(find_gpu(), None, **options), None)


def find_neighbors(backend, X, k=7):
    graph = backend.neighbors(backend.build_index(backend.asarray(X), "tiles"), k)
    return [backend.to_host(part) for part in graph]


KINDS = ["tight clumps", "exact halves", "outlier", "uneven columns", "denormal squares"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [17, 130])
@pytest.mark.parametrize("kind", [*KINDS, "duplicates", "far"])
def test_neighbors_are_exact(cupy, kind, n_columns, dtype):
    X = hard_points(kind, n_columns, dtype)

    assert_array_equal(find_neighbors(select_backend("cuda"), X), oracles.nearest_rows(X, 7))


def rounded_apart():
    """Rows that float16 rounds down, and queries above them that it rounds up."""
    X = hard_points("random", 17, np.float32) / 1000 + THIRDS * np.float32(1024.49)
    return X, X[THIRDS[:, 0] > 0] + np.float32(476.02)


def far_outside():
    X = hard_points("random", 20, np.float32)
    return X, X[:40] * np.logspace(0, 16, 40, dtype=np.float32)[:, None]


def find_nearest(backend, X, queries):
    index = backend.build_index(backend.asarray(X), "tiles")
    return [part.get() for part in backend.query(index, backend.asarray(queries), 3)]


@pytest.mark.parametrize("make_case", [rounded_apart, far_outside])
def test_queries_are_exact(cupy, make_case):
    X, queries = make_case()

    assert_array_equal(find_nearest(select_backend("cuda"), X, queries), oracles.nearest_rows(X, 3, queries))


@pytest.mark.emulated
def test_the_bound_needs_its_term_for_float16(monkeypatch):
    use_emulator(monkeypatch, edit_source=replacing("error_factor * error", "0"))
    X, queries = rounded_apart()

    assert (find_nearest(unverified_backend(), X, queries)[1] != oracles.nearest_rows(X, 3, queries)[1]).any()


@pytest.mark.emulated
def test_the_bound_needs_its_term_for_the_tensor_cores(monkeypatch):
    use_emulator(monkeypatch)
    monkeypatch.setattr(filtering, "INSTRUCTION_ERROR", filtering.INSTRUCTION_ERROR / 16)
    X = hard_points("exact halves", 17, np.float32)

    assert (find_neighbors(unverified_backend(), X)[1] != oracles.nearest_rows(X, 7)[1]).any()


@pytest.mark.parametrize("tiling", [Tiling(128, 256, 2, 4, 2), Tiling(32, 64, 3, 1, 4)], ids=str)
def test_other_tilings_give_the_same(cupy, tiling):
    backend = unverified_backend(tiling=tiling)

    for X in (hard_points("tied", 3, np.float32), hard_points("tied", 70, np.float32)):
        assert_array_equal(find_neighbors(backend, X), oracles.nearest_rows(X, 7))


@pytest.mark.emulated
def test_older_cards_use_the_plain_kernel(monkeypatch):
    cupy, X = use_emulator(monkeypatch, capability=75), hard_points("random", 40, np.float32)

    assert_array_equal(find_neighbors(select_backend("cuda"), X), oracles.nearest_rows(X, 7))
    assert cupy.machine.launches[-1].startswith("scan_leaves")
