"""Weighted draws that repeat on every device."""

from typing import Any

import numpy as np

from .backend import Array

_TICKS = 2.0**62


def draw_by_share(xp: Any, shares: Array, uniforms: Array) -> Array:
    """A row for each number in [0, 1), as likely as its share. The shares add up to 1, and are overwritten.

    They are counted in integers: a GPU's running sum of floats rounds differently from run to run.
    """
    shares *= _TICKS
    ends = shares.astype(np.int64).cumsum()
    targets = xp.minimum((uniforms * ends[-1]).astype(np.int64), ends[-1] - 1)
    return xp.searchsorted(ends, targets, side="right")
