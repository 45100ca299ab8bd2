"""HPStream's walk over the rows, and its nearest cluster. Both backends use the walk."""

import math

import numpy as np

from ...backend import Array
from ...memberships import Absorbing, MicroClusters, Walk
from ..jit import inlined, kernel
from ..machine import LANES
from ..panels import aligned, read_only
from ..vectors import (
    absolute,
    bits,
    broadcast,
    count_bits,
    full_like,
    highest,
    load,
    lowest_bit,
    minimum,
    peek,
    poke,
    store,
    store_chosen,
    where,
)
from .closeness import load_packet

_TERMS_PER_CALL = 1 << 24  # between calls, Ctrl-C is seen
_TINY = 1e-300  # keeps the range around 0 from being empty
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


def absorb(
    X: Array, clusters: MicroClusters, has_varied: Array, walk: Walk, rule: Absorbing
) -> tuple[Array, Walk]:
    """The kernel has one cluster in each lane, so it gets them as (vectors of clusters, columns, lanes)."""
    n_places, n_columns = clusters.means.shape
    n_vectors = -(-n_places // LANES)
    width, (vectors, lanes) = n_vectors * LANES, np.divmod(np.arange(n_places), LANES)
    weights, tables = np.zeros(width), aligned((3, n_vectors, n_columns, LANES), np.float64)
    tables.fill(0)
    means, variances, tried = tables
    weights[:n_places], means[vectors, :, lanes] = clusters.weights, clusters.means
    variances[vectors, :, lanes] = clusters.variances
    state = weights, means, variances, clusters.numbers, clusters.last_rows, has_varied
    scratch = tried, np.empty(means.size + LANES), np.empty((3, width)), _LANE_NUMBERS
    numbers = Absorbing(*map(float, rule))  # one signature, whatever types were given
    labels, block = np.empty(len(X), np.int64), 1 + _TERMS_PER_CALL // means.size
    for start in range(0, len(X), block):
        rows = read_only(X[start : start + block])
        walk = Walk(*_absorb(rows, *state, *walk, *numbers, *scratch, labels[start : start + block]))
    clusters.weights[:], clusters.means[:] = weights[:n_places], means[vectors, :, lanes]
    clusters.variances[:] = variances[vectors, :, lanes]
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
    lanes: Array,
    labels: Array,
) -> tuple[int, int, int, float]:
    """A cluster's dimensions are those in which `tried` is within `bound`. `sums[1]` has their number."""
    n_columns, most, n_varied, bound = X.shape[1], len(numbers) - 1, 0, np.inf
    for row in range(len(X)):
        if n_varied < n_columns:
            n_varied = 0
            for column in range(n_columns):
                has_varied[column] |= X[row, column] != means[0, column, 0]
                n_varied += has_varied[column]
        for first in range(0, count, LANES):
            store(weights, first, load(weights, first) * full_like(X, fading))
        wanted = max(int(dimensions * count + 0.5), 1)
        if wanted < n_varied * count:
            # Radii are compared as if the row had joined every cluster.
            _try_row(X, row, weights, means, variances, has_varied, count, lanes, tried)
            bound = _nth_least(tried, wanted, bound, spare)
            best, least = _nearest_in_own(X, row, means, tried, bound, count, sums)
        else:
            bound = np.inf
            best, least = _nearest_in_all(X, row, means, n_varied, count, lanes, sums)

        variance = 0.0
        for at in _entries(means, best):
            variance += peek(variances, at) * (bound == np.inf or peek(tried, at) <= bound)
        variance /= max(sums[1, best], 1)
        if weights[best] >= young:
            usual = variance
        elif least > spread * math.sqrt(variance):
            pooled, heaviest = _pool_variances(weights, variances, tried, bound, count, sums)
            # Single rows have no radius. If they were all there was, no row would ever join a cluster again.
            variance = max(variance, pooled, 0.0 if heaviest >= young else usual)
        if n_varied and least > spread * math.sqrt(variance):
            best, count = count, count + 1
            weights[best], numbers[best], sums[1, best], n_numbers = 0.0, n_numbers, 1.0, n_numbers + 1
        _join(X, row, weights, means, variances, best)
        labels[row], last_rows[best], n_rows = numbers[best], n_rows, n_rows + 1

        for place in range(count - 1 if bound < np.inf else -1, -1, -1):
            if not sums[1, place]:
                count = _remove(place, count, weights, means, variances, numbers, last_rows)
        if count > most:
            oldest, earliest = 0, n_rows
            for place in range(count):
                last = peek(last_rows, place)
                oldest, earliest = place if last < earliest else oldest, min(last, earliest)
            count = _remove(oldest, count, weights, means, variances, numbers, last_rows)
    return count, n_rows, n_numbers, usual


@inlined
def _entries(table: Array, place: int) -> range:
    """Where a cluster's columns lie in a flattened table."""
    size = table.shape[1] * LANES
    first = place // LANES * size + (place & LANES - 1)
    return range(first, first + size, LANES)


@inlined
def _try_row(
    X: Array,
    row: int,
    weights: Array,
    means: Array,
    variances: Array,
    has_varied: Array,
    count: int,
    lanes: Array,
    tried: Array,
) -> None:
    """Empty places, and columns that have never varied, get infinity."""
    n_columns, width = X.shape[1], len(weights)
    one, never = full_like(X, 1), full_like(X, np.inf)
    for first in range(0, width, LANES):
        is_taken = load(lanes, 0) < full_like(X, count - first)
        share = one / (load(weights, first) + one)
        kept = load(weights, first) * share
        for column in range(n_columns):
            at = first * n_columns + column * LANES
            difference = broadcast(X, row * n_columns + column) - load(means, at)
            variance = kept * (load(variances, at) + share * difference * difference)
            store(tried, at, where(is_taken, variance, never) if has_varied[column] else never)


@inlined
def _nth_least(values: Array, n: int, guess: float, spare: Array) -> float:
    """Quickselect, from 1, first near the guess. So many values are finite, and they fill whole vectors."""
    never = full_like(values, np.inf)
    near = 1 + 4 / math.sqrt(values.size)  # among more values, the answer changes less from row to row
    low, high = guess / near - _TINY, guess * near + _TINY
    n_below, size = _keep_between(values, values.size, low, high, spare)
    if not n_below < n <= n_below + size:
        n_below, size = _keep_between(values, values.size, -1.0, np.inf, spare)
    n -= n_below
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
        low, high = (-1.0, pivot) if n <= n_below else (pivot, np.inf)
        n_below, size = _keep_between(spare, size, low, high, spare)
        n -= n_below


@inlined
def _keep_between(values: Array, size: int, low: float, high: float, kept: Array) -> tuple[int, int]:
    """How many values are at most `low`, and how many lie strictly between. `kept` may be `values`."""
    lows, highs, n_below, n_kept = full_like(values, low), full_like(values, high), 0, 0
    for at in range(0, size, LANES):
        part = load(values, at)
        n_below += count_bits(bits(part <= lows))
        n_kept = store_chosen(kept, n_kept, (part > lows) & (part < highs), part)
    return n_below, n_kept


@inlined
def _nearest_in_own(
    X: Array, row: int, means: Array, tried: Array, bound: float, count: int, sums: Array
) -> tuple[int, float]:
    """The cluster with the least mean gap to the row in its dimensions, and that gap. All break ties."""
    n_columns, width = X.shape[1], sums.shape[1]
    zero, one, never = full_like(X, 0), full_like(X, 1), full_like(X, np.inf)
    leasts = wholes = never
    for first in range(0, count, LANES):
        projected, n_chosen, whole = zero, zero, zero
        for column in range(n_columns):
            at = first * n_columns + column * LANES
            gap = absolute(broadcast(X, row * n_columns + column) - load(means, at))
            chosen = where(load(tried, at) <= full_like(X, bound), one, zero)
            projected, n_chosen, whole = projected + gap * chosen, n_chosen + chosen, whole + gap
        projected = where(n_chosen > zero, projected / n_chosen, never)
        store(sums, first, projected)
        store(sums, width + first, n_chosen)
        store(sums, 2 * width + first, whole)
        leasts = minimum(leasts, projected)
    least = -highest(zero - leasts)
    for first in range(0, count, LANES):
        whole = where(load(sums, first) == full_like(X, least), load(sums, 2 * width + first), never)
        store(sums, first, whole)
        wholes = minimum(wholes, whole)
    return _find(sums, count, -highest(zero - wholes)), least


@inlined
def _nearest_in_all(
    X: Array, row: int, means: Array, n_varied: int, count: int, lanes: Array, sums: Array
) -> tuple[int, float]:
    """Likewise where each cluster has all columns that have varied. The others add nothing."""
    n_columns, width, zero, never = X.shape[1], sums.shape[1], full_like(X, 0), full_like(X, np.inf)
    leasts = never
    for first in range(0, count, LANES):
        whole = where(load(lanes, 0) < full_like(X, count - first), zero, never)
        for column in range(n_columns):
            at = first * n_columns + column * LANES
            whole = whole + absolute(broadcast(X, row * n_columns + column) - load(means, at))
        store(sums, first, whole)
        store(sums, width + first, full_like(X, n_varied))
        leasts = minimum(leasts, whole)
    least = -highest(zero - leasts)
    return _find(sums, count, least), least / max(n_varied, 1)


@inlined
def _find(values: Array, count: int, value: float) -> int:
    """Its first place. Backwards and without a branch, which the processor would guess wrong."""
    place = 0
    for first in range(count - 1 & -LANES, -1, -LANES):
        tied = bits(load(values, first) == full_like(values, value))
        place += np.int64(tied != 0) * (first + lowest_bit(tied | 1 << LANES) - place)
    return place


@inlined
def _pool_variances(
    weights: Array, variances: Array, tried: Array, bound: float, count: int, sums: Array
) -> tuple[float, float]:
    """The clusters' mean variances in their dimensions, averaged by weight; and the largest weight."""
    n_columns, width, zero = variances.shape[1], len(weights), full_like(weights, 0)
    for first in range(0, count, LANES):
        summed, n_chosen = zero, load(sums, width + first)
        for column in range(n_columns):
            at = first * n_columns + column * LANES
            summed = summed + where(load(tried, at) <= full_like(zero, bound), load(variances, at), zero)
        store(sums, first, where(n_chosen > zero, load(weights, first) * (summed / n_chosen), zero))
    pooled, total, heaviest = 0.0, 0.0, 0.0
    for place in range(count):
        weight = peek(weights, place)
        pooled, total = pooled + peek(sums, place), total + weight * (peek(sums, width + place) > 0)
        heaviest = max(heaviest, weight)
    return pooled / total if total else 0.0, heaviest


@inlined
def _join(X: Array, row: int, weights: Array, means: Array, variances: Array, place: int) -> None:
    share = 1 / (weights[place] + 1)
    kept = weights[place] * share
    for column, at in enumerate(_entries(means, place)):
        value, mean = peek(X, row * X.shape[1] + column), peek(means, at)
        difference = value - mean
        poke(means, at, mean + share * difference if kept else value)
        poke(variances, at, kept * (peek(variances, at) + share * difference * difference))
    weights[place] += 1


@inlined
def _remove(
    place: int, count: int, weights: Array, means: Array, variances: Array, numbers: Array, last_rows: Array
) -> int:
    """The last cluster takes the place."""
    last = count - 1
    weights[place], numbers[place], last_rows[place] = weights[last], numbers[last], last_rows[last]
    shift = _entries(means, last).start - _entries(means, place).start
    for at in _entries(means, place):
        poke(means, at, peek(means, at + shift))
        poke(variances, at, peek(variances, at + shift))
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
