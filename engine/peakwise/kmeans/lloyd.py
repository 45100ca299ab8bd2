"""Lloyd's rounds, step for step as scikit-learn takes them. Centres are few, so they stay on the host."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from .parts import Parts, Tally

# A row this close to its centre, relative to its length, is on it but for the rounding of the mean.
_ON_CENTER = 1e-13


class Solution(NamedTuple):
    centers: Array
    labels: Array
    inertia: float
    n_rounds: int
    tally: Tally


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
