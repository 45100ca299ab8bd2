"""The domain density of DADC, and its rule for fusing clusters."""

import math
from typing import Any

import numpy as np

from peakwise_kernels import Array

from .centers import Clusters
from .density import list_distances
from .greedy import GreedyRule
from .list_borders import ListBorders
from .listing import sum_over_lists
from .rows import Rows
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
        self.borders, self.threshold = borders, threshold
        self.ends = np.append(borders.starts, len(borders.rows))
        self.at_home = k - np.bincount(borders.rows, borders.counts, len(rows))  # per row: its entries
        self.pooled: dict[int, tuple[Array, Array]] = {}
        one, other = (self.moments[:, labels] for labels in borders.pairs.T)
        terms = _balance(self.at_home.take(borders.rows), borders.counts)
        self.crossover = borders.sum(terms) / (one[0] + other[0])
        self.first_scores = _score(self.crossover, one, other).tolist()
        self.merged: set[int] = set()

    def score(self, border: int, kept: int, gone: int) -> float | None:
        score = self.first_scores[border]
        if kept in self.merged or gone in self.merged:
            (members, counts), one, other = self._items(border), self.moments[:, kept], self.moments[:, gone]
            self.crossover[border] = _balance(self.at_home.take(members), counts).sum() / (one[0] + other[0])
            score = _score(self.crossover[border], one, other)
        return float(score) if self.crossover[border] > 0 else None

    def accepts(self, score: float) -> bool:
        moments = self.moments[:, self.moments[0] > 0]
        means = np.sort(moments[1])
        highest = _balance(means[1:], means[:-1]).max(), self.crossover.max(), _highest_stability(moments)
        return bool(score > self.threshold * _products(*highest))

    def join(self, border: int, kept: int, gone: int) -> None:
        members, counts = self._items(border)
        self.at_home[members] += counts
        self.moments[:, kept] = _united(self.moments[:, kept], self.moments[:, gone])
        self.moments[0, gone] = self.crossover[border] = 0
        self.merged.add(kept)

    def pool(self, border: int, twin: int) -> None:
        members, counts = map(np.concatenate, zip(self._items(border), self._items(twin), strict=True))
        members, places = np.unique(members, return_inverse=True)
        self.pooled[border], self.crossover[twin] = (members, np.bincount(places, counts)), 0

    def _items(self, border: int) -> tuple[Array, Array]:
        """The rows on either side, and how many of their entries cross."""
        items = slice(self.ends[border], self.ends[border + 1])
        return self.pooled.get(border) or (self.borders.rows[items], self.borders.counts[items])


def _balance(one: Array, other: Array) -> Array:
    """The geometric mean over the arithmetic one."""
    return 2 * np.sqrt(one * other) / (one + other)


def _products(likeness: Any, crossover: Any, stability: Any) -> Any:
    return likeness * crossover + crossover * stability + stability * likeness


def _score(crossover: Array, one: Array, other: Array) -> Array:
    return _products(_balance(one[1], other[1]), crossover, _stability(one, other))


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
