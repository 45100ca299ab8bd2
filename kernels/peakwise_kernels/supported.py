"""The operations that other programs may rely on. Unlike a Backend's, they check all that they are given."""

import math
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from .backend import Array, Graph, Progress
from .devices import select_backend
from .inputs import as_points
from .metric import Metric
from .residence import gpu_of, move

# The others need their rows prepared.
PlainMetric: TypeAlias = Literal["euclidean", "sqeuclidean", "manhattan", "chebyshev"]
ExactRoute: TypeAlias = Literal["auto", "kdtree", "tiles"]

_TREE_COLUMNS = 10


def distance_matrix(
    X: Any,
    Y: Any = None,
    *,
    metric: PlainMetric = "euclidean",
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """The distance from each row of X to each row of Y, or of X itself."""
    measure, rows = _metric(metric), as_points(X, "X")
    others = rows if Y is None else _same_width(Y, "Y", rows.shape[1])
    dtype = np.promote_types(rows.dtype, others.dtype)
    backend = select_backend(device, n_jobs, progress, rows, measure)
    with backend.activate():
        backend.require_memory(len(rows) * len(others) * dtype.itemsize, "Pass X in blocks of rows.")
        tables = [backend.asarray(table).astype(dtype, copy=False) for table in (rows, others)]
        return move(backend.distances(tables[0], None if Y is None else tables[1], measure), gpu_of(rows))


def nearest_centers(
    X: Any, centers: Any, *, device: str = "auto", n_jobs: int | None = None, progress: Progress | None = None
) -> Array:
    """The number of the centre with the least Euclidean distance to each row, ties to the first."""
    rows = as_points(X, "X")
    centers = move(_same_width(centers, "centers", rows.shape[1]), None)
    dtype = np.promote_types(rows.dtype, centers.dtype)
    backend = select_backend(device, n_jobs, progress, rows, n_centers=len(centers))
    with backend.activate():
        backend.require_memory(3 * rows.size * dtype.itemsize + 64 * len(rows), "Pass X in blocks of rows.")
        partition = backend.partition(backend.asarray(rows).astype(dtype, copy=False), None)
        return move(partition.assign(centers.astype(dtype)), gpu_of(rows))


class SearchIndex:
    """Exact searches among a copy of the rows of X. Several threads may use one at once.

    Results are by row of X and name rows of X. They are NumPy arrays, or CuPy arrays for input on a GPU.
    """

    def __init__(
        self,
        X: Any,
        *,
        metric: PlainMetric = "euclidean",
        route: ExactRoute = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        _check_choice("route", route, ExactRoute)
        measure, rows = _metric(metric), as_points(X, "X")
        if route == "auto":
            route = "kdtree" if rows.shape[1] <= _TREE_COLUMNS else "tiles"
        self._backend = backend = select_backend(device, n_jobs, progress, rows, measure)
        self._home, self._dtype, (self._n_rows, self._n_columns) = gpu_of(rows), rows.dtype, rows.shape
        with backend.activate():
            backend.require_memory(3 * rows.nbytes + 32 * len(rows), "Pass fewer rows, or float32.")
            self._index = backend.build_index(backend.asarray(rows), route, measure)

    @property
    def device(self) -> str:
        return self._backend.device

    def neighbors(self, k: int) -> Graph:
        """Distances and numbers of each row's k nearest other rows, nearest first, ties to the first."""
        self._check_lists(self._n_rows, k, self._n_rows - 1)
        with self._backend.activate():
            found = self._backend.neighbors(self._index, int(k), input_order=True)
            return Graph(*(move(part, self._home) for part in found))

    def query(self, points: Any, k: int) -> Graph:
        """The same for new points, which must be exact in the index's type."""
        queries = _same_width(points, "points", self._n_columns)
        self._check_lists(len(queries), k, self._n_rows)
        with self._backend.activate():
            cast = self._in_own_type(self._backend.asarray(queries))
            distances, positions = self._backend.query(self._index, cast, int(k))
            return Graph(
                *(move(part, gpu_of(queries)) for part in (distances, self._index.order.take(positions)))
            )

    def count_within(self, radius: float) -> Array:
        """For each row, the rows at most `radius` away, itself included."""
        beyond = math.nextafter(_radius(radius), math.inf)
        with self._backend.activate():
            return self._by_row(self._backend.weight_within(self._index, None, beyond))

    def components(self, radius: float) -> Array:
        """For each row, the first row that a chain of steps of at most `radius` leads to."""
        backend, radius = self._backend, _radius(radius)
        with backend.activate():
            roots = backend.link_within(self._index, backend.xp.ones(self._n_rows, bool), radius)
            return self._by_row(self._index.order.take(roots))

    def _by_row(self, values: Array) -> Array:
        positions = self._backend.positions(self._index.order, self._n_rows)
        return move(values.take(positions).astype(np.int32, copy=False), self._home)

    def _check_lists(self, n_queries: int, k: object, most: int) -> None:
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= most:
            raise ValueError(f"k must be a whole number from 1 to {most:,}, not {k!r}.")
        # Through all tiles, every list is held twice, with keys as wide as its distances.
        n_bytes = n_queries * (
            int(k) * (3 * self._dtype.itemsize + 4) + 3 * self._dtype.itemsize * self._n_columns
        )
        self._backend.require_memory(n_bytes, "Ask for fewer neighbours.")

    def _in_own_type(self, points: Array) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            cast = points.astype(self._dtype, copy=False)
        if points.itemsize > cast.itemsize and (
            bool((cast != points).any()) or as_points(cast, "points", sets_scale=False).dtype != cast.dtype
        ):
            raise ValueError("points do not fit this float32 index. Round them, or index float64 rows.")
        return cast


def _check_choice(name: str, value: object, choices: Any) -> None:
    if not isinstance(value, str) or value not in get_args(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, get_args(choices)))}, not {value!r}.")


def _metric(name: PlainMetric) -> Metric:
    _check_choice("metric", name, PlainMetric)
    return Metric(name)


def _radius(radius: object) -> float:
    if isinstance(radius, bool) or not isinstance(radius, Real) or not 0 <= float(radius) < math.inf:
        raise ValueError(f"radius must be a finite number of at least 0, not {radius!r}.")
    return float(radius)


def _same_width(values: Any, name: str, n_columns: int) -> Array:
    points = as_points(values, name, sets_scale=False)
    if points.shape[1] != n_columns:
        raise ValueError(f"{name} has {points.shape[1]:,} columns, but X has {n_columns:,}.")
    return points
