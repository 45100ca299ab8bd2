"""Marks noise part by part, by a histogram of the heights in all parts."""

import numpy as np

from peakwise_kernels import Array

from ...peaks import noise
from ...peaks.new_rows import NOISE
from ..held import Held, keep, task
from ..spread import Spread
from .patch import Patch

_Extremes = tuple[float, float, Array]  # the lowest height, the heights' sum, and each cluster's greatest


def without_noise(patches: Spread, centers: Held, n_rows: int, dimension: float, k: int) -> Spread:
    extremes = patches.plan(_extremes, centers)
    scale = keep(task(_choose_bins, extremes.values, n_rows=n_rows, dimension=dimension))
    counts = patches.plan(_count, scale)
    ceiling = task(_ceiling, counts.values, scale, k=k)
    return patches.map(_mark, centers, scale, ceiling, dimension=dimension, k=k)


def _extremes(patch: Patch, centers: Array) -> _Extremes:
    heights = patch["heights"].astype(np.float32).astype(np.float64)
    return (
        float(heights.min()),
        float(heights.sum()),
        patch.host.max_per_label(patch["labels"], heights, len(centers)),
    )


def _choose_bins(parts: list[_Extremes], n_rows: int, dimension: float) -> tuple[noise.Bins, Array]:
    lowest, sums, tops = zip(*parts, strict=True)
    return noise.choose_bins(min(lowest), sum(sums) / n_rows, float(np.max(tops)), dimension), np.max(
        tops, axis=0
    )


def _count(patch: Patch, scale: tuple[noise.Bins, Array]) -> Array:
    bins, tops = scale
    return noise.count_heights(
        patch.host, patch["heights"].astype(np.float32), patch["labels"], len(tops), bins
    )


def _ceiling(counts: list[Array], scale: tuple[noise.Bins, Array], k: int) -> float:
    return noise.background_ceiling(sum(counts), scale[0], k)


def _mark(
    patch: Patch, centers: Array, scale: tuple[noise.Bins, Array], ceiling: float, dimension: float, k: int
) -> Patch:
    relief = noise.describe_relief(patch["heights"], patch["list_heights"], dimension, k)
    is_noise = noise.mark_noise(patch.host, relief, patch["labels"], scale[1], ceiling)
    is_noise[patch.locate(centers[patch.shard.owns(centers)])] = False
    return patch.having(labels=np.where(is_noise, NOISE, patch["labels"]))
