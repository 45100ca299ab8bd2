"""Borders between basins of a neighbour graph: what every backend's `borders` computes.

An *edge* is one of the first `reach` entries of a row's list. One that joins two basins has

    width = 3 (1 - (slot + 1/2) / reach)² / reach²       so that a row's edges add up to 1 / reach
    level = LOW min(heights) + (1 - LOW) max(heights) - GAP max(0, dimension ln(length / radius) + ln 2)

where `radius` is the smaller of its ends' radii. The last term sinks an edge that spans more than half of a
list's volume: it crosses empty space. A border's level is the mean of its edges' levels under the weights
width * exp(TILT * level), which leans towards the highest saddle and is steadier than it.

Given counts of `shared` neighbours, those are the edges' levels, and each has width and weight 1 / reach.
"""

import math
from typing import Any, NamedTuple

import numpy as np

LOW = 0.75
GAP = 0.75
TILT = 3.0
_LN_2 = math.log(2)


class Terrain(NamedTuple):
    """What is known of each row."""

    heights: Any  # log density
    radii: Any  # float64 distance to the last neighbour; above 0
    reach: Any  # int32: how many entries of its list are edges
    dimension: float


class Borders(NamedTuple):
    """NumPy arrays with one entry for each pair of basins, sorted by pair."""

    pairs: Any  # (borders, 2) int32, the lower basin first
    width: Any  # the edges' sum
    log_weight: Any  # of the edges' weights together
    level: Any


def edge_level(height: Any, other_height: Any, length: Any, radius: Any, dimension: float) -> Any:
    return level_at(height, other_height, np.log(np.maximum(length / radius, 0.25)), dimension)


def level_at(height: Any, other_height: Any, log_ratio: Any, dimension: float) -> Any:
    """`log_ratio` is ln(length / radius). Absolute values stand in for minima, which would branch."""
    ends, gap = (height + other_height) / 2, dimension * log_ratio + _LN_2
    return ends - (LOW - 0.5) * abs(height - other_height) - GAP / 2 * (gap + abs(gap))


def pool_borders(parts: list[Borders]) -> Borders:
    """Join the entries that share a pair."""
    pairs, width, log_weight, level = (np.concatenate(column) for column in zip(*parts, strict=True))
    if len(pairs) == 0:
        return parts[0]
    keys = pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]
    order = np.argsort(keys, kind="stable")
    keys, is_start = keys[order], np.ones(len(keys), bool)
    is_start[1:] = keys[1:] > keys[:-1]
    starts, log_weight = np.flatnonzero(is_start), log_weight[order]
    top = np.maximum.reduceat(log_weight, starts)
    shares = np.exp(log_weight - top[np.cumsum(is_start) - 1])
    total, levels, widths = (
        np.add.reduceat(values, starts) for values in (shares, shares * level[order], width[order])
    )
    return Borders(pairs[order[starts]], widths, top + np.log(total), levels / total)
