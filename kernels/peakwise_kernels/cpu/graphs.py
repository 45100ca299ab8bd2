"""Passes over neighbour lists and parent links."""

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .vectors import peek, poke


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


@kernel
def log_spreads(distances: Array, spreads: Array, start: int, stop: int) -> None:
    k = distances.shape[1]
    for row in range(start, stop):
        # One logarithm of a product serves all ratios, unless they are tiny.
        scale, product = 1 / max(np.float64(peek(distances, row * k + k - 1)), 1e-300), 1.0
        for entry in range(row * k, row * k + k - 1, 2):
            product *= peek(distances, entry) * scale * (peek(distances, entry + 1) * scale)
        total = 0.0
        if product > 1e-280 and peek(distances, row * k) * scale >= 1e-16:
            total -= np.log(product)
        else:
            for slot in range(k - 1):
                total -= np.log(max(peek(distances, row * k + slot) * scale, 1e-16))
        poke(spreads, row, total / max(k - 1, 1))


@kernel
def list_means(indices: Array, reach: Array, values: Array, means: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        total = values[row]
        for slot in range(reach[row]):
            total += peek(values, peek(indices, row * indices.shape[1] + slot))
        means[row] = total / (reach[row] + 1)


@inlined
def _slope(distances: Array, indices: Array, heights: Array, row: int, slot: int) -> float:
    entry = row * indices.shape[1] + slot
    squared = np.float64(peek(distances, entry)) ** 2
    return float(
        (peek(heights, peek(indices, entry)) - peek(heights, row)) / (squared if squared > 1e-300 else 1e-300)
    )


@kernel
def uphill_links(
    distances: Array,
    indices: Array,
    reach: Array,
    heights: Array,
    order: Array,
    links: Array,
    start: int,
    stop: int,
) -> None:
    k = indices.shape[1]
    for row in range(start, stop):
        steepest, link = 0.0, row
        for slot in range(peek(reach, row)):
            slope, neighbor = _slope(distances, indices, heights, row, slot), peek(indices, row * k + slot)
            link = neighbor if slope > steepest else link
            steepest = slope if slope > steepest else steepest
        # With no rise, a row may still lie on a plateau.
        for slot in range(peek(reach, row) if link == row else 0):
            neighbor = peek(indices, row * k + slot)
            if (peek(heights, neighbor), peek(order, row)) > (peek(heights, row), peek(order, neighbor)):
                link = neighbor
                break
        poke(links, row, link)
