"""HPStream's walk over the rows, and its nearest cluster. Both backends use the walk."""

import math

import numpy as np

from ...backend import Array
from ...memberships import Absorbing, MicroClusters, Walk
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import read_only
from ..vectors import (
    absolute,
    bits,
    broadcast,
    count_bits,
    full_like,
    load,
    minimum,
    peek,
    poke,
    store,
    store_chosen,
    where,
)
from .closeness import load_packet

_TERMS_PER_CALL = 1 << 24  # between calls, Ctrl-C is seen
_LARGEST = float(np.finfo(np.float64).max)


def absorb(
    X: Array, clusters: MicroClusters, has_varied: Array, walk: Walk, rule: Absorbing
) -> tuple[Array, Walk]:
    """The kernel has one cluster in each lane, so it gets them column by column and in whole vectors."""
    n_places, n_columns = clusters.means.shape
    width = -(-n_places // LANES) * LANES
    weights, (means, variances) = np.zeros(width), np.zeros((2, n_columns, width))
    weights[:n_places], means[:, :n_places] = clusters.weights, clusters.means.T
    variances[:, :n_places] = clusters.variances.T
    state = weights, means, variances, clusters.numbers, clusters.last_rows, has_varied
    scratch = np.empty((n_columns, width)), np.empty(means.size + LANES), np.empty((3, width))
    numbers = Absorbing(*map(float, rule))  # one signature, whatever types were given
    labels, block = np.empty(len(X), np.int64), 1 + _TERMS_PER_CALL // means.size
    for start in range(0, len(X), block):
        rows = read_only(X[start : start + block])
        walk = Walk(*_absorb(rows, *state, *walk, *numbers, *scratch, labels[start : start + block]))
    clusters.weights[:], clusters.means[:] = weights[:n_places], means[:, :n_places].T
    clusters.variances[:] = variances[:, :n_places].T
    return labels, walk


@kernel
def _absorb(
    X: Array,
    weights: Array,
    means: Array,
    variances: Array,
    numbers: Array,
    last_rows: Array,
    has_varied: Array,
    count: int,
    n_rows: int,
    n_numbers: int,
    usual: float,
    dimensions: float,
    spread: float,
    fading: float,
    young: float,
    tried: Array,
    spare: Array,
    sums: Array,
    labels: Array,
) -> tuple[int, int, int, float]:
    n_columns, most = X.shape[1], len(numbers) - 1
    for row in range(len(X)):
        n_varied = 0
        for column in range(n_columns):
            has_varied[column] |= X[row, column] != means[column, 0]
            n_varied += has_varied[column]
        for place in range(count):
            weights[place] *= fading
        # Radii are compared as if the row had joined every cluster.
        _try_row(X, row, weights, means, variances, has_varied, count, tried)
        wanted = max(int(dimensions * count + 0.5), 1)
        bound = _nth_least(tried, wanted, spare) if wanted < n_varied * count else _LARGEST
        _sum_dimensions(X, row, means, tried, bound, count, sums)
        best, least = 0, np.inf
        for place in range(count):
            distance = sums[0, place] / sums[1, place] if sums[1, place] else np.inf
            if distance < least or (distance == least and sums[2, place] < sums[2, best]):
                best, least = place, distance

        variance = _mean_variance(variances, tried, bound, best)
        if weights[best] >= young:
            usual = variance
        elif least > spread * math.sqrt(variance):
            pooled, total, is_any_grown = 0.0, 0.0, False
            for place in range(count):
                pooled += weights[place] * _mean_variance(variances, tried, bound, place)
                total += weights[place] if sums[1, place] else 0.0
                is_any_grown |= weights[place] >= young
            # Single rows have no radius. If they were all there was, no row would ever join a cluster again.
            variance = max(variance, pooled / total if total else 0.0, 0.0 if is_any_grown else usual)
        if n_varied and least > spread * math.sqrt(variance):
            best, count = count, count + 1
            weights[best], numbers[best], sums[1, best], n_numbers = 0.0, n_numbers, 1.0, n_numbers + 1
        _join(X, row, weights, means, variances, best)
        labels[row], last_rows[best], n_rows = numbers[best], n_rows, n_rows + 1

        for place in range(count - 1, -1, -1):
            if n_varied and not sums[1, place]:
                count = _remove(place, count, weights, means, variances, numbers, last_rows)
        if count > most:
            oldest = 0
            for place in range(count):
                oldest = place if last_rows[place] < last_rows[oldest] else oldest
            count = _remove(oldest, count, weights, means, variances, numbers, last_rows)
    return count, n_rows, n_numbers, usual


@inlined
def _try_row(
    X: Array,
    row: int,
    weights: Array,
    means: Array,
    variances: Array,
    has_varied: Array,
    count: int,
    tried: Array,
) -> None:
    """Empty places, and columns that have never varied, get infinity."""
    n_columns, width = means.shape
    one, never = full_like(X, 1), full_like(X, np.inf)
    for first in range(0, width, LANES):
        for lane in range(LANES):
            poke(tried, first + lane, first + lane)
        is_taken = load(tried, first) < full_like(X, count)
        share = one / (load(weights, first) + one)
        kept = load(weights, first) * share
        for column in range(n_columns):
            at = column * width + first
            difference = broadcast(X, row * n_columns + column) - load(means, at)
            variance = kept * (load(variances, at) + share * difference * difference)
            store(tried, at, where(is_taken, variance, never) if has_varied[column] else never)


@inlined
def _nth_least(values: Array, n: int, spare: Array) -> float:
    """Quickselect, from 1. There are that many finite values, and whole vectors of them."""
    size, never = 0, full_like(values, np.inf)
    for at in range(0, values.size, LANES):
        size = store_chosen(spare, size, load(values, at) < never, load(values, at))
    while True:
        store(spare, size, never)
        a, b, c = peek(spare, 0), peek(spare, size // 2), peek(spare, size - 1)
        pivot: float = max(min(a, b), min(max(a, b), c))
        pivots, n_below, n_up_to = full_like(values, pivot), 0, 0
        for at in range(0, size, LANES):
            n_below += count_bits(bits(load(spare, at) < pivots))
            n_up_to += count_bits(bits(load(spare, at) <= pivots))
        if n_below < n <= n_up_to:
            return pivot
        low, high = (full_like(values, -1), pivots) if n <= n_below else (pivots, never)
        n, stop, size = n if n <= n_below else n - n_up_to, size, 0
        for at in range(0, stop, LANES):
            part = load(spare, at)
            size = store_chosen(spare, size, (part > low) & (part < high), part)


@inlined
def _sum_dimensions(
    X: Array, row: int, means: Array, tried: Array, bound: float, count: int, sums: Array
) -> None:
    """For each cluster: |row - mean| over its dimensions, their number, and |row - mean| over all."""
    (n_columns, width), zero, one = means.shape, full_like(X, 0), full_like(X, 1)
    for first in range(0, count, LANES):
        projected, n_chosen, whole = zero, zero, zero
        for column in range(n_columns):
            at = column * width + first
            gap = absolute(broadcast(X, row * n_columns + column) - load(means, at))
            chosen = where(load(tried, at) <= full_like(X, bound), one, zero)
            projected, n_chosen, whole = projected + gap * chosen, n_chosen + chosen, whole + gap
        store(sums, first, projected)
        store(sums, width + first, n_chosen)
        store(sums, 2 * width + first, whole)


@inlined
def _mean_variance(variances: Array, tried: Array, bound: float, place: int) -> float:
    total, n_chosen = 0.0, 0
    for column in range(len(tried)):
        is_chosen = tried[column, place] <= bound
        total, n_chosen = total + variances[column, place] * is_chosen, n_chosen + is_chosen
    return total / max(n_chosen, 1)


@inlined
def _join(X: Array, row: int, weights: Array, means: Array, variances: Array, place: int) -> None:
    share = 1 / (weights[place] + 1)
    kept = weights[place] * share
    for column in range(X.shape[1]):
        difference = X[row, column] - means[column, place]
        means[column, place] = means[column, place] + share * difference if kept else X[row, column]
        variances[column, place] = kept * (variances[column, place] + share * difference * difference)
    weights[place] += 1


@inlined
def _remove(
    place: int, count: int, weights: Array, means: Array, variances: Array, numbers: Array, last_rows: Array
) -> int:
    """The last cluster takes the place."""
    last = count - 1
    weights[place], numbers[place], last_rows[place] = weights[last], numbers[last], last_rows[last]
    for column in range(len(means)):
        means[column, place], variances[column, place] = means[column, last], variances[column, last]
    return last


@kernel
def nearest_projected(
    X: Array, means: Array, shares: Array, limits: Array, panel: Array, labels: Array, start: int, stop: int
) -> None:
    (k, n_columns), zero = means.shape, full_like(X, 0)
    for first in range(start, stop, LANES):
        load_packet(X, first, stop, panel, 0)
        least, least_whole, nearest = full_like(X, np.inf), zero, full_like(labels, -1)
        for cluster in range(k):
            projected, whole = zero, zero
            for column in range(n_columns):
                gap = absolute(load(panel, column * LANES) - broadcast(means, cluster * n_columns + column))
                projected = projected + gap * broadcast(shares, cluster * n_columns + column)
                whole = whole + gap
            wins = (projected < least) | ((projected == least) & (whole < least_whole))
            is_within = projected <= broadcast(limits, cluster)
            nearest = where(
                wins, where(is_within, full_like(labels, cluster), full_like(labels, -1)), nearest
            )
            least, least_whole = minimum(projected, least), where(wins, whole, least_whole)
        store(labels, first, nearest)
