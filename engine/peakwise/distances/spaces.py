"""A space puts users' rows into the form in which kernels measure its metric."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend, Index, Metric

from ..validation import check_points

_VALUES_PER_BLOCK = {"cpu": 1 << 16, "cuda": 1 << 24}
# Leaves room for a quarter turn that was rounded to float32.
_ANGLE_SLACK = 1 + 1e-6


def row_blocks(backend: Backend, n_rows: int, row_size: int) -> Iterator[slice]:
    """Runs of rows whose temporary arrays stay in a CPU's cache, or keep a GPU busy."""
    step = max(16, _VALUES_PER_BLOCK[backend.device.partition(":")[0]] // row_size)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def map_rows(
    backend: Backend, X: Array, convert: Callable[[Array], Array], n_columns: int, dtype: Any
) -> Array:
    """Convert blocks of rows in float64. Equal rows must stay equal, wherever in a block they stand."""
    result = backend.xp.empty((len(X), n_columns), dtype)
    for rows in row_blocks(backend, *X.shape):
        result[rows] = convert(X[rows].astype(np.float64))
    return result


class Space:
    """Rows are measured as they are."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def check(self, X: Any, estimator: Any = None, *, reset: bool = True) -> Array:
        """As `check_points`. Without `reset`, these are new rows, to be measured against earlier ones."""
        return check_points(X, estimator, reset=reset)

    def job(self, X: Array) -> Array | None:
        """What `device="auto"` goes by, for these checked rows."""
        return X

    def fit(self, backend: Backend, X: Array, weights: Array | None = None) -> Array:
        """Take from checked rows whatever the metric depends on, and embed them."""
        return self.embed(backend, X)

    def embed(self, backend: Backend, X: Array) -> Array:
        """Checked rows as points on the device."""
        return backend.asarray(X)

    def embed_new(self, backend: Backend, X: Array, dtype: Any) -> Array:
        """Checked rows as queries among fitted points of this type."""
        points = self.embed(backend, X)
        if points.itemsize >= np.dtype(dtype).itemsize:
            # A value that the fitted precision cannot square is far from every row, wherever it is put.
            limit = math.sqrt(float(np.finfo(dtype).max) / points.shape[1]) / 4
            points = points.clip(-limit, limit)
        return points.astype(dtype, copy=False)

    def most_neighbors(self, backend: Backend, index: Index) -> float:
        """How long neighbour lists can be, where the space sets a limit."""
        return math.inf

    def searches(self, backend: Backend) -> Backend:
        """The backend that can measure these points."""
        return backend

    def paired(self, backend: Backend, first: Array, second: Array) -> Array:
        """On the host, the distance of each point in `first` to its fellow in `second`."""
        return self.metric.distance(backend.to_host(self.metric.reduce(backend.xp, first - second)))


def require_directions(has_direction: Array) -> None:
    if not bool(has_direction.all()):
        raise ValueError(
            f"The row at index {int(has_direction.argmin())} is all zeros, so it has no direction and no "
            "cosine distance. Drop such rows."
        )


class Directions(Space):
    def embed(self, backend: Backend, X: Array) -> Array:
        xp, X = backend.xp, backend.asarray(X)
        require_directions(X.any(axis=1))

        def normalize(rows: Array) -> Array:
            # Scaled first, a row's squares cannot underflow, and its exact multiples become equal to it.
            rows = rows / xp.abs(rows).max(axis=1)[:, None]
            return rows / xp.sqrt((rows * rows).sum(axis=1))[:, None]

        return map_rows(backend, X, normalize, X.shape[1], X.dtype)


class Sphere(Space):
    """Latitudes and longitudes become unit vectors, in float64: float32 would blur the Earth by a metre."""

    def __init__(self, metric: Metric, degrees: bool) -> None:
        super().__init__(metric)
        self.turn = 360 if degrees else math.tau

    def embed(self, backend: Backend, X: Array) -> Array:
        xp, X = backend.xp, backend.asarray(X)
        self._check_angles(xp, X)

        def to_vectors(rows: Array) -> Array:
            latitude = rows[:, 0] * (math.tau / self.turn)
            longitude = wrap(xp, rows[:, 1], self.turn) * (math.tau / self.turn)
            # A pole is one point, though the cosine of a rounded right angle is not 0.
            ring = xp.where(xp.abs(rows[:, 0]) < self.turn / 4, xp.cos(latitude), 0)
            return xp.stack([ring * xp.cos(longitude), ring * xp.sin(longitude), xp.sin(latitude)], axis=1)

        return map_rows(backend, X, to_vectors, 3, np.float64)

    def _check_angles(self, xp: Any, X: Array) -> None:
        if X.shape[1] != 2:
            raise ValueError(f"Haversine takes 2 columns, latitude and then longitude, not {X.shape[1]}.")
        for column, (name, limit) in enumerate([("latitude", self.turn / 4), ("longitude", self.turn)]):
            extreme = float(X[int(xp.abs(X[:, column]).argmax()), column])
            if abs(extreme) > limit * _ANGLE_SLACK:
                in_radians = "radians. For degrees, pass metric_params={'degrees': True}"
                raise ValueError(
                    f"A {name} of {extreme:g} is beyond ±{limit:.4g}. Haversine takes latitude and then "
                    f"longitude, in {'degrees' if self.turn == 360 else in_radians}."
                )


class Torus(Space):
    def fit(self, backend: Backend, X: Array, weights: Array | None = None) -> Array:
        if len(periods := self.metric.periods) not in (1, X.shape[1]):
            raise ValueError(f"There are {len(periods)} periods, but X has {X.shape[1]} columns.")
        self.metric = self.metric._replace(periods=periods * (X.shape[1] // len(periods)))
        return self.embed(backend, X)

    def embed(self, backend: Backend, X: Array) -> Array:
        xp, X = backend.xp, backend.asarray(X)
        exact, rounded = (backend.asarray(self.metric.finite_periods(dtype)) for dtype in (float, X.dtype))

        def wrap_columns(rows: Array) -> Array:
            # Rounding to the points' type can land on the seam, which has two names.
            rows = wrap(xp, rows, exact).astype(X.dtype)
            return xp.where(rows == rounded / 2, -rows, rows)

        return map_rows(backend, X, wrap_columns, X.shape[1], X.dtype)


def wrap(xp: Any, values: Array, period: Array | float) -> Array:
    """Into [-period / 2, period / 2). No step rounds, as a move into [0, period) would."""
    rest = xp.fmod(values, period)
    return rest - xp.where(rest >= period / 2, period, 0) + xp.where(rest < -period / 2, period, 0)
