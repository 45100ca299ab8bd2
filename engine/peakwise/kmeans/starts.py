"""Starting centres. Random numbers are drawn on the host, so every device gets the same ones."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from peakwise_kernels import Array
from peakwise_kernels.backend import MAX_CANDIDATES, Seeding
from peakwise_kernels.draws import draw_by_potential

from .lloyd import Problem

_MIN_JUDGES = 8192
_JUDGES_PER_CENTER = 24
_REDRAW_SHARE = 1 / 8


def greedy_plus_plus(problem: Problem, k: int, random: Generator) -> Array:
    """k-means++ (Arthur and Vassilvitskii, 2007) that keeps the best of several candidates for each centre.

    A pass over many rows for each centre would cost more than all the rounds. So candidates come from, and
    are judged on, rows drawn by their potential; these are drawn anew whenever the potential has shrunk.
    """
    backend, partition = problem.backend, problem.partition
    xp, n_rows = backend.xp, problem.X.shape[0]
    seeds, size = [int(_draw_rows(problem, 1, random)[0])], max(_MIN_JUDGES, _JUDGES_PER_CENTER * k)
    if n_rows <= 2 * size:
        seeds += _add_seeds(problem, partition.seeding(seeds[0]), 1, k, 0, random) if k > 1 else []
        return partition.rows(np.resize(seeds, k))
    closest, newest = xp.full(n_rows, np.inf), seeds
    while newest and len(seeds) < k:
        centers = partition.rows(np.array(newest))
        labels = partition.assign(centers) if len(newest) > 1 else xp.zeros(n_rows, np.int32)
        closest = xp.minimum(closest, partition.costs(centers, labels))
        judges, weights = _draw_judges(problem, closest, size, random)
        # A seed goes first, with no weight: seeding starts from one.
        judges = xp.concatenate([xp.full(1, seeds[0]), judges])
        weights = xp.concatenate([xp.zeros(1), weights])
        seeding = backend.partition(problem.X[judges], weights).seeding(0, closest[judges])
        winners = np.array(_add_seeds(problem, seeding, len(seeds), k, _REDRAW_SHARE, random), np.int64)
        newest = backend.to_host(judges[backend.asarray(winners)]).tolist()
        seeds += newest
    return partition.rows(np.resize(seeds, k))


def _add_seeds(
    problem: Problem, seeding: Seeding, n_seeds: int, k: int, least_share: float, random: Generator
) -> list[int]:
    """Go on to k seeds, or until the potential has fallen to this share."""
    seeds: list[int] = []
    floor = seeding.potential * least_share
    while n_seeds + len(seeds) < k and seeding.potential > floor:
        candidates = seeding.draw(random.random(MAX_CANDIDATES))
        if candidates.max() < 0:
            break
        seeds.append(seeding.keep_best(candidates[candidates >= 0]))
        problem.backend.report("starting centres", n_seeds + len(seeds), k)
    return seeds


def _draw_judges(problem: Problem, closest: Array, size: int, random: Generator) -> tuple[Array, Array]:
    """Rows as likely as their potential, with weights under which they stand for all rows."""
    xp, potentials = problem.backend.xp, closest if problem.weights is None else closest * problem.weights
    if not (total := float(potentials.sum())):
        return xp.zeros(0, np.int64), xp.zeros(0)
    uniforms = problem.backend.asarray((np.arange(size) + random.random(size)) / size)
    judges, counts = xp.unique(draw_by_potential(xp, potentials, total, uniforms), return_counts=True)
    return judges, counts / closest[judges]


def forgy(problem: Problem, k: int, random: Generator) -> Array:
    return problem.partition.rows(np.resize(_draw_rows(problem, k, random), k))


def random_partition(problem: Problem, k: int, random: Generator) -> Array:
    labels, dealt = (
        random.integers(k, size=problem.X.shape[0], dtype=np.int32),
        _draw_rows(problem, k, random),
    )
    labels[dealt] = np.arange(len(dealt))
    sums = problem.partition.sums(problem.backend.asarray(labels), k, afresh=True)[0]
    return problem.centers(problem.tally(sums), problem.partition.rows(np.resize(dealt, k)))


def _draw_rows(problem: Problem, count: int, random: Generator) -> Array:
    """Different rows, each as likely as its weight; fewer if fewer have weight."""
    if problem.weights is None:
        return random.choice(problem.X.shape[0], count, replace=False)
    weights = problem.backend.to_host(problem.weights)
    chances = weights / weights.sum()
    return random.choice(len(weights), min(count, int(np.count_nonzero(chances))), replace=False, p=chances)


RANDOM_STARTS: dict[str, Callable[[Problem, int, Generator], Array]] = {
    "k-means++": greedy_plus_plus,
    "random": forgy,
    "forgy": forgy,
    "random-partition": random_partition,
}
