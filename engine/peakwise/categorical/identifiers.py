"""Tells columns that name rows from those that describe them."""

from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend

from ..frames.columns import CodedColumn

_FEWEST_NAMES = 32


def names_rows(backend: Backend, column: CodedColumn) -> bool:
    """A value for about every other row, or for nearly each that has no gap or other placeholder."""
    n_values, n_rows = len(column.values), len(column)
    if n_values >= min(n_rows / 2 + 4, max(n_rows * 0.45, _FEWEST_NAMES)):  # the margin spares small tables
        return True
    if n_values < _FEWEST_NAMES:
        return False
    sizes = backend.sum_per_label(column.codes.astype(np.int32) + 1, None, n_values + 1)
    return n_values >= 0.9 * (n_rows - float(sizes.max()))


def counts_rows(xp: Any, numbers: Array) -> bool:
    """Whole numbers with no repeat, in a range so narrow that chance would give ten of them."""
    lowest, highest, n_rows = float(numbers.min()), float(numbers.max()), len(numbers)
    if not (lowest.is_integer() and highest.is_integer() and n_rows - 1 <= highest - lowest < n_rows**2 / 20):
        return False
    return bool((xp.rint(numbers) == numbers).all()) and len(xp.unique(numbers)) == n_rows
