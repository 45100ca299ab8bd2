"""Exact order statistics of values that stay with their parts, found a byte at a time."""

import numpy as np

from peakwise_kernels import Array

from ..spread import Spread


def median(values: Spread, count: int) -> float:
    middle = {(count - 1) // 2, count // 2}
    return float(np.mean([value_of_rank(values, rank) for rank in sorted(middle)]))


def value_of_rank(values: Spread, rank: int) -> float:
    """Of float64 values that are not negative, and so order as their bits do."""
    low, shift = 0, 56
    while True:
        counts, lows, highs = zip(*values.report(_count_bytes, low=low, shift=shift), strict=True)
        ends = np.sum(counts, axis=0).cumsum()
        byte = int(np.searchsorted(ends, rank, side="right"))
        low, rank = low + (byte << shift), rank - int(ends[byte - 1] if byte else 0)
        if shift == 0 or min(lows) == max(highs):
            return float(np.uint64(min(lows) if shift else low).view(np.float64))
        shift -= 8


def _count_bytes(values: Array, low: int, shift: int) -> tuple[Array, int, int]:
    """Among the values whose higher bytes are those of `low`. Also gives their least and greatest bits."""
    words = values.view(np.uint64)
    words = words[words >> shift >> 8 == low >> shift >> 8]
    counts = np.bincount((words >> shift & 255).astype(np.uint8), minlength=256)
    return counts, int(words.min(initial=2**64 - 1)), int(words.max(initial=0))
