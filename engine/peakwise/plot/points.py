"""Draws any number of points, each in its cluster's colour."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import convolve

from peakwise_kernels import Array

from .axes import tag
from .palette import label_colors

Limits = tuple[float, float]

MOST_NUMBERED = 40
_MOST_MARKERS = 50_000  # Matplotlib draws markers one by one; beyond this many, an image is quicker
_MOST_PIXELS = 900  # each way
_MARGIN = 0.04


def with_margin(low: float, high: float) -> Limits:
    margin = _MARGIN * (high - low or abs(high) or 1.0)
    return low - margin, high + margin


def as_shares(ax: Axes, x: Array, y: Array) -> Array:
    """Where points lie in the axes: from 0 to 1, whatever its scales."""
    return (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))


def draw_points(ax: Axes, x: Array, y: Array, labels: Array) -> None:
    """They must lie within the limits of the axes."""
    if len(x) > _MOST_MARKERS:
        _draw_image(ax, as_shares(ax, x, y), labels)
    else:
        draw_markers(ax, x, y, labels, s=marker_area(len(np.unique(x + 1j * y))))


def marker_area(n_places: int) -> float:
    return float(np.clip(20_000 / max(n_places, 1), 1.5, 25))


def draw_markers(ax: Axes, x: Array, y: Array, labels: Array, **style: Any) -> None:
    # Noise goes underneath. The rest is shuffled, or the last cluster of a sorted table would hide the others.
    order = np.random.default_rng(0).permutation(len(x))
    order = order[np.argsort(labels[order] >= 0, kind="stable")]
    style = {"linewidths": 0, "rasterized": len(x) > 2000, **style}
    ax.scatter(x[order], y[order], c=label_colors(labels[order]), **style)


def number_points(ax: Axes, x: Array, y: Array, labels: Array) -> None:
    """Write each label beside its point, but none over an earlier one."""
    ems = as_shares(ax, x, y) * ax.get_window_extent().size * 72 / ax.figure.dpi / 10
    written: list[int] = []
    for at, label in enumerate(labels.tolist()):
        room = (0.5 + 0.7 * len(str(label)), 1.1)
        if not (np.abs(ems[written] - ems[at]) < room).all(axis=1).any():
            tag(ax, str(label), (x[at], y[at]), (4, 4), fontweight="bold", fontsize="small")
            written.append(at)


def _draw_image(ax: Axes, shares: Array, labels: Array) -> None:
    """Give each pixel the mean colour of its rows, and more opacity the more rows it has."""
    size = ax.get_window_extent().size
    width, height = np.maximum(size / max(1, size.max() / _MOST_PIXELS), 1).astype(int)
    column, row = (
        (shares[:, axis] * side).astype(np.intp).clip(0, side - 1)
        for axis, side in enumerate((width, height))
    )
    pixel, colors = row * width + column, label_colors(labels)
    # Beside a cluster's rows noise counts for little, and so stays underneath.
    weights = np.where(labels < 0, 0.1, 1)
    layers = [None, weights, *(colors[:, channel] * weights for channel in range(3))]
    sums = np.array([np.bincount(pixel, layer, width * height) for layer in layers], np.float32)
    sums = sums.reshape(-1, height, width)
    # Rows with many copies fill few pixels, which must grow to be seen.
    radius = (marker_area(np.count_nonzero(sums[0])) - 1.5) ** 0.5 / 2 * ax.figure.dpi / 72 * width / size[0]
    if (reach := int(radius)) >= 1:
        disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius
        sums = convolve(sums, disc[None].astype(np.float32), mode="constant")
    counts, totals, *channels = sums
    crowded = np.quantile(counts[counts > 0], 0.95)
    # The floor keeps a lone outlier visible.
    opacity = np.where(counts > 0, 0.45 + 0.55 * np.log1p(counts) / np.log1p(crowded), 0)
    image = np.dstack([*(channel / np.maximum(totals, 0.1) for channel in channels), opacity])
    # On a logarithmic axis, pixels are even in the logarithm.
    scaled = ax.transLimits + ax.transAxes
    (left, bottom), (right, top) = ax.transLimits.inverted().transform([(0, 0), (1, 1)])
    ax.imshow(
        (image.clip(0, 1) * 255).round().astype(np.uint8),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect=ax.get_aspect(),
        transform=scaled,
        interpolation="bilinear",
    )
