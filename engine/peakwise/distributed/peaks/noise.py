"""Marks noise part by part, by a histogram of the heights in all parts."""

import numpy as np

from peakwise_kernels import Array

from ...labelling import NOISE
from ...peaks import noise
from ..held import Held, keep, task
from ..spread import Spread
from .patch import Patch

_Extremes = tuple[float, float, Array]  # the lowest height, the heights' sum, and each cluster's greatest
_Scale = tuple[noise.Bins, Array]  # and each cluster's greatest height


def without_noise(
    patches: Spread, centers: Held, n_rows: int, dimension: float, k: int, *, may_drop: bool
) -> tuple[Spread, Held]:
    extremes = patches.plan(_extremes, centers)
    scale = keep(task(_choose_bins, extremes.values, n_rows=n_rows, dimension=dimension))
    counts = patches.plan(_count, scale)
    background = keep(task(_background, counts.values, scale, dimension=dimension, k=k))
    if may_drop:
        centers = keep(task(_standing, centers, scale, background))
    return patches.map(_mark, centers, scale, background, dimension=dimension, k=k), centers


def _extremes(patch: Patch, centers: Array) -> _Extremes:
    heights = patch["heights"].astype(np.float32).astype(np.float64)
    return (
        float(heights.min()),
        float(heights.sum()),
        patch.host.max_per_label(patch["labels"], heights, len(centers)),
    )


def _choose_bins(parts: list[_Extremes], n_rows: int, dimension: float) -> _Scale:
    lowest, sums, tops = zip(*parts, strict=True)
    bins = noise.choose_bins(min(lowest), sum(sums) / n_rows, float(np.max(tops)), dimension)
    return bins, np.max(tops, axis=0)


def _count(patch: Patch, scale: _Scale) -> Array:
    bins, tops = scale
    return noise.count_heights(
        patch.host, patch["heights"].astype(np.float32), patch["labels"], len(tops), bins
    )


def _background(counts: list[Array], scale: _Scale, dimension: float, k: int) -> noise.Background:
    return noise.find_background(sum(counts), scale[0], dimension, k)


def _standing(centers: Array, scale: _Scale, background: noise.Background) -> Array:
    return centers[: noise.count_standing(scale[1], background)]


def _mark(
    patch: Patch, centers: Array, scale: _Scale, background: noise.Background, dimension: float, k: int
) -> Patch:
    relief = noise.describe_relief(patch["heights"], patch["list_heights"], dimension, k)
    is_noise = noise.mark_noise(
        patch.host, relief, patch["labels"], scale[1], background.ceiling, len(centers)
    )
    is_noise[patch.locate(centers[patch.shard.owns(centers)])] = False
    return patch.having(labels=np.where(is_noise, NOISE, patch["labels"]))
