"""The tiny cases that the self-checks share."""

from collections.abc import Callable, Iterator

import numpy as np

from ..backend import Array, Graph
from ..metric import Metric
from .backend import CudaBackend
from .catalog import Unit

# What was computed, the device's answer, and the right one.
Answers = Iterator[tuple[str, Array, Array]]
Check = Callable[[CudaBackend, Unit], Answers]
N_ROWS = 150


def small_case(unit: Unit, n_columns: int) -> tuple[Array, Metric, Array]:
    """Rows, a metric and the distances. Every sum is exact, many are tied, and none passes a diameter."""
    X = np.random.default_rng(0).integers(-4, 4, (N_ROWS, n_columns)).astype(unit.dtype) / 32
    metric = Metric(unit.metric, (0.25,) * n_columns if unit.metric == "periodic" else ())
    differences = (X[:, None] - X).reshape(-1, n_columns).astype(np.float64)
    return X, metric, metric.distance(metric.reduce(np, differences)).reshape(N_ROWS, N_ROWS)


def line_graph(backend: CudaBackend, unit: Unit) -> Graph:
    """Of the points 0, 1 and 3."""
    distances, indices = np.array([[1, 3], [1, 2], [2, 3]], unit.dtype), np.array([[1, 2], [0, 2], [1, 0]])
    return Graph(backend.asarray(distances), backend.asarray(indices))
