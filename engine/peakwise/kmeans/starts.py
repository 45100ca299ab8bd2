"""Starting centres. Random numbers are drawn on the host, so every device gets the same ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.utils.validation import check_array

from peakwise_kernels import Array, spill
from peakwise_kernels.backend import MAX_CANDIDATES, Seeding

from ..memory import check_memory
from ..validation import on_host
from .draws import Potential, draw_rows
from .parts import Parts, rebase
from .problem import Problem

_MIN_JUDGES = 8192
_JUDGES_PER_CENTER = 24
_REDRAW_SHARE = 1 / 8
_ROWS_PER_DEAL = 1 << 14


def start_centers(problem: Parts, k: int, init: Any, random: Generator, n_jobs: int | None) -> Array:
    """`init` is a name, a function or the centres."""
    if isinstance(init, str):
        if init in RANDOM_STARTS:
            return RANDOM_STARTS[init](problem, k, random)
        return _density_peaks(problem, k, n_jobs)
    if callable(init):
        init = init(problem.all_rows(), k, random_state=np.random.RandomState(random.integers(2**32)))
    centers = check_array(on_host(init), dtype=np.float64, input_name="init")
    if centers.shape != (k, problem.shape[1]):
        raise ValueError(f"init has shape {centers.shape}, but {(k, problem.shape[1])} centres are needed.")
    if np.abs(centers).max() > math.sqrt(np.finfo(problem.dtype).max / centers.size) / 4:
        raise ValueError(f"init is too large to square in {problem.dtype}, which is X's precision.")
    if problem.spherical:
        lengths = np.linalg.norm(centers, axis=1, keepdims=True)
        centers = centers / np.maximum(lengths, np.finfo(centers.dtype).tiny)
    return centers.astype(problem.dtype)


def _density_peaks(problem: Parts, k: int, n_jobs: int | None) -> Array:
    from ..peaks.estimator import DensityPeaks

    if not isinstance(problem, Problem) or sparse.issparse(problem.X):
        raise ValueError("init='density-peaks' needs dense rows, all in one place.")
    backend, weights = problem.backend, problem.weights
    remedy = "That is for init='density-peaks'. Use 'k-means++'."
    check_memory(problem.X, 4, 350, remedy, device=backend.device)
    first = backend.first_occurrences(problem.X)
    n_distinct = len(backend.xp.unique(first if weights is None else first[weights > 0]))
    model = DensityPeaks(min(k, n_distinct), device=backend.device, n_jobs=n_jobs)
    peaks = model.fit(problem.X, sample_weight=weights).center_indices_
    return problem.partition.rows(np.resize(backend.to_host(peaks), k))


def count_judges(n_rows: int, k: int) -> int:
    """The most rows on which k-means++ judges its candidates."""
    size = max(_MIN_JUDGES, _JUDGES_PER_CENTER * k)
    return n_rows if n_rows <= 2 * size else size


def greedy_plus_plus(problem: Parts, k: int, random: Generator) -> Array:
    """k-means++ (Arthur and Vassilvitskii, 2007) that keeps the best of several candidates for each centre.

    A pass over many rows for each centre would cost more than all the rounds. So candidates come from, and
    are judged on, rows drawn by their potential; these are drawn anew whenever the potential has shrunk.
    """
    backend, xp, n_rows = problem.backend, problem.backend.xp, problem.shape[0]
    first, size = _draw_different(problem, 1, random), count_judges(n_rows, k)
    seeds, judging = problem.rows(first), problem.seeding_backend(size)
    if k > 1 and size == n_rows:
        partition = problem.gathered(judging)
        winners = _add_seeds(problem, partition.seeding(int(first[0])), 1, k, 0, random)
        return partition.rows(np.resize([first[0], *winners], k))
    while len(seeds) < k:
        drawn = draw_rows(problem, Potential(seeds), (np.arange(size) + random.random(size)) / size)
        if drawn is None:
            break
        judges, counts = xp.unique(drawn[0], return_counts=True)
        closest = drawn[1][counts.cumsum() - 1]
        # Under these weights the judges stand for all rows. A seed goes first: seeding starts from one.
        weights = xp.concatenate([xp.zeros(1), counts / closest])
        rows = problem.take(xp.concatenate([backend.asarray(first), judges]))[0]
        partition = judging.partition(
            rows if judging is backend else judging.asarray(rows), judging.asarray(weights)
        )
        closest = judging.asarray(xp.concatenate([xp.zeros(1), closest]))
        winners = _add_seeds(problem, partition.seeding(0, closest), len(seeds), k, _REDRAW_SHARE, random)
        if not winners:
            break
        seeds = np.concatenate([seeds, partition.rows(np.array(winners))])
    return seeds[np.arange(k) % len(seeds)]


def _add_seeds(
    problem: Parts, seeding: Seeding, n_seeds: int, k: int, least_share: float, random: Generator
) -> list[int]:
    """Go on to k seeds, or until the potential has fallen to this share."""
    seeds: list[int] = []
    floor = seeding.potential * least_share
    while n_seeds + len(seeds) < k and seeding.potential > floor:
        candidates = seeding.draw(random.random(MAX_CANDIDATES))
        if not len(candidates := candidates[candidates >= 0]):
            break
        seeds.append(seeding.keep_best(candidates))
        problem.backend.report("starting centres", n_seeds + len(seeds), k)
    return seeds


def forgy(problem: Parts, k: int, random: Generator) -> Array:
    return problem.rows(np.resize(_draw_different(problem, k, random), k))


def random_partition(problem: Parts, k: int, random: Generator) -> Array:
    seed, dealt = int(random.integers(2**63)), _draw_different(problem, k, random)
    sums = problem.each(_sum_at_random, k, seed, dealt, problem.origin)
    return problem.means(sum(sums), problem.rows(np.resize(dealt, k)))[0]


def _sum_at_random(part: Problem, k: int, seed: int, dealt: Array, origin: Array) -> Array:
    """A row's group follows from its number. Those that are `dealt` go to one group each."""
    labels = spill.zeros(part.shape[0], np.int32)
    for at in range(-(part.start % _ROWS_PER_DEAL), len(labels), _ROWS_PER_DEAL):
        random, stop = np.random.default_rng([seed, part.start + at]), min(at + _ROWS_PER_DEAL, len(labels))
        labels[max(at, 0) : stop] = random.integers(k, size=stop - at, dtype=np.int32)[max(-at, 0) :]
    groups = np.flatnonzero(part.holds(dealt))
    labels[dealt[groups] - part.start] = groups
    return rebase(part.partition.sums(part.backend.asarray(labels), k, afresh=True)[0], part.origin, origin)


def _draw_different(problem: Parts, count: int, random: Generator) -> Array:
    """Different rows, each as likely as its weight; fewer if fewer have weight."""
    if not problem.is_weighted:
        return random.choice(problem.shape[0], count, replace=False)
    found = np.zeros(0, np.int64)
    while len(found) < count:
        uniforms = random.random(count - len(found))
        if (drawn := draw_rows(problem, Potential(spent=found), np.sort(uniforms))) is None:
            break
        numbers = problem.backend.to_host(drawn[0])[uniforms.argsort().argsort()]
        found = np.append(found, list(dict.fromkeys(numbers.tolist())))
    return found


RANDOM_STARTS: dict[str, Callable[[Parts, int, Generator], Array]] = {
    "k-means++": greedy_plus_plus,
    "random": forgy,
    "forgy": forgy,
    "random-partition": random_partition,
}
