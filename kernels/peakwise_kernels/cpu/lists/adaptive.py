"""Passes over lists of which each row uses a length of its own."""

import numpy as np

from ...backend import Array
from ...lists import MOST_STEPS, SMALL_STEP
from ..jit import inlined, kernel
from ..vectors import peek, poke


@kernel
def uniform_reach(
    distances: Array, indices: Array, ratios: Array, reach: Array, start: int, stop: int
) -> None:
    width = indices.shape[1]
    for row in range(start, stop):
        k = 1
        while k < width - 1:
            own, ratio = peek(distances, row * width + k - 1), peek(ratios, k - 1)
            other = peek(distances, np.int64(peek(indices, row * width + k)) * width + k - 1)
            if own > ratio * other or other > ratio * own:
                break
            k += 1
        reach[row] = k


@inlined
def _fill_shells(distances: Array, k: int, dimension: float, balls: Array, shells: Array) -> bool:
    """Returns whether every shell has a volume. `balls` starts with a 0."""
    scale, is_whole = 1 / max(np.float64(distances[k - 1]), 1e-300), dimension == int(dimension)
    for slot in range(k):
        radius = peek(distances, slot) * scale
        poke(shells, slot, radius)
        poke(balls, slot + 1, radius)
    # Products are far quicker than a power.
    for _ in range(int(dimension) - 1 if is_whole else 0):
        for slot in range(k):
            poke(balls, slot + 1, peek(balls, slot + 1) * peek(shells, slot))
    for slot in range(0 if is_whole else k):
        poke(balls, slot + 1, peek(shells, slot) ** dimension)
    is_full = True
    for slot in range(k):
        shell = peek(balls, slot + 1) - peek(balls, slot)
        poke(shells, slot, shell)
        is_full &= shell > 1e-150
    return is_full


@inlined
def _correction(shells: Array, k: int) -> float:
    """With the best F for each slope, what is left to minimise is the log of a polynomial in exp(slope)."""
    slope, middle = 0.0, (k - 1) / 2
    for _ in range(MOST_STEPS):
        x, total, first, second = np.exp(slope), 0.0, 0.0, 0.0
        for slot in range(k - 1, -1, -1):
            second, first, total = second * x + first, first * x + total, total * x + peek(shells, slot)
        mean = first * x / total
        variance = 2 * second * x * x / total + mean - mean * mean
        step = k * (middle - mean) / max(variance, 1e-9)
        level = np.log(total) - slope * middle
        # Damped so, a step never passes the minimum.
        slope += np.copysign(np.log(1 + abs(step)), step) / k
        if abs(step) < SMALL_STEP:
            break
    return float(-level - slope * (middle + 1))


@kernel
def shell_corrections(
    distances: Array,
    reach: Array,
    dimension: float,
    scratch: Array,
    corrections: Array,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        is_full = _fill_shells(distances[row], reach[row], dimension, scratch[0], scratch[1])
        corrections[row] = _correction(scratch[1], reach[row]) if is_full else 0.0


@kernel
def strike_rivals(indices: Array, reach: Array, rank: Array, is_left: Array, start: int, stop: int) -> None:
    """Threads may strike the same row, but always alike."""
    width = indices.shape[1]
    for row in range(start, stop):
        own, lowest = rank[row], rank[row]
        for entry in range(row * width, row * width + reach[row]):
            neighbor = peek(indices, entry)
            lowest = min(lowest, peek(rank, neighbor))
            if peek(is_left, neighbor) and peek(rank, neighbor) > own:
                poke(is_left, neighbor, 0)
        if lowest < own:
            is_left[row] = 0


@kernel
def facing_labels(
    indices: Array, reach: Array, labels: Array, is_center: Array, facing: Array, start: int, stop: int
) -> None:
    width = indices.shape[1]
    for row in range(start, stop):
        own, found = labels[row], -1
        for entry in range(row * width, row * width + (0 if is_center[row] else reach[row])):
            foreign = np.int64(peek(indices, entry))
            if peek(labels, foreign) != own and not is_center[foreign]:
                found = labels[foreign]
                for back in range(foreign * width, (foreign + 1) * width):
                    if peek(labels, peek(indices, back)) == own:
                        found = found if peek(indices, back) == row else -1
                        break
                break
        facing[row] = found
