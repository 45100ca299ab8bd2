"""Density and parents from the neighbours that rows share."""

import math

import numpy as np

from peakwise_kernels import Array

from ..parents import DecisionGraph, with_top_delta
from ..rows import Rows
from .densities import list_distances


def shared_neighbors(rows: Rows, k: int) -> tuple[Array, Array]:
    """For each entry, how many rows both ends have, themselves included; and each row's density.

    That is the sum over its mutual neighbours of the count squared, over the shared rows' distances to both.
    """
    lists = rows.neighbors(k)
    rows.backend.require_memory(lists.indices.size * 5, "Ask for fewer neighbours.")
    return rows.backend.lists.shared_similarity(lists, rows.smallest_distance)


def weighted_decision_graph(rows: Rows, density: Array, k: int) -> DecisionGraph:
    """The decision graph under distances that are multiplied by both ends' sums over their k nearest."""
    sums = list_distances(rows, k)[0] * min(k, len(rows) - 1)
    # Costs have the points' precision. Scaling by a power of two keeps them in its range, and rounds nothing.
    unit, rank = 2.0 ** math.frexp(float(sums.max()))[1], rows.backend.rank(density, rows.order)
    weights = rows.xp.maximum(sums / unit, float(np.finfo(rows.points.dtype).tiny)).astype(rows.points.dtype)
    costs, parent = rows.backend.lists.cheapest_denser(rows.exact_index, rank, weights)
    return with_top_delta(density, rank, costs.astype(np.float64) * unit, parent)
