"""Tells columns that name rows from those that describe them."""

from typing import Any

from peakwise_kernels import Array


def names_rows(n_values: int, n_rows: int) -> bool:
    """A value for about every other row, or more. The margin spares small tables."""
    return n_values >= min(n_rows / 2 + 4, max(n_rows * 0.45, 32))


def counts_rows(xp: Any, numbers: Array) -> bool:
    """Whole numbers with no repeat, in a range so narrow that chance would give ten of them."""
    lowest, highest, n_rows = float(numbers.min()), float(numbers.max()), len(numbers)
    if not (lowest.is_integer() and highest.is_integer() and n_rows - 1 <= highest - lowest < n_rows**2 / 20):
        return False
    return bool((xp.rint(numbers) == numbers).all()) and len(xp.unique(numbers)) == n_rows
