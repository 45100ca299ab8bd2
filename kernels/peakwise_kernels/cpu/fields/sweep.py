"""Joins peaks over their saddles, highest saddle first. Sequential, so every device uses this."""

import numpy as np

from ...backend import Array
from ..forest import find
from ..jit import kernel


def sweep_saddles(peaks: Array, pairs: Array, heights: Array, is_kept: Array) -> tuple[Array, Array]:
    """Each peak's root, and its height above the saddle at which it was joined to an earlier peak."""
    order = np.argsort(-heights, kind="stable")
    roots, joined_at = np.arange(len(peaks), dtype=np.int32), np.full(len(peaks), -np.inf)
    pairs, heights = np.ascontiguousarray(pairs[order], np.int32), heights[order].astype(np.float64)
    _sweep(pairs, heights, np.array(is_kept, bool), roots, joined_at)
    return roots, peaks - joined_at


@kernel
def _sweep(pairs: Array, heights: Array, is_kept: Array, roots: Array, joined_at: Array) -> None:
    for saddle in range(len(heights)):
        first, second = find(roots, pairs[saddle, 0]), find(roots, pairs[saddle, 1])
        higher, lower = min(first, second), max(first, second)
        if higher != lower and not is_kept[lower]:
            roots[lower], joined_at[lower] = higher, heights[saddle]
    for peak in range(len(roots)):
        roots[peak] = roots[roots[peak]]
