"""The halo: the part of a cluster that is less dense than its densest border with another."""

from peakwise_kernels import Array, Backend, Index

from ..labelling import NOISE
from .centers import Clusters
from .rows import Rows


def drop_halo(rows: Rows, clusters: Clusters, density: Array, radius: float) -> Clusters:
    """Make noise of the rows that are less dense than their cluster's densest border pair."""
    folded = Clusters(rows.fold(clusters.labels), clusters.centers)
    halo = find_halo(rows.folded.backend, rows.folded.rows.index, folded, rows.fold(density), radius)
    return Clusters(rows.xp.where(rows.unfold(halo), NOISE, clusters.labels), clusters.centers)


def find_halo(backend: Backend, index: Index, clusters: Clusters, density: Array, radius: float) -> Array:
    across = backend.highest_foreign_value(index, clusters.labels, density, radius)
    border = backend.max_per_label(clusters.labels, (density + across) / 2, len(clusters.centers))
    return density < border.take(clusters.labels)
