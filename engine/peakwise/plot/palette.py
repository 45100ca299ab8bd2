"""A colour for each cluster."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb
from numpy.typing import NDArray

NOISE_COLOR = (0.72, 0.72, 0.72)
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_TAB10_GREY = 7


def label_colors(labels: NDArray[np.integer[Any]]) -> NDArray[np.float64]:
    """RGB for each of `labels`. A label has the same colour in every picture, and only noise is grey."""
    # Steps of the golden ratio keep the hues of nearby labels far apart.
    hues = (labels * _GOLDEN_RATIO) % 1
    shade = labels % 3
    colors = hsv_to_rgb(np.column_stack([hues, 0.9 - 0.15 * shade, 0.5 + 0.22 * shade]))
    familiar = np.delete(colormaps["tab10"](np.arange(10))[:, :3], _TAB10_GREY, axis=0)
    is_early = (labels >= 0) & (labels < len(familiar))
    colors[is_early] = familiar[labels[is_early]]
    colors[labels < 0] = NOISE_COLOR
    return np.asarray(colors, dtype=np.float64)
