"""Which rows belong to no cluster: those of a diffuse background, and clear outliers.

Both are read off the heights, which are log densities. Going down from a clean cluster, rows only get fewer.
A background makes them pile up again at one low height, with little below it.
"""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend

from ..labelling import NOISE
from .centers import Clusters

_OUTLIER_DEPTH = 4.5  # below its neighbours; in many dimensions, as much as twice their spacing makes
_BINS_EACH_WAY, _MOST_CLUSTERS = 200, 512
_BAND = 8  # bins, which hold nearly all of an even background
_TAIL_DECAY = 0.55  # from one band to the next: a Gaussian's tail falls faster
_LEAST_PILE = 0.75  # of the rows in the valley above it
_LEAST_SCORE = 3.0  # standard errors by which the pile must exceed a tail
_MOST_BELOW, _MOST_AT_STAKE = 0.3, 0.04
_FEWEST_SHARING, _DEEP_VALLEY = 3, 0.15
_LEAST_SUPPORT = 0.25
_LEAST_PEAK = 0.6  # a cluster that stands less above the background keeps its rows


class Relief(NamedTuple):
    """What noise and strength go by."""

    heights: Array  # float32, per position
    is_lonely: Array  # far lower than its neighbours
    dimension: float
    k: int


class Bins(NamedTuple):
    """Of equal width, with all lower and all higher rows in the first and the last."""

    lowest: float
    width: float
    number: int


class Background(NamedTuple):
    ceiling: float = -math.inf  # rows are background below this height
    crest: float = -math.inf  # and whole clusters whose tops are below this


def describe_relief(heights: Array, list_heights: Array, dimension: float, k: int) -> Relief:
    """`list_heights` are the mean heights of each row and its k neighbours."""
    is_lonely = list_heights - heights > _outlier_depth(dimension)
    return Relief(heights.astype(np.float32), is_lonely, dimension, k)


def without_noise(backend: Backend, relief: Relief, clusters: Clusters, *, may_drop: bool) -> Clusters:
    """Background rows and outliers are -1, but no centre. With `may_drop`, clusters of background go too."""
    heights, n_clusters = relief.heights, len(clusters.centers)
    tops = backend.max_per_label(clusters.labels, heights.astype(np.float64), n_clusters)
    middle = float(heights.sum(dtype=np.float64)) / len(heights)
    bins = choose_bins(float(heights.min()), middle, float(tops.max()), relief.dimension)
    counts = count_heights(backend, heights, clusters.labels, n_clusters, bins)
    background = find_background(counts, bins, relief.dimension, relief.k)
    centers = clusters.centers[: count_standing(backend.to_host(tops), background) if may_drop else None]
    is_noise = mark_noise(backend, relief, clusters.labels, tops, background.ceiling, len(centers))
    is_noise[centers] = False
    return Clusters(backend.xp.where(is_noise, NOISE, clusters.labels), centers)


def sparsest_share(backend: Backend, heights: Array, weights: Array, order: Array, share: float) -> Array:
    """The mask of the lowest rows whose weights come to at most this share. Later input rows go first."""
    rank, weights = backend.rank(heights.astype(np.float64), order), backend.to_host(weights)
    lowest_first = np.empty_like(weights)
    lowest_first[::-1][backend.to_host(rank)] = weights
    n_dropped = np.searchsorted(lowest_first.cumsum(), share * weights.sum() * (1 + 1e-12), side="right")
    return rank >= len(weights) - int(n_dropped)


def choose_bins(lowest: float, middle: float, highest: float, dimension: float) -> Bins:
    # Heights scatter more in many dimensions.
    width = 0.1 * math.sqrt(max(1.0, dimension / 2))
    reach = _BINS_EACH_WAY * width
    # Whole numbers are the same on every device, however its sum was rounded.
    lowest, highest = max(lowest, round(middle) - reach), min(highest, round(middle) + reach)
    return Bins(lowest, width, max(int((highest - lowest) / width), 0) + 1)


def count_heights(backend: Backend, heights: Array, labels: Array, n_clusters: int, bins: Bins) -> Array:
    """On the host: the rows of each cluster in each bin. The sparsest of very many clusters count as one."""
    n_counted = min(n_clusters, _MOST_CLUSTERS)
    places = ((heights - bins.lowest) / bins.width).clip(0, bins.number - 1).astype(np.int32)
    places += (labels if n_counted == n_clusters else labels.clip(0, n_counted - 1)) * bins.number
    counts = backend.sum_per_label(places, None, n_counted * bins.number)
    return backend.to_host(counts).reshape(n_counted, bins.number)


def find_background(counts: Array, bins: Bins, dimension: float, k: int) -> Background:
    if (found := _best_pile(counts, dimension, max(k, 1))) is None:
        return Background()
    pile, gap, is_shared = found
    # Up to three times the background's density, and further only into a wide valley.
    ceiling = pile + min(gap, float(np.clip(0.7 * gap, 1.5 * _BAND, 3 * _BAND)))
    # Rows that a sparse cluster loses to a dense neighbour pile up too, but not around several.
    crest = min(ceiling, pile + 1.5 * _BAND) if is_shared else -math.inf
    return Background(bins.lowest + bins.width * ceiling, bins.lowest + bins.width * crest)


def count_standing(tops: Array, background: Background) -> int:
    """Clusters go densest first, so those that are only a stretch of the background come last."""
    return 1 + int(np.flatnonzero(tops >= background.crest).max(initial=0))


def mark_noise(
    backend: Backend, relief: Relief, labels: Array, tops: Array, ceiling: float, n_standing: int
) -> Array:
    """`tops` are the clusters' greatest heights."""
    xp, heights = backend.xp, relief.heights
    is_noise = labels >= n_standing
    if ceiling > -math.inf:
        is_noise |= (heights < ceiling) & (tops > ceiling + _LEAST_PEAK).take(labels)
    # In a small, sparse cluster every row is lower than its neighbours.
    lonely = xp.flatnonzero(relief.is_lonely & ~is_noise)
    is_noise[lonely] = tops.take(labels[lonely]) - heights[lonely] > _outlier_depth(relief.dimension)
    return is_noise


def _outlier_depth(dimension: float) -> float:
    return max(_OUTLIER_DEPTH, dimension * math.log(2))


def _best_pile(counts: Array, dimension: float, k: int) -> tuple[float, float, bool] | None:
    """Try each band as a valley.

    Gives the bin amid the pile below the best one, their gap, and whether clusters share the pile.
    """
    width = _BAND  # band j holds so many bins before bin j
    before = np.zeros((len(counts), counts.shape[1] + 2 * width + 1))
    before[:, width + 1 : -width] = counts
    before = before.cumsum(axis=1)
    bands = before[:, width:] - before[:, :-width]
    valleys = np.arange(bands.shape[1])
    fullest_above = np.zeros(bands.shape)
    fullest_above[:, :-width] = np.maximum.accumulate(bands[:, ::-1], axis=1)[:, ::-1][:, width:]
    under, over = before[:, :-width].T, (before[:, -1:] - before[:, width:]).T
    # Only clusters that rise above a valley count, or a sparse one would pass for another's background.
    # On a grid, a peak has no more cells than its slopes, and shows by its height alone.
    towers = over[np.minimum(valleys + 2 * width, valleys[-1])] >= k
    towers &= towers.sum(axis=1, keepdims=True) >= _FEWEST_SHARING
    rises = ((fullest_above >= 2 * bands + k / 4).T | towers).astype(np.float64)
    pooled = np.einsum("vc,cb->vb", rises, bands)
    piles = (pooled * (valleys <= valleys[:, None] - width)).argmax(axis=1)
    in_valley, in_pile = pooled.diagonal(), np.where(valleys >= width, pooled[valleys, piles], 0)
    # About k / 4 neighbouring rows share one error.
    errors = np.sqrt((in_pile + _TAIL_DECAY**2 * in_valley + 1) * k / 4)
    scores = (in_pile - _TAIL_DECAY * in_valley) / errors
    if scores.max() < _LEAST_SCORE:
        return None
    beneath = before[:, np.maximum(piles - width // 2, 0)].T
    below = (rises * beneath).sum(axis=1) / np.maximum(in_pile, 1)
    # The body of a cluster with a dense core is a pile too, but it has a tail. Doubt it as it is large.
    # On a line, a Gaussian's tail is only a quarter of what it is in a plane.
    tail, at_stake = below / min(1, dimension / 2) ** 2, under.sum(axis=1) / counts.sum()
    is_background = (in_pile >= _LEAST_PILE * in_valley) & (tail <= _MOST_BELOW)
    is_background &= tail * at_stake <= _MOST_AT_STAKE
    # A town's background has a tail too. But several clusters share it, and not in proportion to their peaks.
    n_sharing, unevenness = _sharing((rises > 0) & (under >= 3 * bands.T + k / 2), under, over)
    is_shared = (n_sharing >= _FEWEST_SHARING) & (in_valley <= _DEEP_VALLEY * in_pile)
    is_background |= is_shared & ((below <= _MOST_BELOW) | (unevenness >= np.maximum(3, 100 * at_stake - 25)))
    # A pile in a few clusters says nothing of many others, unless those lie at its height too.
    is_general = (rises * under).sum(axis=1) >= _LEAST_SUPPORT * under.sum(axis=1)
    is_background &= is_general | (beneath.sum(axis=1) <= _MOST_BELOW * bands.sum(axis=0)[piles])
    # Every cluster that reaches above the valley would lose rows, so it must be a valley for those together.
    is_background &= ((over > 0) * (bands.T[piles] - _LEAST_PILE * bands.T)).sum(axis=1) >= 0
    # One row with many copies lifts its neighbours, and should not turn its whole cluster into background.
    is_background &= (rises * over).sum(axis=1) >= 3 * k
    best = int(np.where(is_background, scores, 0).argmax())
    if not is_background[best] or scores[best] < _LEAST_SCORE:
        return None
    return piles[best] - width / 2, float(best - piles[best]), bool(is_shared[best])


def _sharing(has_pile: Array, under: Array, over: Array) -> tuple[Array, Array]:
    """Per valley: the clusters with a pile, and how many times their ratios of low to high rows differ."""
    ratios = under / np.maximum(over, 1)
    least, most = np.where(has_pile, ratios, np.inf).min(axis=1), np.where(has_pile, ratios, 0).max(axis=1)
    return has_pile.sum(axis=1), most / least
