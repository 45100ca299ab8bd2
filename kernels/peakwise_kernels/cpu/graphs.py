"""Passes over neighbour lists and parent links."""

import numpy as np

from ..backend import Array
from .jit import kernel
from .vectors import peek


@kernel
def neighbor_distances(
    distances: Array, indices: Array, weights: Array, k: float, results: Array, start: int, stop: int
) -> None:
    """`results` has rows for the mean, the last distance and the weight. Empty `weights` are all 1."""
    for row in range(start, stop):
        total = last = missing = 0.0
        if len(weights):
            missing = k - max(weights[row] - 1, 0.0)
            for slot in range(distances.shape[1]):
                if missing <= 0:
                    break
                taken, last = min(peek(weights, indices[row, slot]), missing), distances[row, slot]
                total += taken * last
                missing -= taken
        else:
            for slot in range(int(k)):
                last = peek(distances, row * distances.shape[1] + slot)
                total += last
        # Weights below the rounding of k would otherwise give no weight at all.
        found = max(k - max(missing, 0.0), 1e-100)
        results[0, row], results[1, row], results[2, row] = total / found, last, found


@kernel
def listed_parents(
    distances: Array, indices: Array, rank: Array, delta: Array, parent: Array, start: int, stop: int
) -> None:
    for row in range(start, stop):
        best, best_rank, nearest = -1, rank[row], np.inf
        for slot in range(distances.shape[1]):
            if distances[row, slot] > nearest:
                break
            neighbor = indices[row, slot]
            if peek(rank, neighbor) < best_rank:
                best, best_rank, nearest = neighbor, peek(rank, neighbor), distances[row, slot]
        delta[row], parent[row] = nearest, best if nearest < distances[row, -1] else -1


@kernel
def propagate(parent: Array, labels: Array, start: int, stop: int) -> None:
    """Threads may label the same row, but always alike."""
    for row in range(start, stop):
        ancestor = row
        while labels[ancestor] < 0:
            ancestor = parent[ancestor]
        label, follower = labels[ancestor], row
        while follower != ancestor:
            labels[follower] = label
            follower = parent[follower]
