"""The rounds and the starts of k-modes and k-prototypes. Centres are few, so they stay on the host."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from peakwise_kernels import Array, Partition
from peakwise_kernels.draws import draw_by_potential

from .rows import Rows

# A cost this small, relative to that of a mismatch or a deviation, is the rounding of a mean.
_ON_CENTER = 1e-24


class Centers(NamedTuple):
    modes: Array
    means: Array


class Solution(NamedTuple):
    centers: Centers
    labels: Array
    cost: float
    n_rounds: int
    sizes: Array


@dataclass(frozen=True)
class Problem:
    """The numbers are centred, so 0 stands for a column's mean."""

    rows: Rows
    gamma: float = 1.0
    variance: float = 0.0  # the mean of the numbers' columns

    def nearest(self, centers: Centers) -> tuple[Array, Array]:
        """Each row's label and cost."""
        rows = self.rows
        if len(rows.numbers) or self.gamma != 1:
            return rows.kernels.nearest_prototypes(
                rows.codes, centers.modes, rows.numbers, centers.means, self.gamma
            )
        return rows.kernels.nearest_modes(rows.codes, centers.modes)

    def centers_at(self, rows: Array) -> Centers:
        chosen = self.rows.take(np.asarray(rows))
        means = chosen.backend.to_host(chosen.numbers).T.copy()
        means[means != means] = 0
        return Centers(chosen.patterns(), means)

    def costs_to(self, row: int) -> Array:
        return self.nearest(self.centers_at([row]))[1]

    def sums(self, labels: Array, n_labels: int, *, afresh: bool) -> tuple[Array, Array, Array]:
        """Per label: each column's sum of numbers, how many it has, and the rows."""
        partition, gapped = self._summed
        sums, n_columns = partition.sums(labels, n_labels, afresh=afresh)[0], len(self.rows.numbers)
        sizes = sums[:, -1]
        sums = sums[:, :-2] + sizes[:, None] * partition.origin
        counts = sizes[:, None].repeat(n_columns, axis=1)
        if len(gapped):
            counts[:, gapped] -= np.rint(sums[:, n_columns:])
        return sums[:, :n_columns], counts, sizes

    @cached_property
    def _summed(self) -> tuple[Partition, Array]:
        """The numbers with 0 for gaps, beside a column that marks the gaps of each column which has any."""
        backend, numbers = self.rows.backend, self.rows.numbers
        is_gap, xp = numbers != numbers, backend.xp
        gapped = np.flatnonzero(backend.to_host(is_gap.any(axis=1)))
        if len(gapped):
            numbers = xp.concatenate(
                [xp.where(is_gap, 0.0, numbers), is_gap.take(backend.asarray(gapped), axis=0)]
            )
        return backend.partition(xp.ascontiguousarray(numbers.T), None), gapped


def run_rounds(problem: Problem, centers: Centers, max_rounds: int, tol: float, *, refill: bool) -> Solution:
    """Stop when no mode changes, and the means' squared moves add up to at most `tol` of the variance."""
    rows, k, starts = problem.rows, len(centers.modes), problem.rows.codes.starts
    counts, previous, is_settled = np.zeros((starts[-1], k), np.int32), None, False
    for n_rounds in range(1, max_rounds + 2):
        labels, costs = problem.nearest(centers)
        counts += rows.tally(labels, k, previous)
        moved = Centers(centers.modes.copy(), centers.means.copy())
        if len(rows.numbers):
            sums, n_summed, sizes = problem.sums(labels, k, afresh=previous is None)
            np.divide(sums, n_summed, out=moved.means, where=n_summed > 0)
        else:
            sizes = counts[: starts[1]].sum(axis=0)
        np.copyto(moved.modes, _commonest(counts, starts), "unsafe", where=sizes[:, None] > 0)
        if refill and not sizes.all():
            _refill(problem, moved, np.flatnonzero(sizes == 0), costs)
        has_same_modes, moves = np.array_equal(moved.modes, centers.modes), moved.means - centers.means
        if n_rounds > max_rounds or (has_same_modes and not moves.any()) or (is_settled and sizes.all()):
            break
        rows.backend.report("rounds", n_rounds, max_rounds)
        is_settled = has_same_modes and (moves**2).sum() <= tol * problem.variance
        centers, previous = moved, labels
    return Solution(centers, labels, float(costs.sum()), min(n_rounds, max_rounds), sizes)


def _commonest(counts: Array, starts: Array) -> Array:
    """For each label and column, the first code with the highest count."""
    keys = counts.T.astype(np.int64, order="C")
    keys <<= 32
    keys -= np.arange(len(counts))
    return (-np.maximum.reduceat(keys, starts[:-1], axis=1) & 0xFFFFFFFF) - starts[:-1]


def _refill(problem: Problem, centers: Centers, empty: Array, costs: Array) -> None:
    """Move each centre that has no rows onto the row that is farthest from all."""
    for label in empty:
        row = int(costs.argmax())
        if float(costs[row]) <= _ON_CENTER * problem.variance:
            return
        centers.modes[label], centers.means[label] = (part[0] for part in problem.centers_at([row]))
        costs = problem.rows.backend.xp.minimum(costs, problem.costs_to(row))


def cao(problem: Problem, k: int, random: Generator) -> Centers:
    """Dense rows that are far apart (Cao, Liang and Bai, 2009). Nothing is random."""
    rows, xp = problem.rows, problem.rows.backend.xp
    density = rows.sums(rows.count_slots())
    seeds, closest = [int(density.argmax())], None
    while len(seeds) < k:
        rows.backend.report("starting centres", len(seeds), k)
        costs = problem.costs_to(seeds[-1])
        closest = costs if closest is None else xp.minimum(closest, costs, out=closest)
        seeds.append(int((density * closest).argmax()))
    return problem.centers_at(seeds)


def plus_plus(problem: Problem, k: int, random: Generator) -> Centers:
    """Rows drawn by their cost, each the best of several (Arthur and Vassilvitskii, 2007)."""
    backend, xp = problem.rows.backend, problem.rows.backend.xp
    seeds = [int(random.integers(len(problem.rows)))]
    closest = problem.costs_to(seeds[0])
    while len(seeds) < k and (total := float(closest.sum())):
        backend.report("starting centres", len(seeds), k)
        uniforms = backend.asarray(random.random(2 + int(math.log(k))))
        drawn = backend.to_host(draw_by_potential(xp, closest, total, uniforms)).tolist()
        trials = ((row, xp.minimum(closest, problem.costs_to(row))) for row in drawn)
        seed, closest = min(trials, key=lambda trial: float(trial[1].sum()))
        seeds.append(seed)
    return problem.centers_at(np.resize(seeds, k))


def random_rows(problem: Problem, k: int, random: Generator) -> Centers:
    """Any rows that differ from each other."""
    backend, xp = problem.rows.backend, problem.rows.backend.xp
    seeds: list[int] = []
    is_new = xp.ones(len(problem.rows), bool)
    while len(seeds) < k and len(candidates := xp.flatnonzero(is_new)):
        backend.report("starting centres", len(seeds), k)
        seeds.append(int(candidates[int(random.integers(len(candidates)))]))
        is_new &= problem.costs_to(seeds[-1]) > 0
    return problem.centers_at(np.resize(seeds, k))


STARTS = {"cao": cao, "k-means++": plus_plus, "random": random_rows}
