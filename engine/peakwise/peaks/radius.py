"""The radius within which a row has, on average, a given share of the others."""

import math

import numpy as np

from peakwise_kernels import Array, Backend

from ..distances.spaces import Space

FRACTION = 0.02
_MAX_EXACT_ROWS = 4096
_SAMPLED_PAIRS = 1_000_000
_VALUES_PER_BLOCK = 1 << 20


def fraction_radius(
    backend: Backend, space: Space, points: Array, weights: Array, random: np.random.RandomState
) -> float:
    """The 2% quantile of all pair distances or, where that is 0, the smallest positive one.

    `points` are distinct, and a weight counts as so many copies. Many rows are judged by random pairs.
    """
    if len(points) == 1:
        return 1.0
    host_weights = backend.to_host(weights)
    # Pairs of fractions of a row make no sense: count in rows of the lightest weight.
    host_weights = host_weights / min(host_weights.min(), 1)
    total = host_weights.sum()
    n_pairs, twin_pairs = total * (total - 1) / 2, (host_weights * (host_weights - 1)).sum() / 2
    place = max(math.floor(FRACTION * n_pairs + 0.5) - twin_pairs, 1)
    if len(points) <= _MAX_EXACT_ROWS:
        radius = _weighted_place(*_closest_pairs(backend, space, points, host_weights, place), place)
    else:
        distances = _random_pair_distances(backend, space, points, host_weights, random)
        drawn_place = math.floor(place / max(n_pairs - twin_pairs, place + 1) * (len(distances) - 1))
        radius = float(np.partition(distances, drawn_place)[drawn_place])
    # Distinct rows can be so close that their distance rounds to 0.
    return max(radius, float(np.finfo(points.dtype).tiny))


def _weighted_place(distances: Array, weights: Array, place: float) -> float:
    """The smallest distance up to which the weights reach `place`; the largest if they never do."""
    order = np.argsort(distances)
    reached = np.searchsorted(np.cumsum(weights[order]), place)
    return float(distances[order[min(int(reached), len(order) - 1)]])


def _closest_pairs(
    backend: Backend, space: Space, points: Array, weights: Array, place: float
) -> tuple[Array, Array]:
    """Distances and weights of enough of the closest pairs to reach `place`, a block of rows at a time."""
    distances, pair_weights, bound = np.empty(0, points.dtype), np.empty(0), math.inf
    block = max(16, _VALUES_PER_BLOCK // 4 // len(points))
    for start in range(0, len(points), block):
        matrix = backend.to_host(
            backend.distances(points[start : start + block], points[start:], space.metric)
        )
        rows, columns = np.nonzero(np.triu(matrix < bound, 1))
        distances = np.concatenate([distances, matrix[rows, columns]])
        pair_weights = np.concatenate([pair_weights, weights[start + rows] * weights[start + columns]])
        if pair_weights.sum() >= 2 * place:
            bound = _weighted_place(distances, pair_weights, place)
            kept = distances <= bound
            distances, pair_weights = distances[kept], pair_weights[kept]
    return distances, pair_weights


def _random_pair_distances(
    backend: Backend, space: Space, points: Array, weights: Array, random: np.random.RandomState
) -> Array:
    """Pairs of two different points, each as likely as the product of their weights."""
    if (weights == weights[0]).all():
        left = random.randint(len(points), size=_SAMPLED_PAIRS)
        right = (left + random.randint(1, len(points), size=_SAMPLED_PAIRS)) % len(points)
    else:
        ends = np.cumsum(weights)
        others = np.maximum(ends[-1] - weights, weights.min())
        chances = np.cumsum(weights * others)
        left = np.searchsorted(chances[:-1], np.sort(random.random(_SAMPLED_PAIRS)) * chances[-1])
        spot = random.random(_SAMPLED_PAIRS) * others[left]
        spot += np.where(spot >= (ends - weights)[left], weights[left], 0)
        right = np.searchsorted(ends[:-1], spot, side="right")
    block, parts = max(1, _VALUES_PER_BLOCK // 4 // points.shape[1]), []
    for start in range(0, _SAMPLED_PAIRS, block):
        first, second = (
            points.take(backend.asarray(rows[start : start + block]), axis=0) for rows in (left, right)
        )
        parts.append(space.paired(backend, first, second))
    return np.concatenate(parts)
