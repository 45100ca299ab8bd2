"""The elbow rule."""

import numpy as np
from numpy.typing import ArrayLike


def elbow(inertias: ArrayLike) -> int:
    """Of inertias for k = 1, 2, ..., the k farthest below the line from the first to the last."""
    curve = np.minimum.accumulate(np.asarray(inertias, dtype=np.float64))
    if curve[0] == curve[-1]:
        return 1
    return 1 + int(np.argmin(np.linspace(0, 1, len(curve)) + (curve - curve[-1]) / (curve[0] - curve[-1])))
