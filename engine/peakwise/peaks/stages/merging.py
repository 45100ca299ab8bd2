"""Joins clusters. Whatever has one entry per cluster, or per pair of them, is on the host."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..centers import Clusters
from ..parents import DecisionGraph
from ..rows import Rows
from ..saddle.bridges import components
from .summaries import cluster_sizes


class Saddles(NamedTuple):
    """Where clusters meet."""

    pairs: Array  # (borders, 2) int32 labels
    heights: Array  # float64


def regroup(rows: Rows, clusters: Clusters, groups: Array) -> Clusters:
    """Join the clusters that have the same number in `groups`. A group keeps its first cluster's centre."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    names = first.argsort().argsort().take(group).astype(np.int32)
    # Noise is -1, and so picks the entry at the end.
    labels = rows.backend.asarray(np.append(names, np.int32(-1))).take(clusters.labels)
    return Clusters(labels, clusters.centers.take(rows.backend.asarray(np.sort(first))))


def union(rows: Rows, clusters: Clusters, pairs: Array) -> Clusters:
    """Join the two clusters of every pair."""
    return regroup(rows, clusters, components(len(clusters.centers), pairs)[1])


def absorb_small(rows: Rows, clusters: Clusters, decision: DecisionGraph, min_size: int) -> Clusters:
    """Join each cluster of fewer rows to the one that holds its centre's parent."""
    if min_size <= 1:
        return clusters
    parents = decision.parent.take(clusters.centers)
    above = rows.backend.to_host(clusters.labels.take(rows.xp.where(parents < 0, clusters.centers, parents)))
    small = np.flatnonzero(cluster_sizes(rows, clusters) < min_size)
    return union(rows, clusters, np.column_stack([small, above[small]]))


def prominences(peaks: Array, saddles: Saddles) -> Array:
    """How far each cluster's peak stands above its best path to a higher one; infinite where there is none.

    Clusters must be numbered from the highest peak down, as the stages that pick centres leave them.
    """
    return _sweep(peaks, saddles, np.zeros(len(peaks), bool))[1]


def saddle_sweep(rows: Rows, clusters: Clusters, peaks: Array, saddles: Saddles, is_kept: Array) -> Clusters:
    """Go through the saddles, highest first, and join the lower peak's group to the other unless it is kept.

    Keep the peaks with the largest `prominences`. Clusters are numbered as it requires.
    """
    return regroup(rows, clusters, _sweep(peaks, saddles, is_kept)[0])


def _sweep(peaks: Array, saddles: Saddles, is_kept: Array) -> tuple[Array, Array]:
    from peakwise_kernels.cpu.fields.sweep import sweep_saddles

    return sweep_saddles(peaks, saddles.pairs, saddles.heights, is_kept)
