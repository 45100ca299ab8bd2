"""The radius within which a row has, on average, a given share of the others."""

import math
from collections.abc import Callable

import numpy as np

from peakwise_kernels import Array, Backend

from ...distances.spaces import Space
from ..rows import Folded

FRACTION = 0.02
_MAX_EXACT_ROWS, _MAX_KEPT_PAIRS = 4096, 1 << 20
_SAMPLED_PAIRS, _PILOT_ROWS = 1_000_000, 32
_VALUES_PER_BLOCK = 1 << 20


def pair_quantiles(folded: Folded, largest: float) -> Callable[[float], float]:
    """From a share of at most `largest` to that quantile of all pair distances, or the smallest positive one.

    A weight counts as so many copies. Many rows are judged by random pairs.
    """
    (backend, space, _, points, search), weights = folded, folded.counts()
    total = weights.sum()
    n_pairs, twin_pairs = total * (total - 1) / 2, (weights * (weights - 1)).sum() / 2

    def place_of(share: float) -> float:
        return float(max(math.floor(share * n_pairs + 0.5) - twin_pairs, 1))

    reached = None
    if len(points) <= _MAX_EXACT_ROWS and largest * len(points) ** 2 / 2 <= _MAX_KEPT_PAIRS:
        bound = _likely_bound(backend, space, points, largest)
        closest = _closest_pairs(backend, space, points, weights, place_of(largest), bound)
        distances, reached = _accumulate(*closest)
    else:
        distances = np.sort(_random_pair_distances(backend, space, points, weights, search.random()))

    def radius_at(share: float) -> float:
        place = place_of(share)
        if reached is None:
            radius = distances[
                math.floor(place / max(n_pairs - twin_pairs, place + 1) * (len(distances) - 1))
            ]
        else:
            radius = _weighted_place(distances, reached, place)
        # Distinct rows can be so close that their distance rounds to 0.
        return max(float(radius), float(np.finfo(points.dtype).tiny))

    return radius_at


def _accumulate(distances: Array, weights: Array) -> tuple[Array, Array]:
    """The distances in ascending order, and the weight up to each."""
    if weights.min() == weights.max():
        return np.sort(distances), np.cumsum(weights)
    order = np.argsort(distances)
    return distances[order], np.cumsum(weights[order])


def _weighted_place(distances: Array, reached: Array, place: float) -> float:
    """The smallest distance up to which the weights reach `place`; the largest if they never do."""
    return float(distances[min(int(np.searchsorted(reached, place)), len(distances) - 1)])


def _likely_bound(backend: Backend, space: Space, points: Array, share: float) -> float:
    """A distance that a little over this share of the pairs is within, to judge by a few rows."""
    some = points.take(backend.asarray(np.arange(0, len(points), max(1, len(points) // _PILOT_ROWS))), axis=0)
    distances = backend.to_host(backend.distances(some, points, space.metric)).ravel()
    place = int(1.5 * share * len(distances)) + 2 * len(some)
    return float(np.partition(distances, place)[place]) if place < len(distances) else math.inf


def _closest_pairs(
    backend: Backend, space: Space, points: Array, weights: Array, place: float, bound: float
) -> tuple[Array, Array]:
    """Distances and weights of enough of the closest pairs to reach `place`. They may be below `bound`."""
    distances, pair_weights, guess = np.empty(0, points.dtype), np.empty(0), bound
    block = max(16, min(_VALUES_PER_BLOCK // 4 // len(points), len(points) // 6))
    for start in range(0, len(points), block):
        matrix = backend.to_host(
            backend.distances(points[start : start + block], points[start:], space.metric)
        )
        entries = np.flatnonzero(matrix < bound)
        rows = entries // matrix.shape[1]
        columns = entries - rows * matrix.shape[1]
        rows, columns, entries = (values[columns > rows] for values in (rows, columns, entries))
        distances = np.concatenate([distances, matrix.take(entries)])
        pair_weights = np.concatenate([pair_weights, weights[start + rows] * weights[start + columns]])
        if pair_weights.sum() >= 2 * place:
            bound = _weighted_place(*_accumulate(distances, pair_weights), place)
            kept = distances <= bound
            distances, pair_weights = distances[kept], pair_weights[kept]
    if pair_weights.sum() < place and guess < math.inf:
        return _closest_pairs(backend, space, points, weights, place, math.inf)
    return distances, pair_weights


def _rows_at(weights: Array, ends: Array, spots: Array) -> Array:
    """The row whose stretch of the summed weights holds each spot. Copies need no search."""
    if ends[-1] <= 4 * len(spots) and (weights == (copies := weights.astype(np.int64))).all():
        return np.arange(len(ends), dtype=np.int32).repeat(copies).take(spots.astype(np.int64), mode="clip")
    return np.searchsorted(ends[:-1], spots, side="right")


def _random_pair_distances(
    backend: Backend, space: Space, points: Array, weights: Array, random: np.random.RandomState
) -> Array:
    """Pairs of two different points, each as likely as the product of their weights."""
    if (weights == weights[0]).all():
        left = random.randint(len(points), size=_SAMPLED_PAIRS)
        right = random.randint(1, len(points), size=_SAMPLED_PAIRS)
        right += left
        right -= len(points) * (right >= len(points))
    else:
        ends = np.cumsum(weights)
        others = np.maximum(ends[-1] - weights, weights.min())
        chances = np.cumsum(weights * others)
        reached = np.searchsorted(np.sort(random.random(_SAMPLED_PAIRS)) * chances[-1], chances[:-1], "right")
        left = np.arange(len(points)).repeat(np.diff(reached, prepend=0, append=_SAMPLED_PAIRS))
        spot = random.random(_SAMPLED_PAIRS) * others[left]
        spot += np.where(spot >= (ends - weights)[left], weights[left], 0)
        right = _rows_at(weights, ends, spot)
    block, parts = max(1, _VALUES_PER_BLOCK // 4 // points.shape[1]), []
    for start in range(0, _SAMPLED_PAIRS, block):
        first, second = (
            points.take(backend.asarray(rows[start : start + block]), axis=0) for rows in (left, right)
        )
        parts.append(space.paired(backend, first, second))
    return np.concatenate(parts)
