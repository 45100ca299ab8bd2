"""A log density with an error, from as many neighbours as each row's surroundings allow, and its peaks."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Graph

from ..centers import Clusters
from ..rows import Rows
from .greedy import GreedyRule, merge_greedily
from .list_borders import by_pair

SHORTEST_REACH = 3


class Estimate(NamedTuple):
    log_density: Array
    error: Array
    reach: Array  # int32: how many of each row's neighbours it rests on


def intrinsic_dimension(rows: Rows) -> int:
    """From the ratios of the two nearest distances (Facco and others, 2017). It is at most the columns."""
    xp, n_columns = rows.xp, rows.points.shape[1]
    nearest = rows.neighbors(2).distances.astype(np.float64)
    nearest = nearest[nearest[:, 0] > 0]
    logs = xp.sort(xp.log(nearest[:, 1] / nearest[:, 0]))
    squares = float((logs * logs).sum())
    slope = (
        -float((logs * xp.log(1 - xp.arange(len(logs)) / len(logs))).sum()) / squares if squares else math.inf
    )
    return max(1, round(min(slope, n_columns)))


def adaptive_density(rows: Rows, lists: Graph, dimension: float, threshold: float) -> Estimate:
    """The point-adaptive estimate, PAk (Rodriguez and others, 2018).

    A row's reach grows until the likelihood ratio between it and its next neighbour passes `threshold`.
    """
    backend, xp, width = rows.backend, rows.xp, lists.indices.shape[1]
    # -2k ln(4 V W / (V + W)²) is 4k ln cosh(ln(V / W) / 2), so the test is one on the ratio of two radii.
    with np.errstate(over="ignore"):
        ratios = np.exp(2 / dimension * np.arccosh(np.exp(threshold / 4 / np.arange(1, width + 1))))
    ratios[: SHORTEST_REACH - 1] = np.inf
    reach = backend.lists.uniform_reach(lists, backend.asarray(ratios))
    radii = lists.distances.take(xp.arange(len(rows)) * width + reach - 1).astype(np.float64)
    unit_ball = dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2 + 1)
    k = reach.astype(np.float64)
    plain = xp.log(k) - unit_ball - dimension * xp.log(xp.maximum(radii, rows.smallest_distance))
    corrections = backend.lists.shell_corrections(lists, reach, float(dimension))
    return Estimate(plain + corrections, xp.sqrt((4 * k + 2) / (k * (k - 1))), reach)


def keep_significant(
    rows: Rows, lists: Graph, clusters: Clusters, estimate: Estimate, rank: Array, z: float
) -> tuple[Clusters, Array]:
    """Merge clusters while a peak is less than z errors above a saddle. Also gives the halo's mask.

    Clusters must be numbered densest centre first. A saddle is the border row of lowest `rank`.
    """
    backend, xp, labels = rows.backend, rows.xp, clusters.labels
    is_center = xp.zeros(len(rows), bool)
    is_center[clusters.centers] = True
    facing = backend.lists.facing_labels(lists, estimate.reach, labels, is_center)
    border = xp.flatnonzero(facing >= 0)
    border = border[rank.take(border).argsort()]
    pairs, starts, order = by_pair(rows, labels.take(border), facing.take(border))
    saddles = border.take(order.take(backend.asarray(starts)))
    heights = backend.to_host(estimate.log_density.take(saddles))
    bottoms = backend.to_host((estimate.log_density - z * estimate.error).take(clusters.centers))
    tops = heights + z * backend.to_host(estimate.error.take(saddles))
    merged = merge_greedily(rows, clusters, pairs, _Insignificant(bottoms, heights, tops))
    ends = backend.to_host(merged.labels.take(clusters.centers)).take(pairs)
    is_left, levels = ends[:, 0] != ends[:, 1], np.full(len(merged.centers), -np.inf)
    np.maximum.at(levels, ends[is_left], heights[is_left, None])
    return merged, estimate.log_density < backend.asarray(levels).take(merged.labels)


class _Insignificant(GreedyRule):
    """The highest saddle whose error bar reaches that of a peak."""

    changes_kept = False

    def __init__(self, bottoms: Array, heights: Array, tops: Array) -> None:
        self.bottoms: list[float] = bottoms.tolist()
        self.saddles: list[tuple[float, float]] = list(zip(heights.tolist(), tops.tolist(), strict=True))

    def score(self, border: int, kept: int, gone: int) -> float | None:
        height, top = self.saddles[border]
        return height if self.bottoms[kept] < top or self.bottoms[gone] < top else None

    def pool(self, border: int, twin: int) -> None:
        self.saddles[border] = max(self.saddles[border], self.saddles[twin])
