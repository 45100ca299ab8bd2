"""Draws rows by their potential. Shares are integers, so a draw does not depend on how rows are divided."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, spill
from peakwise_kernels.draws import count_ticks

from .parts import Parts
from .problem import Problem


class Potential(NamedTuple):
    """A row's weight, times its squared distance to the nearest seed if there are seeds."""

    seeds: Array | None = None
    spent: Array | None = None  # the numbers of rows that have none


def draw_rows(problem: Parts, potential: Potential, uniforms: Array) -> tuple[Array, Array] | None:
    """For each of the ascending numbers in [0, 1), a row's number and its squared distance to the seeds.

    Both arrays are the backend's. None if no row has any potential.
    """
    if not (total := sum(problem.each(_total, potential))):
        return None
    # The total's last bits depend on the order of its terms, so they must not set the scale.
    ceiling = math.ldexp(1, min(math.frexp(total)[1], 1023))
    starts, ticks = np.concatenate(problem.each(_ticks, potential, ceiling)).T
    ends = ticks.cumsum()
    targets = np.minimum((uniforms * ends[-1]).astype(np.int64), ends[-1] - 1)
    groups = np.split(targets, np.searchsorted(targets, ends[:-1]))
    wanted = {
        int(start): group - before
        for start, group, before in zip(starts, groups, ends - ticks, strict=True)
        if len(group)
    }
    picks = [pick for picks in problem.each(_pick, potential, ceiling, wanted) for pick in picks]
    backend = problem.backend
    numbers, closest = (
        backend.xp.concatenate(list(map(backend.asarray, each))) for each in zip(*picks, strict=True)
    )
    return numbers, closest


def _total(part: Problem, potential: Potential) -> float:
    return sum(float(values.sum()) for _, values, _ in _measure(part, potential))


def _ticks(part: Problem, potential: Potential, ceiling: float) -> Array:
    """For each run of rows, where it starts and its share."""
    runs = _measure(part, potential)
    return np.array([(start, int(count_ticks(values, ceiling).sum())) for start, values, _ in runs], np.int64)


def _pick(
    part: Problem, potential: Potential, ceiling: float, wanted: dict[int, Array]
) -> list[tuple[Array, Array]]:
    backend, picks = part.backend, []
    for start, values, closest in _measure(part, potential):
        if start in wanted:
            ends = count_ticks(values, ceiling).cumsum()
            rows = backend.xp.searchsorted(ends, backend.asarray(wanted[start]), side="right")
            picks.append((part.hand_over(rows + start), part.hand_over(closest[rows])))
    return picks


def _measure(part: Problem, potential: Potential) -> Iterator[tuple[int, Array, Array]]:
    """For each run of rows: the number of its first, the potentials, and the squared distances."""
    backend, (seeds, spent) = part.backend, potential
    all_closest = None if seeds is None else _closest(part, seeds)
    for run in part.runs():
        start, size = part.start + run.start, min(run.stop, part.shape[0]) - run.start
        closest = backend.xp.ones(size) if all_closest is None else all_closest[run]
        values = closest if part.weights is None else closest * part.weights[run]
        if spent is not None and len(own := spent[(spent >= start) & (spent < start + size)]):
            values = values.copy()
            values[backend.asarray(own - start)] = 0
        yield start, values, closest


def _closest(part: Problem, seeds: Array) -> Array:
    """Only seeds that were added since the last call are measured."""
    xp, (known, closest) = part.backend.xp, part.seeded or (seeds[:0], None)
    if not np.array_equal(known, seeds[: len(known)]):
        known, closest = seeds[:0], None
    if len(newest := seeds[len(known) :]):
        labels = part.nearest(newest) if len(newest) > 1 else spill.zeros(part.shape[0], np.int32, xp)
        costs = part.partition.costs(newest, labels)
        closest = costs if closest is None else xp.minimum(closest, costs, out=closest)
        part.seeded = seeds, closest
    return closest
