"""The rows as points, coloured by cluster."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from peakwise.plot.palette import label_colors

Floats = NDArray[np.float64]

_MOST_MARKERS = 50_000  # Matplotlib draws markers one by one; beyond this many, an image is quicker
_MARGIN = 0.03


def clusters(X: ArrayLike, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw every row in its cluster's colour, and noise (-1) in grey.

    Parameters
    ----------
    X : array of shape (n_rows, n_columns)
        More than two columns are projected on their first two principal components. One column is drawn
        against the row number.
    labels : integer array of shape (n_rows,)
    ax : Axes, optional
        By default, the axes of a new figure that pyplot does not track: use `ax.figure.savefig(...)`.
    """
    points, row_labels = _validate(X, labels)
    if ax is None:
        ax = Figure(figsize=(8, 6), dpi=150, layout="constrained").add_subplot()
    if points.shape[1] == 1:
        points = np.column_stack([points, np.arange(len(points))])
        ax.set_ylabel("row")
    elif points.shape[1] > 2:
        points = _principal_plane(points)
        ax.set(xlabel="principal component 1", ylabel="principal component 2")

    distinct, codes = np.unique(row_labels, return_inverse=True)
    colors = label_colors(distinct)[codes]
    if len(points) <= _MOST_MARKERS:
        _draw_markers(ax, points, colors, is_noise=row_labels < 0)
    else:
        _draw_image(ax, points, colors)
    return ax


def _validate(X: ArrayLike, labels: ArrayLike) -> tuple[Floats, NDArray[np.integer[Any]]]:
    points, row_labels = np.asarray(X, dtype=np.float64), np.asarray(labels)
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"X must have rows and columns, but its shape is {points.shape}")
    if not np.isfinite(points).all():
        raise ValueError("X holds NaN or infinity")
    if row_labels.shape != (len(points),) or row_labels.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be {len(points)} integers, one for each row, "
            f"not {row_labels.dtype} of shape {row_labels.shape}"
        )
    return points, row_labels


def _principal_plane(points: Floats) -> Floats:
    centered = points - points.mean(axis=0)
    _, directions = np.linalg.eigh(centered.T @ centered)
    return np.asarray(centered @ directions[:, [-1, -2]])


def _draw_markers(ax: Axes, points: Floats, colors: Floats, is_noise: NDArray[np.bool_]) -> None:
    noise_first = np.argsort(~is_noise, kind="stable")
    x, y = points[noise_first].T
    area = np.clip(20_000 / len(points), 1, 20)
    ax.scatter(x, y, s=area, c=colors[noise_first], linewidths=0, rasterized=True)


def _draw_image(ax: Axes, points: Floats, colors: Floats) -> None:
    """Give each pixel the mean colour of its rows, and more opacity the more rows it has."""
    width, height = (max(int(side), 1) for side in ax.get_window_extent().size)
    column, left, right = _bin(points[:, 0], width)
    row, bottom, top = _bin(points[:, 1], height)
    pixel = row * width + column
    counts = np.bincount(pixel, minlength=width * height)
    image = np.empty((width * height, 4))
    for channel in range(3):
        image[:, channel] = np.bincount(pixel, colors[:, channel], len(counts)) / np.maximum(counts, 1)
    crowded = np.quantile(counts[counts > 0], 0.95)
    # The floor keeps a lone outlier visible.
    image[:, 3] = np.where(counts > 0, 0.35 + 0.65 * np.log1p(counts) / np.log1p(crowded), 0)
    ax.imshow(
        image.clip(0, 1).reshape(height, width, 4),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect=ax.get_aspect(),
    )


def _bin(values: Floats, n_bins: int) -> tuple[NDArray[np.intp], float, float]:
    """Each value's bin, and the outer edges of the bins."""
    low, high = float(values.min()), float(values.max())
    margin = _MARGIN * (high - low or abs(high) or 1.0)
    low, high = low - margin, high + margin
    bins = ((values - low) / (high - low) * n_bins).astype(np.intp)
    return np.minimum(bins, n_bins - 1), low, high
