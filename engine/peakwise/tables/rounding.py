"""Smooths columns that were rounded coarsely, such as an age in years beside an income.

Among enough rows, each value of such a column is a stripe with empty space on both sides, and so a cluster.
Moving every row to some place within its rounding step closes the gaps, and loses nothing that was known.
"""

import numpy as np

from peakwise_kernels import Array

_EVEN_SHARE = 0.8  # of the gaps between a rounded column's values, that are one step
_UNEVEN_RATIO = 1.5  # density peaks take a grid with steps more alike than this as it is
_LIST_LENGTH, _CROWDING = 24, 0.1


def coarse_steps(sample: Array, spread: Array, n_rows: int) -> Array:
    """Each column's rounding step, where stripes would show once it is divided by its `spread`; else 0."""
    steps, is_rounded = np.zeros(sample.shape[1]), np.zeros(sample.shape[1], bool)
    for column, values in enumerate(sample.T):
        if len(gaps := np.diff(np.unique(values).astype(np.float64))) > 1:
            steps[column] = step = np.median(gaps)
            is_even = (np.abs(gaps - step) < 0.01 * step).mean() >= _EVEN_SHARE
            is_rounded[column] = is_even and len(gaps) <= len(values) / 4
    widths = np.diff(np.quantile(sample.astype(np.float64), [0.01, 0.99], axis=0), axis=0)[0] / spread
    is_counted = (steps > 0) & (widths > 0)
    if not is_counted.any():
        return np.zeros(len(steps))
    # About how far a list of neighbours reaches inside a cluster.
    reach = _CROWDING * np.exp(
        np.log(widths[is_counted]).mean() + np.log(_LIST_LENGTH / n_rows) / is_counted.sum()
    )
    scaled = steps / spread
    is_coarse = is_rounded & (scaled > reach)
    is_uneven = scaled[is_coarse].max(initial=0) > _UNEVEN_RATIO * scaled[is_counted].min()
    return np.where(is_coarse & is_uneven, steps, 0)


def scatter_within_steps(block: Array, steps: Array) -> None:
    """In place, on float64 rows. The place follows from a row's values, so equal rows stay equal."""
    key = block[:, 0] * 0
    for column in range(block.shape[1]):
        key = _scramble(key + (block[:, column] * 0.7548776662466927) % 1)
    for column in np.flatnonzero(steps).tolist():
        key = _scramble(key)
        block[:, column] += (key - 0.5) * float(steps[column])


def _scramble(values: Array) -> Array:
    """Into [0, 1), by operations that round alike on every device."""
    return (values * (values + 1.618033988749895) * 104_729.31) % 1
