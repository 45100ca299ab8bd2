"""The domain density of DADC, and its rule for fusing clusters."""

import math
from typing import Any

import numpy as np

from peakwise_kernels import Array

from ..centers import Clusters
from ..rows import Rows
from .densities import list_distances
from .greedy import GreedyRule
from .list_borders import ListBorders
from .listing import sum_over_lists
from .summaries import cluster_means, cluster_sizes


def domain_density(rows: Rows, k: int) -> Array:
    """One over the mean distance, plus the same of each neighbour that is no denser, over its distance."""
    own = 1 / list_distances(rows, k)[0]

    def share(owners: slice, distances: Array, listed: Array) -> Array:
        theirs = own.take(listed)
        return theirs * (theirs <= own[owners, None]) / rows.xp.maximum(distances, rows.smallest_distance)

    return own + sum_over_lists(rows, k, share)


class Fusion(GreedyRule):
    """Weighs how alike two clusters' densities are, how much their lists cross, and how stable the union is.

    A pair's degree is its score over that of a pair with the highest value of each.
    """

    def __init__(
        self, rows: Rows, clusters: Clusters, borders: ListBorders, density: Array, k: int, threshold: float
    ) -> None:
        density = density / density.max()
        sizes, means = cluster_sizes(rows, clusters), cluster_means(rows, clusters, density)
        squares = (density - rows.backend.asarray(means).take(clusters.labels)) ** 2
        self.moments = np.stack([sizes, means, sizes * cluster_means(rows, clusters, squares)])
        self.threshold = threshold
        self.at_home = k - np.bincount(borders.rows, borders.counts, len(rows))  # per row: its entries
        # Per border: the rows on either side, and how many of their entries cross.
        self.members = np.split(borders.rows, borders.starts[1:])
        self.counts = np.split(borders.counts.astype(np.float64), borders.starts[1:])
        self.crossover = np.zeros(len(borders.pairs))

    def scores(self, borders: list[tuple[int, int, int]]) -> list[float | None]:
        if not borders:
            return []
        numbers, kept, gone = map(list, zip(*borders, strict=True))
        members, counts = ([items[border] for border in numbers] for items in (self.members, self.counts))
        terms = _balance(self.at_home.take(np.concatenate(members)), np.concatenate(counts))
        sums = np.add.reduceat(terms, np.cumsum([0, *map(len, members[:-1])]))
        one, other = self.moments.take(kept, axis=1), self.moments.take(gone, axis=1)
        self.crossover[numbers] = crossover = sums / (one[0] + other[0])
        scores = _products(_balance(one[1], other[1]), crossover, _stability(one, other))
        return list(np.where(crossover > 0, scores, np.array(None)))

    def accepts(self, score: float) -> bool:
        crossover = self.crossover.max()
        # The other two maxima take long to find, and their bounds often settle it.
        if score > self.threshold * _products(1, crossover, math.sqrt(2) * self.moments[0].max()):
            return True
        moments = self.moments[:, self.moments[0] > 0]
        means = np.sort(moments[1])
        highest = _balance(means[1:], means[:-1]).max(), crossover, _highest_stability(moments)
        return bool(score > self.threshold * _products(*highest))

    def join(self, border: int, kept: int, gone: int) -> None:
        self.at_home[self.members[border]] += self.counts[border]
        self.moments[:, kept] = _united(self.moments[:, kept], self.moments[:, gone])
        self.moments[0, gone] = self.crossover[border] = 0

    def pool(self, border: int, twin: int) -> None:
        members, counts = (np.append(items[border], items[twin]) for items in (self.members, self.counts))
        self.members[border], places = np.unique(members, return_inverse=True)
        self.counts[border], self.crossover[twin] = np.bincount(places, counts), 0


def _balance(one: Array, other: Array) -> Array:
    """The geometric mean over the arithmetic one."""
    return 2 * np.sqrt(one * other) / (one + other)


def _products(likeness: Any, crossover: Any, stability: Any) -> Any:
    return likeness * crossover + crossover * stability + stability * likeness


def _united(one: Array, other: Array) -> tuple[Array, Array, Array]:
    """The size, the mean density and the sum of squares about it."""
    size, step = one[0] + other[0], other[1] - one[1]
    return size, one[1] + step * other[0] / size, one[2] + other[2] + step**2 * one[0] * other[0] / size


def _stability(one: Array, other: Array) -> Array:
    (size, _, squares), first, second = _united(one, other), np.sqrt(one[2]), np.sqrt(other[2])
    return 2 * size * first * second / np.maximum((first + second) * np.sqrt(squares), 1e-300)


def _highest_stability(moments: Array) -> float:
    """No pair's exceeds its size over √2, so only the largest clusters are tried."""
    moments, highest = moments[:, moments[2] > 0], 0.0
    moments = moments[:, np.argsort(-moments[0])]
    for place in range(moments.shape[1] - 1):
        if moments[0, place] + moments[0, place + 1] <= math.sqrt(2) * highest:
            break
        highest = max(highest, _stability(moments[:, place], moments[:, place + 1 :]).max())
    return highest
