"""Rows to be clustered that are in one array."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend, Partition, move, spill

from ..distances.spaces import row_blocks
from .parts import Parts, Result


@dataclass
class Problem(Parts):
    """All rows, or a `Part` of them."""

    backend: Backend
    X: Array
    weights: Array | None
    spherical: bool
    home: int | None
    start: int = 0  # the number of its first row among all
    assigned: tuple[Array, Array] | None = field(default=None, init=False)  # centres, and the labels
    seeded: tuple[Array, Array] | None = field(default=None, init=False)  # seeds, and the least costs

    @cached_property
    def partition(self) -> Partition:
        return self.backend.partition(self.X, self.weights)

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    @property
    def dtype(self) -> Any:
        return self.X.dtype

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    @property
    def origin(self) -> Array:
        return self.partition.origin

    def each(self, step: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [step(self, *arguments)]

    def labels(self, centers: Array) -> Array:
        labels = spill.zeros(self.shape[0], np.int32, self.backend.xp)
        labels[:] = self.nearest(centers)
        return labels

    def all_rows(self) -> Array:
        return move(self.X, self.home)

    def gathered(self, backend: Backend) -> Partition:
        return self.partition if backend is self.backend else super().gathered(backend)

    def take(self, numbers: Array) -> tuple[Array, Array | None]:
        return self.X[numbers], None if self.weights is None else self.weights[numbers]

    def rows(self, numbers: Array) -> Array:
        return self.partition.rows(numbers)

    def nearest(self, centers: Array) -> Array:
        """As `Partition.assign`, at no cost for the very array that it was given last."""
        if self.assigned is None or self.assigned[0] is not centers:
            self.assigned = None
            self.assigned = centers, self.partition.assign(centers)
        return self.assigned[1]

    def inertia(self, centers: Array, labels: Array) -> float:
        costs = self.partition.costs(centers, labels)
        if self.weights is not None:
            costs *= self.weights
        # Between unit rows, half the squared distance is the cosine distance.
        return float(costs.sum()) / (2 if self.spherical else 1)

    def runs(self) -> Iterator[slice]:
        """Of rows so few that a few more arrays with an entry for each do not count."""
        return row_blocks(self.backend, self.shape[0], 4)

    def holds(self, numbers: Array) -> Array:
        return (numbers >= self.start) & (numbers < self.start + self.shape[0])

    def hand_over(self, array: Array) -> Array:
        """An array that a step returns."""
        return array


class Part(Problem):
    """One of several, perhaps on another machine."""

    def hand_over(self, array: Array) -> Array:
        return self.backend.to_host(array)
