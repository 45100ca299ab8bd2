"""How many independent observations the distinct rows stand for."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph

from ...neighbors.distinct import DistinctRows

MAX_NEIGHBORS = 24
_GRID_SHARE = 0.25


class Sample(NamedTuple):
    counts: Array | None  # of independent rows in each cell, where rows lie on a grid
    mass: Array  # what each row adds to the evidence
    total_mass: float
    n_observations: float


def default_neighbors(n_rows: float) -> int:
    return min(MAX_NEIGHBORS, max(4, round(math.sqrt(n_rows))))


def fewest_neighbors(n_rows: int) -> int:
    """With shorter lists, chance valleys among many rows pass for real ones."""
    return 16 if n_rows >= 1000 else 1


def describe_sample(backend: Backend, rows: DistinctRows, graph: Graph) -> Sample:
    """On a grid, equal rows are independent ones rounded alike. Elsewhere they are copies of one."""
    counts = _whole_counts(backend, rows) if _is_on_grid(graph) else None
    if counts is None:
        return Sample(None, backend.xp.ones(len(rows)), len(rows), len(rows))
    # One crowded cell must not pass for a whole cluster's worth of evidence.
    mass = backend.xp.minimum(counts, MAX_NEIGHBORS)
    return Sample(counts, mass, float(mass.sum()), float(counts.sum()))


def _is_on_grid(graph: Graph) -> bool:
    """There the two nearest neighbours are often equally near."""
    distances = graph.distances
    return (
        distances.shape[1] > 1 and float((distances[:, 1] < distances[:, 0] * 1.0001).mean()) >= _GRID_SHARE
    )


def _whole_counts(backend: Backend, rows: DistinctRows) -> Array | None:
    """The smallest whole numbers in the weights' proportions, if the weights or their ratios are whole."""
    if not rows.is_weighted:
        return rows.weights
    xp = backend.xp
    for scaled in (rows.weights, rows.weights / rows.weights.min()):
        counts = xp.rint(scaled)
        if float(counts.max()) < 2**53 and bool((xp.abs(scaled - counts) <= 1e-6 * counts).all()):
            if float(counts.min()) == 1:
                return counts
            return counts / int(np.gcd.reduce(backend.to_host(xp.unique(counts)).astype(np.int64)))
    return None
