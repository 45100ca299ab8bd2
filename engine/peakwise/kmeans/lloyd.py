"""Lloyd's rounds, step for step as scikit-learn takes them. Centres are few, so they stay on the host."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Partition

# A row this close to its centre, relative to its length, is on it but for the rounding of the mean.
_ON_CENTER = 1e-13


class Tally(NamedTuple):
    """The rows that each centre has been given."""

    means: Array  # float64 and of any length, unlike the centres, so that later rows can be added
    totals: Array  # of their weights

    def plus(self, other: "Tally") -> "Tally":
        totals = self.totals + other.totals
        share = (other.totals / np.where(totals > 0, totals, 1))[:, None]
        return Tally(self.means * (1 - share) + other.means * share, totals)


class Solution(NamedTuple):
    centers: Array
    labels: Array
    inertia: float
    n_rounds: int
    tally: Tally


@dataclass
class Problem:
    """Rows to be clustered. With `spherical` they have unit length, and so do their centres."""

    backend: Backend
    X: Array
    weights: Array | None
    spherical: bool
    home: int | None  # the GPU that the caller's rows are on, where results go too

    @cached_property
    def partition(self) -> Partition:
        return self.backend.partition(self.X, self.weights)

    def mean_variance(self) -> float:
        """Of the columns, without weights."""
        plain = self.partition if self.weights is None else self.backend.partition(self.X, None)
        labels = self.backend.xp.zeros(self.X.shape[0], np.int32)
        mean = plain.origin + plain.sums(labels, 1)[0][:, :-2] / len(labels)
        return float(plain.costs(mean, labels).mean() / self.X.shape[1])

    def inertia(self, centers: Array, labels: Array) -> float:
        costs = self.partition.costs(centers, labels)
        total = float((costs if self.weights is None else costs * self.weights).sum())
        # Between unit rows, half the squared distance is the cosine distance.
        return total / 2 if self.spherical else total

    def tally(self, sums: Array) -> Tally:
        occupied = (sums[:, -1] > 0) & (sums[:, -2] > 0)
        means = sums[:, :-2] / np.where(occupied, sums[:, -2], 1)[:, None] + self.partition.origin
        return Tally(means, sums[:, -2] * occupied)

    def centers(self, tally: Tally, previous: Array) -> Array:
        """A centre with no rows, or with no direction, stays where it was."""
        means, occupied = tally.means, tally.totals > 0
        if self.spherical:
            lengths = np.linalg.norm(means, axis=1)
            occupied &= lengths > 0
            means = means / np.where(occupied, lengths, 1)[:, None]
        if not occupied.all():
            means = np.where(occupied[:, None], means, previous)
        return means.astype(self.X.dtype, copy=False)


def run_rounds(
    problem: Problem, centers: Array, max_rounds: int, tolerance: float, report: Callable[[int, int], None]
) -> Solution:
    """Stop when no label changes, or the centres' squared moves add up to `tolerance` at most."""
    partition, k = problem.partition, len(centers)
    for n_rounds in range(1, max_rounds + 1):
        labels, previous = partition.assign(centers), centers
        sums, n_changed = partition.sums(labels, k, afresh=n_rounds == 1)
        centers = _move_centers(problem, sums, previous, labels)
        report(n_rounds, n_changed)
        moves = np.subtract(centers, previous, dtype=np.float64).ravel()
        if (n_changed == 0 and n_rounds > 1) or np.einsum("i,i", moves, moves) <= tolerance:
            break
    centers = _move_centers(problem, partition.sums(labels, k, afresh=True)[0], previous, labels)
    labels = partition.assign(centers).copy()
    tally = problem.tally(partition.sums(labels, k)[0])
    return Solution(centers, labels, problem.inertia(centers, labels), n_rounds, tally)


def _move_centers(problem: Problem, sums: Array, centers: Array, labels: Array) -> Array:
    if not sums[:, -1].all():
        _fill_empty(problem, sums, centers, labels)
    return problem.centers(problem.tally(sums), centers)


def _fill_empty(problem: Problem, sums: Array, centers: Array, labels: Array) -> None:
    """Hand each empty cluster one of the rows that are farthest from their centres."""
    backend, partition, empty = problem.backend, problem.partition, np.flatnonzero(sums[:, -1] == 0)
    costs = partition.costs(centers, labels)
    if problem.weights is not None:
        costs = costs * (problem.weights > 0)
    if not float(costs.max()):
        return
    xp, count = backend.xp, min(len(empty), len(costs))
    farthest = xp.flatnonzero((costs >= xp.partition(costs, -count)[-count]) & (costs > 0))
    farthest = farthest[xp.argsort(-costs[farthest], kind="stable")[:count]]
    weights = (
        np.ones(len(farthest)) if problem.weights is None else backend.to_host(problem.weights[farthest])
    )
    costs, donors = backend.to_host(costs[farthest]), backend.to_host(labels[farthest])
    rows = partition.rows(backend.to_host(farthest)).astype(np.float64)
    for taker, donor, row, weight, cost in zip(empty, donors, rows, weights, costs, strict=False):
        if cost > _ON_CENTER**2 * (row @ row):
            sums[taker] = np.append((row - partition.origin) * weight, [weight, 1])
            sums[donor] -= sums[taker]
