"""Draws any number of points, each in its cluster's colour."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import maximum_filter

from peakwise_kernels import Array

from .axes import tag
from .palette import label_colors

Limits = tuple[float, float]

MOST_NUMBERED = 40
_MOST_MARKERS = 50_000  # Matplotlib draws markers one by one; beyond this many, an image is quicker
_MOST_PIXELS = 900  # each way
_MARGIN = 0.04
_ON_TOP = {
    "ha": "center",
    "va": "center",
    "bbox": {"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.8},
}
_LEAST_AREA = 1.5  # of a marker, in square points


def with_margin(low: float, high: float, above: float = 1) -> Limits:
    margin = _MARGIN * (high - low or abs(high) or 1.0)
    return low - margin, high + above * margin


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
    return float(np.clip(20_000 / max(n_places, 1), _LEAST_AREA, 25))


def draw_markers(ax: Axes, x: Array, y: Array, labels: Array, **style: Any) -> None:
    order = _drawing_order(labels)
    style = {"linewidths": 0, "rasterized": len(x) > 2000, **style}
    ax.scatter(x[order], y[order], c=label_colors(labels[order]), **style)


def number_points(ax: Axes, x: Array, y: Array, labels: Array, may_cover: Array | bool = False) -> None:
    """Write each label beside its point, or where it `may_cover` on it; but none over an earlier one."""
    ems = as_shares(ax, x, y) * ax.get_window_extent().size * 72 / ax.figure.dpi / 10
    written: list[int] = []
    for at, (label, covers) in enumerate(np.broadcast(labels, may_cover)):
        room = (0.2 + 0.7 * len(str(label)), 1.0)
        if not (np.abs(ems[written] - ems[at]) < room).all(axis=1).any():
            offset, side = ((0, 0), _ON_TOP) if covers else ((4, 4), {})
            tag(ax, str(label), (x[at], y[at]), offset, fontweight="bold", fontsize="small", **side)
            written.append(at)


def _drawing_order(labels: Array) -> Array:
    """Noise goes underneath. The rest is shuffled, or a sorted table's last cluster would hide the others."""
    order = np.random.default_rng(0).permutation(len(labels))
    return order.take(np.argsort((labels >= 0).take(order), kind="stable"))


def _draw_image(ax: Axes, shares: Array, labels: Array) -> None:
    """A pixel has the colour of its last row, as a mean would turn grey; and more opacity with more rows."""
    size = np.array(ax.get_window_extent().size)
    width, height = sides = np.maximum(size / max(1, size.max() / _MOST_PIXELS), 1).astype(int)
    column, row = (shares * sides).astype(np.intp).clip(0, sides - 1).T
    pixels, order = row * width + column, _drawing_order(labels)
    counts, last = np.bincount(pixels, minlength=width * height), np.zeros(width * height, np.intp)
    np.maximum.at(last, pixels.take(order), np.arange(len(order)))
    counts, last = counts.reshape(height, width), last.reshape(height, width)
    # Rows with many copies fill few pixels, which must grow to be seen.
    area = marker_area(int(np.count_nonzero(counts))) - _LEAST_AREA
    diameter = area**0.5 * ax.figure.dpi / 72 * width / size[0]
    if (reach := int(diameter / 2)) >= 1:
        disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= diameter / 2
        counts, last = (maximum_filter(each, footprint=disc, mode="constant") for each in (counts, last))
    crowded = np.quantile(counts[counts > 0], 0.95)
    # The floor keeps a lone outlier visible.
    opacity = np.where(counts > 0, 0.45 + 0.55 * np.log1p(counts) / np.log1p(crowded), 0).clip(0, 1)
    image = np.dstack([label_colors(labels.take(order.take(last))), opacity])
    # On a logarithmic axis, pixels are even in the logarithm.
    (left, bottom), (right, top) = ax.transLimits.inverted().transform([(0, 0), (1, 1)])
    ax.imshow(
        image.astype(np.float32),
        extent=(left, right, bottom, top),
        transform=ax.transLimits + ax.transAxes,
        origin="lower",
        aspect=ax.get_aspect(),
        interpolation="bilinear",
    )
