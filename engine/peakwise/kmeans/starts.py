"""Starting centres. Random numbers are drawn on the host, so every device gets the same ones."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from peakwise_kernels import Array
from peakwise_kernels.backend import MAX_CANDIDATES

from .lloyd import Problem


def greedy_plus_plus(problem: Problem, k: int, random: Generator) -> Array:
    """k-means++ that keeps the best of several candidates for each centre (Arthur and Vassilvitskii, 2007)."""
    seeds = [int(_draw_rows(problem, 1, random)[0])]
    seeding = problem.partition.seeding(seeds[0]) if k > 1 else None
    while seeding is not None and len(seeds) < k:
        candidates = seeding.draw(random.random(MAX_CANDIDATES))
        if candidates.max() < 0:
            break  # every row is a seed already
        seeds.append(seeding.keep_best(candidates[candidates >= 0]))
        problem.backend.report("starting centres", len(seeds), k)
    return problem.partition.rows(np.resize(seeds, k))


def forgy(problem: Problem, k: int, random: Generator) -> Array:
    return problem.partition.rows(np.resize(_draw_rows(problem, k, random), k))


def random_partition(problem: Problem, k: int, random: Generator) -> Array:
    labels, dealt = (
        random.integers(k, size=problem.X.shape[0], dtype=np.int32),
        _draw_rows(problem, k, random),
    )
    labels[dealt] = np.arange(len(dealt))
    sums = problem.partition.sums(problem.backend.asarray(labels), k, afresh=True)[0]
    return problem.means(sums, problem.partition.rows(np.resize(dealt, k)))


def _draw_rows(problem: Problem, count: int, random: Generator) -> Array:
    """Different rows, each as likely as its weight; fewer if fewer have weight."""
    if problem.weights is None:
        return random.choice(problem.X.shape[0], count, replace=False)
    weights = problem.backend.to_host(problem.weights)
    chances = weights / weights.sum()
    return random.choice(len(weights), min(count, np.count_nonzero(chances)), replace=False, p=chances)


RANDOM_STARTS: dict[str, Callable[[Problem, int, Generator], Array]] = {
    "k-means++": greedy_plus_plus,
    "random": forgy,
    "forgy": forgy,
    "random-partition": random_partition,
}
