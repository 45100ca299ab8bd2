"""The metrics that kernels know.

Kernels compare a *reduced* distance, which is cheaper than the distance and rises with it. It is built from
the differences of two rows column by column, each step rounded, so every backend gets the same bits.

| Name        | Rows                              | Reduced distance r            | Distance             |
|-------------|-----------------------------------|-------------------------------|----------------------|
| euclidean   |                                   | sum of squares                | √r                   |
| sqeuclidean |                                   | sum of squares                | r                    |
| cosine      | of length 1                       | sum of squares                | r / 2                |
| haversine   | of length 1                       | sum of squares                | 2 R asin(√r / 2)     |
| periodic    | within half a period of 0         | the same, the short way round | √r                   |
| manhattan   |                                   | sum of magnitudes             | r                    |
| chebyshev   |                                   | largest magnitude             | r                    |
"""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

MetricName: TypeAlias = Literal[
    "euclidean", "sqeuclidean", "cosine", "haversine", "periodic", "manhattan", "chebyshev"
]


class Metric(NamedTuple):
    name: MetricName = "euclidean"
    periods: tuple[float, ...] = ()  # for "periodic": one per column, infinite where it does not wrap
    sphere_radius: float = 1.0  # R, for "haversine"

    @property
    def sums_squares(self) -> bool:
        """Whether it orders pairs just as Euclidean distance does, and so can share its shortcuts."""
        return self.name in ("euclidean", "sqeuclidean", "cosine", "haversine")

    @property
    def is_squared(self) -> bool:
        """Whether its distances are squares of lengths, so that geometry needs their roots."""
        return self.name in ("sqeuclidean", "cosine")

    @property
    def scaling(self) -> tuple[float, float]:
        """The factor in its distance, and the limit at which that is cut off if rounding passes it."""
        if self.name == "cosine":
            return 0.5, 2.0
        return 2.0 * self.sphere_radius if self.name == "haversine" else 1.0, math.inf

    def finite_periods(self, dtype: Any) -> Any:
        """The largest number stands for infinity, which would make NaN of an infinite difference."""
        return np.minimum(self.periods, np.finfo(dtype).max).astype(dtype)

    def distance(self, reduced: Any) -> Any:
        """Of finite reduced distances on the host."""
        if self.name in ("euclidean", "periodic"):
            return np.sqrt(reduced)
        factor, largest = self.scaling
        if self.name == "haversine":
            return np.arcsin(np.minimum(np.sqrt(reduced) / 2, 1)) * factor
        return np.minimum(reduced * factor, largest)

    def reduce(self, xp: Any, differences: Any) -> Any:
        """The reduced distance for each row of differences, summed in any order: for samples of pairs."""
        if self.name == "manhattan":
            return xp.abs(differences).sum(axis=1)
        if self.name == "chebyshev":
            return xp.abs(differences).max(axis=1)
        if self.name == "periodic":
            direct = xp.abs(differences)
            differences = xp.minimum(direct, xp.asarray(self.finite_periods(direct.dtype)) - direct)
        return xp.einsum("ij,ij->i", differences, differences)


EUCLIDEAN = Metric()
