"""The halo: the part of a cluster that is less dense than its densest border with another."""

from peakwise_kernels import Array, Backend, Index

from .centers import Clusters


def find_halo(backend: Backend, index: Index, clusters: Clusters, density: Array, radius: float) -> Array:
    across = backend.highest_foreign_value(index, clusters.labels, density, radius)
    border = backend.max_per_label(clusters.labels, (density + across) / 2, len(clusters.centers))
    return density < border.take(clusters.labels)
