"""Merges the best pair of clusters again and again, where a pair's score is its total over a divisor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...backend import Array
from ...categories import TIE
from ..jit import inlined, kernel
from ..vectors import peek
from .neighbors import pair_offset

_MERGES_PER_CALL = 256


class _Sweep(NamedTuple):
    totals: Array
    sizes: Array  # 0 once a cluster has been taken up
    powers: Array  # empty for the product of the sizes
    floor: float
    bounds: Array  # at least each cluster's best score with a later one
    partners: Array  # that cluster where the bound is exact, else -1


def merge_best_pairs(
    totals: Array,
    sizes: Array,
    report: Callable[[int, int], None],
    *,
    floor: float,
    powers: Array | None = None,
    n_left: int = 1,
) -> tuple[Array, Array]:
    """Go on while a score is above `floor` and more than `n_left` clusters remain.

    `totals` is a float64 condensed matrix, which is used up: a merged cluster has the sums of its parts'.
    The divisor is the product of the two sizes or, given the `powers` of all sizes, the merged cluster's
    power less those of its parts. Gives each merge's pair, of which the first lives on, and its score.
    Ties go to the first pair.
    """
    n_items, powers = len(sizes), np.empty(0) if powers is None else powers
    unknown = np.full(n_items, np.inf), np.full(n_items, -1)
    sweep = _Sweep(totals, sizes.astype(np.int64), powers, float(floor), *unknown)
    n_merges = max(n_items - n_left, 0)
    pairs, scores = np.empty((n_merges, 2), np.int32), np.empty(n_merges)
    for start in range(0, n_merges, _MERGES_PER_CALL):
        report(start, n_merges)
        stop = min(start + _MERGES_PER_CALL, n_merges)
        if (done := _merge(sweep, pairs, scores, start, stop)) < stop:
            return pairs[:done], scores[:done]
    return pairs, scores


@inlined
def _score(sweep: _Sweep, first: int, second: int) -> float:
    """-inf for a pair that cannot merge."""
    total = sweep.totals[pair_offset(len(sweep.sizes), first) + second]
    a, b, powers = sweep.sizes[first], sweep.sizes[second], sweep.powers
    if not b or (not total and sweep.floor >= 0):
        return -np.inf
    score = total / (powers[a + b] - (powers[a] + powers[b]) if len(powers) else a * b)
    return float(score) if score > sweep.floor else -np.inf


@inlined
def _first_to_merge(sweep: _Sweep) -> tuple[int, float]:
    """The first cluster with a score that ties with the best, and the least such score."""
    bounds, n_items, item, least = sweep.bounds, len(sweep.bounds), 0, np.inf
    # Bounds are made exact only when they matter: a merge can spoil those of all earlier clusters.
    while True:
        if least == np.inf:
            item, top = -1, -np.inf
            for other in range(n_items):
                if peek(bounds, other) > top:
                    item, top = other, peek(bounds, other)
            if item < 0:
                return -1, least
            if sweep.partners[item] >= 0:
                item, least = 0, bounds[item] - TIE
        if least < np.inf:
            while bounds[item] < least:
                item += 1
            if sweep.partners[item] >= 0:
                return item, least
        bounds[item] = -np.inf
        for other in range(item + 1, n_items):
            score = _score(sweep, item, other)
            if score > bounds[item]:
                bounds[item], sweep.partners[item] = score, other


@kernel
def _merge(sweep: _Sweep, pairs: Array, scores: Array, start: int, stop: int) -> int:
    totals, sizes, bounds, partners = sweep.totals, sweep.sizes, sweep.bounds, sweep.partners
    n_items = len(sizes)
    for step in range(start, stop):
        kept, least = _first_to_merge(sweep)
        if kept < 0:
            return step
        taken = kept + 1
        while _score(sweep, kept, taken) < least:
            taken += 1
        pairs[step, 0], pairs[step, 1], scores[step] = kept, taken, _score(sweep, kept, taken)
        sizes[kept], sizes[taken] = sizes[kept] + sizes[taken], 0
        bounds[kept], partners[kept], bounds[taken] = np.inf, -1, -np.inf
        for other in range(n_items):
            if other == kept or not sizes[other]:
                continue
            gain = totals[pair_offset(n_items, min(other, taken)) + max(other, taken)]
            if gain:
                totals[pair_offset(n_items, min(other, kept)) + max(other, kept)] += gain
            if partners[other] == kept or partners[other] == taken:
                partners[other] = -1
            # With no gain the score can only fall, as the divisor grows.
            if gain and other < kept and _score(sweep, other, kept) >= bounds[other]:
                bounds[other], partners[other] = _score(sweep, other, kept), kept
    return stop
