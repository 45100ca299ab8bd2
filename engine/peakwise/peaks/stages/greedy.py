"""Merges the best pair of clusters, again and again. It works on the host, on one entry for each border."""

import heapq

import numpy as np

from peakwise_kernels import Array
from peakwise_kernels.cpu.linkage.unions import join_leaves

from ...hierarchy.spanning import spanning_edges
from ..centers import Clusters
from ..rows import Rows
from .list_borders import ListBorders
from .merging import union
from .summaries import cluster_sizes


class GreedyRule:
    """Judges borders, which go by their number among the pairs. Of two clusters the lower label is kept."""

    # Whether a merge changes the scores of the borders that the kept cluster had already.
    changes_kept = True

    def score(self, border: int, kept: int, gone: int) -> float | None:
        """The higher, the sooner the two merge. With None, they do not."""
        raise NotImplementedError

    def scores(self, borders: list[tuple[int, int, int]]) -> list[float | None]:
        """The `score` of each. A rule that is quicker on many at once writes this in its place."""
        return [self.score(*border) for border in borders]

    def accepts(self, score: float) -> bool:
        """Whether to go on, given the best score."""
        return True

    def join(self, border: int, kept: int, gone: int) -> None:
        """Take note of a merge across this border."""

    def pool(self, border: int, twin: int) -> None:
        """Both parts of a merged cluster met a third. `border` now stands for `twin` too."""


def merge_greedily(
    rows: Rows, clusters: Clusters, pairs: Array, rule: GreedyRule, fewest: int = 1
) -> Clusters:
    """Merge across the best border while the rule accepts, down to `fewest`. Ties go to the lower labels."""
    count = len(clusters.centers)
    merges: list[tuple[int, int]] = []
    around: list[dict[int, int]] = [{} for _ in range(count)]  # per cluster: each neighbour's border
    offers: list[tuple[float, int, int, int] | None] = [None] * len(pairs)
    heap: list[tuple[float, int, int, int]] = []

    def offer(borders: list[tuple[int, int, int]]) -> None:
        for (border, kept, gone), score in zip(borders, rule.scores(borders), strict=True):
            around[kept][gone] = around[gone][kept] = border
            offers[border] = entry = None if score is None else (-score, kept, gone, border)
            if entry:
                heapq.heappush(heap, entry)
        if len(heap) > 4 * len(offers):  # most are out of date
            heap[:] = sorted(filter(None, offers))

    offer([(border, min(pair), max(pair)) for border, pair in enumerate(pairs.tolist())])
    while heap and count - len(merges) > fewest:
        negated, kept, gone, border = entry = heapq.heappop(heap)
        if entry is not offers[border]:
            continue
        if not rule.accepts(-negated):
            break
        rows.backend.report("merges", len(merges), count)
        rule.join(border, kept, gone)
        merges.append((kept, gone))
        offers[border] = None
        del around[kept][gone], around[gone][kept]
        for third, moved in around[gone].items():
            del around[third][gone]
            if around[kept].setdefault(third, moved) != moved:
                rule.pool(around[kept][third], moved)
                offers[moved] = None
        own, thirds = around[kept], around[kept if rule.changes_kept else gone]
        offer([(own[third], kept, third) if kept < third else (own[third], third, kept) for third in thirds])
    rows.backend.report("merges", count, count)
    return union(rows, clusters, np.array(merges, np.int32).reshape(-1, 2))


class AverageLinks(GreedyRule):
    """The entries that cross a border, over the product of the clusters' sizes."""

    def __init__(self, rows: Rows, clusters: Clusters, borders: ListBorders) -> None:
        self.sizes: list[float] = cluster_sizes(rows, clusters).tolist()
        self.links: list[int] = borders.sum(borders.counts.astype(np.int64)).tolist()

    def score(self, border: int, kept: int, gone: int) -> float:
        return self.links[border] / (self.sizes[kept] * self.sizes[gone])

    def join(self, border: int, kept: int, gone: int) -> None:
        self.sizes[kept] += self.sizes[gone]

    def pool(self, border: int, twin: int) -> None:
        self.links[border] += self.links[twin]


def merge_closest(rows: Rows, clusters: Clusters, count: int) -> Clusters:
    """Merge the two clusters with the closest rows, until `count` are left."""
    if (n_merges := len(clusters.centers) - count) <= 0:
        return clusters
    backend, index = rows.plain, rows.folded.rows.index
    ends, lengths = spanning_edges(backend, index)
    ends = rows.fold(clusters.labels).take(backend.positions(index.order, len(index.order))).take(ends)
    crossing = rows.xp.flatnonzero(ends[:, 0] != ends[:, 1])
    pairs, lengths = np.sort(backend.to_host(ends[crossing]), axis=1), backend.to_host(lengths[crossing])
    pairs = pairs[np.lexsort((*pairs.T[::-1], lengths))]
    return union(rows, clusters, pairs[join_leaves(len(clusters.centers), pairs).is_joining][:n_merges])
