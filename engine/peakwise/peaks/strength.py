"""How firmly a row belongs to its cluster, from 0 to 1. Everything here is on the host.

A row's *standing* is its height less the mean height of its cluster. Its strength is the share of the
clustered rows whose standing is no higher, so a threshold means the same in any number of dimensions.
"""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..labelling import NOISE

# Closest at the ends, where thresholds are set.
SHARES = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2


class StrengthScale(NamedTuple):
    means: Array  # per cluster
    standings: Array  # at each of SHARES


def mean_heights(heights: Array, labels: Array, weights: Array, n_clusters: int) -> Array:
    totals, sums = (
        np.bincount(labels + 1, each, n_clusters + 1)[1:] for each in (weights, weights * heights)
    )
    return sums / np.where(totals > 0, totals, 1)


def make_scale(means: Array, heights: Array, labels: Array, weights: Array) -> StrengthScale:
    kept = np.flatnonzero(labels != NOISE)
    if not len(kept):
        return StrengthScale(means, np.zeros(len(SHARES)))
    standings, weights = _standings(means, heights[kept], labels[kept]), weights[kept]
    order = standings.argsort()
    reached = weights[order].cumsum()
    return StrengthScale(means, standings[order[np.searchsorted(reached[:-1], SHARES * reached[-1])]])


def strengths(scale: StrengthScale, heights: Array, labels: Array) -> Array:
    """Noise has 0."""
    if not len(scale.means):
        return np.zeros(len(labels), np.float32)
    shares = np.interp(_standings(scale.means, heights, labels), scale.standings, SHARES, left=0, right=1)
    return np.where(labels == NOISE, 0, shares).astype(np.float32)


def _standings(means: Array, heights: Array, labels: Array) -> Array:
    # Rounded, so that the last bits of a mean, which follow the order of summing, break no tie.
    return heights - means.astype(np.float32).astype(np.float64)[labels]
