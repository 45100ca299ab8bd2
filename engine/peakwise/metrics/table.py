"""The contingency table of classes and clusters, from which every score against known classes comes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array

from ..validation import check_choice
from .labels import compact, encode_labels

NOISE_RULES = ("cluster", "singletons", "drop")


class Table(NamedTuple):
    """The cells that are not empty, sorted by cluster. No cluster or class is empty."""

    clusters: Array  # per cell
    classes: Array
    counts: Array
    cluster_sizes: Array
    class_sizes: Array
    n_rows: int

    @property
    def partitions_are_equal(self) -> bool:
        return len(self.counts) == len(self.cluster_sizes) == len(self.class_sizes)

    def largest_per_cluster(self) -> Array:
        return np.maximum.reduceat(self.counts, np.flatnonzero(np.diff(self.clusters, prepend=-1)))


def tabulate(labels_true: ArrayLike, labels_pred: ArrayLike, noise: str, ignore_true_noise: bool) -> Table:
    check_choice("noise", noise, NOISE_RULES)
    classes, is_true_noise = encode_labels(labels_true, "labels_true")
    clusters, is_noise = encode_labels(labels_pred, "labels_pred")
    if len(classes) != len(clusters):
        raise ValueError(f"labels_true has {len(classes):,} labels, but labels_pred has {len(clusters):,}.")
    if noise == "singletons":
        clusters[is_noise] = clusters.max() + 1 + np.arange(np.count_nonzero(is_noise))
    if noise == "drop" or ignore_true_noise:
        kept = ~(is_noise & (noise == "drop") | is_true_noise & bool(ignore_true_noise))
        if not kept.any():
            raise ValueError("Every row is noise, which leaves none to score.")
        classes, clusters = classes[kept], clusters[kept]
    width = int(classes.max()) + 1
    cells, counts = _count(clusters * width + classes)
    clusters, classes = compact(cells // width), compact(cells % width)
    cluster_sizes, class_sizes = (np.bincount(side, counts).astype(np.int64) for side in (clusters, classes))
    return Table(clusters, classes, counts, cluster_sizes, class_sizes, int(counts.sum()))


def _count(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and how often each occurs."""
    if keys.max() > 2 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    return (cells := np.flatnonzero(counts)), counts[cells]
