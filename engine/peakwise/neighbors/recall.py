"""How many of the true neighbours an approximate search finds."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

SAMPLE_ROWS = 512


class Recall(NamedTuple):
    mean: float
    assured: float  # two standard errors less


def draw_sample(n_rows: int, random: np.random.RandomState) -> Array:
    """Row numbers on the host, ascending: one from each of so many equal stretches."""
    bounds = np.linspace(0, n_rows, min(n_rows, SAMPLE_ROWS) + 1).astype(np.int64)
    return random.randint(bounds[:-1], bounds[1:]).astype(np.int32)


def measure_recall(found: Array, true: Array) -> Recall:
    """From both searches' sorted distances, on the host. A row as near as the last true one counts too."""
    shares = (found <= true[:, -1:]).mean(axis=1)
    return Recall(float(shares.mean()), float(shares.mean() - 2 * shares.std() / np.sqrt(len(shares))))
