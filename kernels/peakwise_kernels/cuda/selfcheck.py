"""Runs each family of kernels on a tiny case with known answers before its first use on a device."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..backend import Array, DeviceError, Graph, Route
from .backend import CudaBackend
from .catalog import Unit
from .gpu import Gpu
from .launcher import Launcher

# What was computed, the device's answer, and the right one.
Answers = Iterator[tuple[str, Array, Array]]
_K = 5


def verify(gpu: Gpu, unit: Unit) -> None:
    """Raise DeviceError unless this unit compiles, runs and is right. The verdict is remembered."""
    if unit not in gpu.verdicts:
        with gpu.activate():
            gpu.verdicts[unit] = _find_fault(gpu, unit)
    if fault := gpu.verdicts[unit]:
        raise DeviceError(
            f"The {unit.dtype} kernels of {unit.family}.cu failed their self-check on {gpu.name} "
            f"({gpu.model}): {fault}"
        )


def _find_fault(gpu: Gpu, unit: Unit) -> str | None:
    backend = CudaBackend(Launcher(gpu, None, unit.tiling), None)
    try:
        for name, found, expected in CHECKS[unit.family](backend, unit.dtype):
            if not np.allclose(backend.to_host(found), expected, rtol=1e-5, atol=0):
                return f"{name} gave a wrong answer."
    except MemoryError:
        raise  # says nothing about the kernels
    except Exception as error:  # compiling and launching fail in many ways
        return f"{type(error).__name__}: {error}"
    return None


def _whole_numbers(n_rows: int, n_columns: int, dtype: Any) -> Array:
    """Small enough that every squared distance is exact, and many are tied."""
    return np.random.default_rng(0).integers(0, 8, (n_rows, n_columns)).astype(dtype)


def _search(backend: CudaBackend, X: Array, route: Route) -> Answers:
    index = backend.build_index(backend.asarray(X), route)
    order = backend.to_host(index.order)
    yield "build_index", backend.asarray(np.sort(order)), np.arange(len(X))
    distances = np.sqrt(((X[:, None] - X) ** 2).sum(axis=2, dtype=np.float64))
    np.fill_diagonal(distances, np.inf)
    found = backend.neighbors(index, _K, input_order=True)
    yield "neighbors", found.indices, distances.argsort(axis=1, kind="stable")[:, :_K]
    yield "neighbors", found.distances, np.sort(distances, axis=1)[:, :_K]

    # From here on by position. The radius lies halfway between two squared distances.
    distances, radius = (
        distances[order][:, order],
        float(np.sqrt(round(np.quantile(distances, 0.1) ** 2) + 0.5)),
    )
    weights, labels, near = np.arange(1.0, len(X) + 1), np.arange(len(X)) % 3, distances < radius
    values = backend.asarray(weights)
    yield "weight_within", backend.weight_within(index, values, radius), near @ weights + weights
    expected = np.where(near & (labels[:, None] != labels), weights, -np.inf).max(axis=1)
    highest = backend.highest_foreign_value(index, backend.asarray(labels), values, radius)
    yield "highest_foreign_value", highest, expected
    if index.filter is None:
        expected = np.exp(-((distances / radius) ** 2)) @ weights
        yield "gaussian_sum", backend.gaussian_sum(index, values, radius), expected


def _check_searches(backend: CudaBackend, dtype: Any) -> Answers:
    X = _whole_numbers(150, 3, dtype)
    yield from _search(backend, X, "kdtree")
    yield from _search(backend, X, "tiles")
    matrix = backend.distances(backend.asarray(X[:40]), backend.asarray(X))
    yield "distances", matrix, np.linalg.norm(X[:40, None] - X, axis=2)


def _check_filter(backend: CudaBackend, dtype: Any) -> Answers:
    yield from _search(backend, _whole_numbers(150, 70, dtype), "tiles")


def _check_rows(backend: CudaBackend, dtype: Any) -> Answers:
    X = backend.asarray(np.array([[1, 2], [2, 1], [1, 2], [0, 2], [2, 1]], dtype))
    yield "first_occurrences", backend.first_occurrences(X), [0, 1, 0, 3, 1]
    # The points 0, 1 and 3 on a line.
    distances, indices = np.array([[1, 3], [1, 2], [2, 3]], dtype), np.array([[1, 2], [0, 2], [1, 0]])
    graph = Graph(backend.asarray(distances), backend.asarray(indices))
    yield "neighbor_distances", backend.neighbor_distances(graph, None, 2)[0], [2, 1.5, 2.5]
    yield "listed_parents", backend.listed_parents(graph, backend.asarray(np.array([1, 0, 2])))[1], [1, -1, 1]


def _check_labels(backend: CudaBackend, dtype: Any) -> Answers:
    labels, values = backend.asarray(np.arange(600) % 2), backend.asarray(np.arange(600.0))
    yield "sum_per_label", backend.sum_per_label(labels, values, 3), [89700, 90000, 0]
    yield "max_per_label", backend.max_per_label(labels, values, 3), [598, 599, -np.inf]


CHECKS: dict[str, Callable[[CudaBackend, Any], Answers]] = {
    "rows": _check_rows,
    "labels": _check_labels,
    "searches": _check_searches,
    "filter": _check_filter,
}
