"""The contingency table of classes and clusters, from which every score against known classes comes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, spill

from ..memory import require_host_memory, within_memory
from ..validation import check_choice
from .labels import LABEL_BYTES, Labelling, count_rows, encode_labels, renumber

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
    with within_memory(count_rows(labels_pred) * LABEL_BYTES):
        true, found = encode_labels(labels_true, "labels_true"), encode_labels(labels_pred, "labels_pred")
        if len(true.codes) != len(found.codes):
            raise ValueError(
                f"labels_true has {len(true.codes):,} labels, but labels_pred has {len(found.codes):,}."
            )
        width = int(true.codes.max()) + 1
        cells, counts = _count_all(_cell_numbers(true, found, width, noise, bool(ignore_true_noise)))
    if len(cells) == 0:
        raise ValueError("Every row is noise, which leaves none to score.")
    clusters, classes = renumber(cells // width), renumber(cells % width)
    cluster_sizes, class_sizes = (np.bincount(side, counts).astype(np.int64) for side in (clusters, classes))
    return Table(clusters, classes, counts, cluster_sizes, class_sizes, int(counts.sum()))


def _cell_numbers(
    true: Labelling, found: Labelling, width: int, noise: str, drops_true_noise: bool
) -> Iterator[Array]:
    """Of the rows that are scored, block by block."""
    unused = found.codes.max() + 1
    for rows in spill.runs(len(true.codes), LABEL_BYTES):
        clusters, is_noise = found.codes[rows], found.is_noise[rows]
        if noise == "singletons":
            clusters[is_noise] = unused + np.arange(n_noise := np.count_nonzero(is_noise))
            unused += n_noise
        keys = clusters * width + true.codes[rows]
        if noise == "drop" or drops_true_noise:
            keys = keys[~(is_noise & (noise == "drop") | true.is_noise[rows] & drops_true_noise)]
        yield keys


def _count_all(blocks: Iterator[Array]) -> tuple[Array, Array]:
    cells, counts = _count(next(blocks))
    for more_cells, more_counts in map(_count, blocks):
        remedy = "That is for the pairs of class and cluster that have rows. Score a sample."
        require_host_memory((len(cells) + len(more_cells)) * LABEL_BYTES, remedy)
        cells, places = np.unique(np.append(cells, more_cells), return_inverse=True)
        counts = np.bincount(places, np.append(counts, more_counts)).astype(np.int64)
    return cells, counts


def _count(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and how often each occurs."""
    if keys.max(initial=0) > 2 * len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys)
    return (cells := np.flatnonzero(counts)), counts[cells]
