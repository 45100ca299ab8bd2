"""Rows that lie in one or more parts, and the passes over them that k-means needs.

A pass is a *step*, run on each part, and a merge of the steps' small results. A step's result follows from
the part's rows and the step's arguments. What a part remembers only saves work, so a lost one can be remade.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from peakwise_kernels import Array, Backend, Partition, spill
from peakwise_kernels.cpu.centers.means import move_to_means

if TYPE_CHECKING:
    from .problem import Problem

Result = TypeVar("Result")


class Tally(NamedTuple):
    """The rows that each centre has been given."""

    means: Array  # float64 and of any length, unlike the centres, so that later rows can be added
    totals: Array  # of their weights

    def as_sums(self) -> Array:
        """Taken from 0, as if each centre had one row of weight 1, or none."""
        return np.column_stack([self.means, self.totals > 0, self.totals > 0])

    def plus(self, other: Tally) -> Tally:
        totals = self.totals + other.totals
        share = (other.totals / np.where(totals > 0, totals, 1))[:, None]
        return Tally(self.means * (1 - share) + other.means * share, totals)


class Farthest(NamedTuple):
    """Rows that are far from their centres, on the host."""

    numbers: Array
    costs: Array
    labels: Array
    weights: Array

    @staticmethod
    def merge(groups: list[Farthest], count: int) -> Farthest:
        """Farthest first. Groups come in the order of their rows, and ties go to the earlier row."""
        joined = Farthest(*map(np.concatenate, zip(*groups, strict=True)))
        order = np.argsort(-joined.costs, kind="stable")[:count]
        return Farthest(*(values[order] for values in joined))


class Parts(ABC):
    """With `spherical`, the rows have unit length, and so do their centres."""

    backend: Backend  # reports progress, and holds the rows that `take` gives
    spherical: bool
    home: int | None  # the GPU that the caller's rows are on, where results go too

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def dtype(self) -> Any: ...

    @property
    @abstractmethod
    def is_weighted(self) -> bool: ...

    @abstractmethod
    def each(self, step: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`step(part, *arguments)` for every part, in the order of their rows. No part is empty."""

    @abstractmethod
    def labels(self, centers: Array) -> Array:
        """Each row's nearest centre, as the caller is to get them."""

    @property
    def device(self) -> str:
        """Where rows are assigned to centres."""
        return self.backend.device

    @cached_property
    def origin(self) -> Array:
        """The point from which sums are taken."""
        return self.each(_origin)[0]

    def all_rows(self) -> Array:
        """As one array, for the starts that need that."""
        raise ValueError("This init needs all rows in one place. Use 'k-means++', or give the centres.")

    def take(self, numbers: Array) -> tuple[Array, Array | None]:
        """These few rows and their weights. All three arrays are the backend's."""
        distinct, places = np.unique(self.backend.to_host(numbers), return_inverse=True)
        rows, weights = zip(*self.each(_take, distinct), strict=True)
        joined = np.concatenate(rows)[places], np.concatenate(weights)[places]
        return self.backend.asarray(joined[0]), self.backend.asarray(joined[1]) if self.is_weighted else None

    def gathered(self, backend: Backend) -> Partition:
        """All rows on this backend, when they are few."""
        rows, weights = self.take(self.backend.xp.arange(self.shape[0]))
        return backend.partition(backend.asarray(rows), None if weights is None else backend.asarray(weights))

    def rows(self, numbers: Array) -> Array:
        """These few rows. Both arrays are dense and on the host."""
        return self.backend.to_host(self.take(self.backend.asarray(numbers))[0])

    def seeding_backend(self, n_rows: int) -> Backend:
        """Where k-means++ judges candidates on so many rows."""
        return self.backend

    def sums(self, centers: Array, *, afresh: bool = False) -> tuple[Array, int]:
        """As `Partition.sums`, of the rows that are nearest to each centre."""
        (sums, n_changed), *others = self.each(_sum_nearest, centers, self.origin, afresh)
        for more_sums, more_changed in others:
            sums, n_changed = sums + more_sums, n_changed + more_changed
        return sums, n_changed

    def total_cost(self, centers: Array) -> float:
        """The inertia of the rows, each at its nearest centre."""
        return sum(self.each(_total_cost, centers))

    def mean_variance(self) -> float:
        """Of the columns, without weights."""
        n_rows, n_columns = self.shape
        mean = self.origin + sum(self.each(_sum_plainly, self.origin))[:, :-2] / n_rows  # type: ignore[index]
        return sum(self.each(_scatter, mean)) / n_rows / n_columns

    def farthest(self, centers: Array, count: int) -> Farthest:
        """At most `count` rows that have weight and are not on their nearest centres."""
        return Farthest.merge(self.each(_farthest, centers, count), count)

    def tally(self, sums: Array) -> Tally:
        occupied = (sums[:, -1] > 0) & (sums[:, -2] > 0)
        means = sums[:, :-2] / np.where(occupied, sums[:, -2], 1)[:, None] + self.origin
        return Tally(means, sums[:, -2] * occupied)

    def means(self, sums: Array, previous: Array, origin: Array | None = None) -> tuple[Array, float]:
        """The centres, and their squared moves added up. One with no rows, or no direction, stays."""
        origin, previous = (
            self.origin if origin is None else origin,
            np.array(previous, self.dtype, order="C"),
        )
        centers = np.empty_like(previous)
        return centers, move_to_means(sums, origin, self.spherical, previous, centers)


def rebase(sums: Array, own: Array, origin: Array) -> Array:
    """Sums that were taken from `own`, as if from `origin`."""
    if own is not origin:
        sums[:, :-2] += sums[:, -2:-1] * (own - origin)
    return sums


def _origin(part: Problem) -> Array:
    return part.partition.origin


def _take(part: Problem, numbers: Array) -> tuple[Array, Array]:
    backend, own = part.backend, numbers[part.holds(numbers)] - part.start
    rows, weights = part.take(backend.asarray(own))
    return backend.to_host(rows), np.ones(len(own)) if weights is None else backend.to_host(weights)


def _sum_nearest(part: Problem, centers: Array, origin: Array, afresh: bool) -> tuple[Array, int]:
    part.seeded = None
    sums, n_changed = part.partition.sums(part.nearest(centers), len(centers), afresh=afresh)
    return rebase(sums, part.origin, origin), n_changed


def _total_cost(part: Problem, centers: Array) -> float:
    return part.inertia(centers, part.nearest(centers))


def _sum_plainly(part: Problem, origin: Array) -> Array:
    plain = part.partition if part.weights is None else part.backend.partition(part.X, None)
    labels = spill.zeros(part.shape[0], np.int32, part.backend.xp)
    return rebase(plain.sums(labels, 1)[0], part.origin, origin)


def _scatter(part: Problem, mean: Array) -> float:
    return float(part.partition.costs(mean, spill.zeros(part.shape[0], np.int32, part.backend.xp)).sum())


def _farthest(part: Problem, centers: Array, count: int) -> Farthest:
    xp, labels, weights = part.backend.xp, part.nearest(centers), part.weights
    all_costs = part.partition.costs(centers, labels)
    found: list[Farthest] = []
    for run in part.runs():
        costs = all_costs[run] if weights is None else all_costs[run] * (weights[run] > 0)
        rank = -min(count, len(costs))
        rows = xp.flatnonzero((costs >= xp.partition(costs, rank)[rank]) & (costs > 0))
        rows = rows[xp.argsort(-costs[rows], kind="stable")[:count]] + run.start
        shares = xp.ones(len(rows)) if weights is None else weights[rows]
        fields = rows + part.start, all_costs[rows], labels[rows], shares
        found = [Farthest.merge([*found, Farthest(*map(part.backend.to_host, fields))], count)]
    return found[0]
