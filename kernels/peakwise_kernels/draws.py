"""Weighted draws that repeat on every device."""

from typing import Any

import numpy as np

from .backend import Array

_TICKS = 2.0**62


def count_ticks(potentials: Array, total: float) -> Array:
    """Shares as integers, whose sums do not depend on the order: a GPU's differs from run to run."""
    scale = _TICKS / total
    return (potentials * scale if scale < np.inf else potentials / total * _TICKS).astype(np.int64)


def draw_by_potential(xp: Any, potentials: Array, total: float, uniforms: Array) -> Array:
    """A row for each number in [0, 1), as likely as its share of the positive `total`."""
    ends = count_ticks(potentials, total).cumsum()
    targets = xp.minimum((uniforms * ends[-1]).astype(np.int64), ends[-1] - 1)
    return xp.searchsorted(ends, targets, side="right")
