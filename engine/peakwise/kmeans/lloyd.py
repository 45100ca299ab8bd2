"""Lloyd's rounds, step for step as scikit-learn takes them. Centres are few, so they stay on the host."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Partition, move, spill

from ..distances.spaces import row_blocks
from .parts import Parts, Result, Tally

# A row this close to its centre, relative to its length, is on it but for the rounding of the mean.
_ON_CENTER = 1e-13


class Solution(NamedTuple):
    centers: Array
    labels: Array
    inertia: float
    n_rounds: int
    tally: Tally


@dataclass
class Problem(Parts):
    """Rows to be clustered that are in one array: all of them, or a `Part`."""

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


def run_rounds(
    problem: Parts, centers: Array, max_rounds: int, tolerance: float, report: Callable[[int, int], None]
) -> Solution:
    """Stop when no label changes, or the centres' squared moves add up to `tolerance` at most."""
    for n_rounds in range(1, max_rounds + 1):
        (sums, n_changed), previous = problem.sums(centers, afresh=n_rounds == 1), centers
        centers, moves = _move_centers(problem, sums, previous)
        report(n_rounds, n_changed)
        if (n_changed == 0 and n_rounds > 1) or moves <= tolerance:
            break
    centers = _move_centers(problem, problem.sums(previous, afresh=True)[0], previous)[0]
    tally = problem.tally(problem.sums(centers)[0])
    return Solution(centers, problem.labels(centers), problem.total_cost(centers), n_rounds, tally)


def _move_centers(problem: Parts, sums: Array, centers: Array) -> tuple[Array, float]:
    if np.count_nonzero(sums[:, -1]) < len(sums):
        _fill_empty(problem, sums, centers)
    return problem.means(sums, centers)


def _fill_empty(problem: Parts, sums: Array, centers: Array) -> None:
    """Hand each empty cluster one of the rows that are farthest from their centres."""
    empty = np.flatnonzero(sums[:, -1] == 0)
    numbers, costs, donors, weights = problem.farthest(centers, len(empty))
    if len(numbers) == 0:
        return
    rows = problem.rows(numbers).astype(np.float64)
    for taker, donor, row, weight, cost in zip(empty, donors, rows, weights, costs, strict=False):
        if cost > _ON_CENTER**2 * (row @ row):
            sums[taker] = np.append((row - problem.origin) * weight, [weight, 1])
            sums[donor] -= sums[taker]
