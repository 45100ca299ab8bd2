"""The metrics as pieces of the tile loop. `metric.py` defines them."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..backend import Array
from ..metric import Metric
from .jit import inlined, method
from .vectors import Vector, absolute, broadcast, full_like, maximum, sqrt, where


class Measure(Protocol):
    """A named tuple with these methods, which are compiled into the loop."""

    def add_column(self, total: Vector, column: int, direct: Vector, opposite: Vector) -> Vector:
        """Take one column's difference, `direct`, into a reduced distance.

        Going round a period saves `opposite`: the same difference for a row, the other extreme for a box.
        Rows and boxes round through these same steps, so a box never seems farther than a row in it.
        """

    def distance(self, reduced: Vector) -> Vector:
        """Infinity stays infinite."""

    def scaled_square(self, reduced: Vector, scale: float) -> Vector:
        """(distance * scale)²"""


add_column, distance, scaled_square = method("add_column"), method("distance"), method("scaled_square")


def _add_square(self: Any, total: Vector, column: int, direct: Vector, opposite: Vector) -> Vector:
    return total + direct * direct


def _root(self: Any, reduced: Vector) -> Vector:
    return sqrt(reduced)


def _unchanged(self: Any, reduced: Vector) -> Vector:
    return reduced


def _scale_reduced(self: Any, reduced: Vector, scale: float) -> Vector:
    return reduced * full_like(reduced, scale * scale)


def _square_distance(self: Any, reduced: Vector, scale: float) -> Vector:
    scaled = distance(self, reduced) * full_like(reduced, scale)
    return scaled * scaled


class Euclidean(NamedTuple):
    add_column, distance, scaled_square = _add_square, _root, _scale_reduced  # type: ignore[misc]


class Squared(NamedTuple):
    factor: float
    largest: float

    add_column, scaled_square = _add_square, _square_distance  # type: ignore[misc]

    def distance(self, reduced: Vector) -> Vector:
        return _at_most(reduced * full_like(reduced, self.factor), self.largest)


class Arc(NamedTuple):
    diameter: float

    add_column, scaled_square = _add_square, _square_distance  # type: ignore[misc]

    def distance(self, reduced: Vector) -> Vector:
        angle = _arcsine(_at_most(sqrt(reduced) * full_like(reduced, 0.5), 1.0))
        finite = reduced < full_like(reduced, np.inf)
        return where(finite, angle * full_like(reduced, self.diameter), reduced)


class Periodic(NamedTuple):
    periods: Array

    distance, scaled_square = _root, _scale_reduced  # type: ignore[misc]

    def add_column(self, total: Vector, column: int, direct: Vector, opposite: Vector) -> Vector:
        direct, around = absolute(direct), broadcast(self.periods, column) - absolute(opposite)
        shorter = where(around < direct, around, direct)
        return total + shorter * shorter


class Manhattan(NamedTuple):
    distance, scaled_square = _unchanged, _square_distance  # type: ignore[misc]

    def add_column(self, total: Vector, column: int, direct: Vector, opposite: Vector) -> Vector:
        return total + absolute(direct)


class Chebyshev(NamedTuple):
    distance, scaled_square = _unchanged, _square_distance  # type: ignore[misc]

    def add_column(self, total: Vector, column: int, direct: Vector, opposite: Vector) -> Vector:
        return maximum(total, absolute(direct))


def measure_for(metric: Metric, dtype: Any) -> Any:
    """The `Measure` of a metric, for points of this type."""
    if metric.is_squared:
        return Squared(*metric.scaling)
    if metric.name == "haversine":
        return Arc(metric.scaling[0])
    if metric.name == "periodic":
        return Periodic(metric.finite_periods(dtype))
    return {"euclidean": Euclidean, "manhattan": Manhattan, "chebyshev": Chebyshev}[metric.name]()


@inlined
def _at_most(values: Vector, limit: float) -> Vector:
    """Undoes rounding past a metric's largest distance, and leaves infinity, which means no row."""
    limits = full_like(values, limit)
    return where((values > limits) & (values < full_like(values, np.inf)), limits, values)


# Of arcsin(x) / x in x², highest power first: enough for float64 up to x = 1/2.
_ARCSINE_SERIES = np.array([math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in reversed(range(24))])


@inlined
def _arcsine(x: Vector) -> Vector:
    half = full_like(x, 0.5)
    # arcsin(x) = π/2 - 2 arcsin(√((1 - x) / 2)) brings the upper half into the series' range.
    upper = x > half
    square = where(upper, half - half * x, x * x)
    series = full_like(x, 0)
    for term in range(len(_ARCSINE_SERIES)):
        series = series * square + full_like(x, _ARCSINE_SERIES[term])
    angle = series * where(upper, sqrt(square), x)
    return where(upper, full_like(x, np.pi / 2) - (angle + angle), angle)
