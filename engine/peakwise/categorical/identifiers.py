"""Tells columns that name rows from those that describe them."""

import numpy as np

from peakwise_kernels import Backend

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
