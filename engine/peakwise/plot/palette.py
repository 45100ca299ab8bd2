"""A colour for each cluster."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb

from peakwise_kernels import Array

NOISE_COLOR = (0.72, 0.72, 0.72)
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_TAB10_GREY = 7
_N_COLORS = 4096  # then they repeat


def _make_colors() -> Array:
    steps = np.arange(_N_COLORS)
    # Steps of the golden ratio keep the hues of nearby labels far apart.
    hues, shade = (steps * _GOLDEN_RATIO) % 1, steps % 3
    colors = hsv_to_rgb(np.column_stack([hues, 0.9 - 0.15 * shade, 0.5 + 0.18 * shade]))
    familiar = np.delete(colormaps["tab10"](np.arange(10))[:, :3], _TAB10_GREY, axis=0)
    return np.vstack([familiar, colors[len(familiar) :], NOISE_COLOR])


_COLORS = _make_colors()


def label_colors(labels: Array) -> Array:
    """RGB for each of `labels`. A label has the same colour in every picture, and only noise is grey."""
    return _COLORS.take(np.where(labels < 0, -1, labels % _N_COLORS), axis=0)


def hex_colors(labels: Array) -> list[str]:
    return ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in (label_colors(labels) * 255).round().astype(int)]
