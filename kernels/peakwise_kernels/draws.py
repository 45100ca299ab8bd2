"""Weighted draws that repeat on every device."""

from typing import Any

import numpy as np

from .backend import Array

_TICKS = 2.0**62


def draw_by_potential(xp: Any, potentials: Array, total: float, uniforms: Array) -> Array:
    """A row for each number in [0, 1), as likely as its share of the positive `total`.

    Shares are counted in integers: a GPU's running sum of floats rounds differently from run to run.
    """
    scale = _TICKS / total
    ticks = potentials * scale if scale < np.inf else potentials / total * _TICKS
    ends = ticks.astype(np.int64).cumsum()
    targets = xp.minimum((uniforms * ends[-1]).astype(np.int64), ends[-1] - 1)
    return xp.searchsorted(ends, targets, side="right")
