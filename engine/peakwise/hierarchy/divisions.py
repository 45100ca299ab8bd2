"""Divisive clustering: splits one cluster in two, again and again."""

import bisect
import heapq
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..kmeans.lloyd import Solution
from ..kmeans.parts import Tally
from ..kmeans.problem import Problem
from .tree import MergeTree

# A cluster is named by its path from the root, so names sort from the leftmost to the rightmost.
_SIDES = (b"0", b"1")


class Split(NamedTuple):
    path: bytes
    centers: Array  # of the two sides


class Division(NamedTuple):
    splits: list[Split]  # in order
    tree: MergeTree  # its leaves are the clusters, and a height is the total inertia before that split
    solution: Solution


class _Cluster(NamedTuple):
    """The least is split first."""

    is_whole: bool  # it cannot be split
    urgency: float
    path: bytes
    rows: Array
    center: Array
    inertia: float
    weight: float


def divide(
    problem: Problem, k: int, by_size: bool, halve: Callable[[Problem, int, float], Solution]
) -> Division:
    """`halve(part, attempt, the mean variance of its columns)` finds two centres.

    Where no cluster can be split, empty ones make up the count.
    """
    xp, n_rows = problem.backend.xp, problem.X.shape[0]
    labels = xp.zeros(n_rows, np.int32)
    sums = problem.partition.sums(labels, 1)[0]
    center = problem.means(sums, problem.partition.rows(np.zeros(1, np.int64)))[0]
    inertia, n_rounds, n_attempts = problem.inertia(center, labels), 0, 0
    clusters = [_Cluster(False, 0, b"", xp.arange(n_rows), center[0], inertia, sums[0, -2])]
    splits: list[Split] = []
    drops = []
    while len(clusters) < k:
        problem.backend.report("splits", len(splits), k - 1)
        cluster = heapq.heappop(clusters)
        if cluster.is_whole:
            sides = _with_empty_side(cluster)
        else:
            part = _part_of(problem, cluster.rows)
            solution = halve(part, n_attempts, cluster.inertia / cluster.weight / len(cluster.center))
            n_rounds, n_attempts = n_rounds + solution.n_rounds, n_attempts + 1
            if not solution.tally.totals.all():
                heapq.heappush(clusters, cluster._replace(is_whole=True))
                continue
            sides = _sides(cluster, part, solution, by_size)
        splits.append(Split(cluster.path, np.stack([side.center for side in sides])))
        drops.append(cluster.inertia - sum(side.inertia for side in sides))
        for side in sides:
            heapq.heappush(clusters, side)
    problem.backend.report("splits", k - 1, k - 1)

    clusters.sort(key=lambda cluster: cluster.path)
    for label, cluster in enumerate(clusters):
        labels[cluster.rows] = label
    paths, inertia = [cluster.path for cluster in clusters], sum(cluster.inertia for cluster in clusters)
    seams = np.array([bisect.bisect_left(paths, split.path + _SIDES[1]) for split in splits[::-1]], np.int32)
    tree = MergeTree(np.column_stack([seams - 1, seams]), inertia + np.cumsum(drops[::-1]))
    centers, totals = (
        np.stack([each.center for each in clusters]),
        np.array([each.weight for each in clusters]),
    )
    return Division(
        splits, tree, Solution(centers, labels, inertia, max(n_rounds, 1), Tally(centers, totals))
    )


def can_descend(splits: list[Split]) -> bool:
    """Whether each split is of a cluster that the earlier ones left."""
    clusters = {b""}
    for path, _ in splits:
        if path not in clusters:
            return False
        clusters ^= {path, *(path + side for side in _SIDES)}
    return True


def descend(problem: Problem, splits: list[Split]) -> Array:
    """Each row goes to the nearer side of every split that it meets."""
    xp, n_rows = problem.backend.xp, problem.X.shape[0]
    waiting = {b"": xp.arange(n_rows)}
    for path, centers in splits:
        rows = waiting.pop(path)
        chosen = _part_of(problem, rows).partition.assign(centers) if len(rows) else rows
        waiting |= {path + side: rows[chosen == number] for number, side in enumerate(_SIDES)}
    labels = xp.empty(n_rows, np.int32)
    for label, path in enumerate(sorted(waiting)):
        labels[waiting[path]] = label
    return labels


def _part_of(problem: Problem, rows: Array) -> Problem:
    if len(rows) == problem.X.shape[0]:
        return problem
    weights = None if problem.weights is None else problem.weights.take(rows)
    X = problem.X.take(rows, axis=0) if hasattr(problem.X, "take") else problem.X[rows]
    return replace(problem, X=X, weights=weights)


def _sides(cluster: _Cluster, part: Problem, solution: Solution, by_size: bool) -> list[_Cluster]:
    costs = part.partition.costs(solution.centers, solution.labels) * (0.5 if part.spherical else 1)
    costs = costs if part.weights is None else costs * part.weights
    sides = []
    for number, side in enumerate(_SIDES):
        members = part.backend.xp.flatnonzero(solution.labels == number)
        rows, inertia = cluster.rows.take(members), float(costs.take(members).sum())
        order = inertia == 0 or len(rows) == 1, -len(rows) if by_size else -inertia, cluster.path + side
        sides.append(_Cluster(*order, rows, solution.centers[number], inertia, solution.tally.totals[number]))
    return sides


def _with_empty_side(cluster: _Cluster) -> list[_Cluster]:
    return [
        cluster._replace(path=cluster.path + _SIDES[0]),
        _Cluster(True, np.inf, cluster.path + _SIDES[1], cluster.rows[:0], cluster.center, 0.0, 0.0),
    ]
