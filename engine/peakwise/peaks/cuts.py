"""What the tree of peaks says besides one cut: which cuts are stable, and how one cluster would split."""

import numpy as np

from peakwise_kernels import Array, Backend

from ..hierarchy.tree import MergeTree
from .centers import Clusters
from .new_rows import NOISE
from .saddle.tree import PeakTree

_MOST_CUTS = 5
_STABLE_RATIO = 2.0


def stable_counts(tree: PeakTree) -> list[int]:
    """The significant count, and those at which the evidence that a merge must beat jumps most; ascending."""
    # The last merge that leaves c clusters is at c - 1; undoing it gives c + 1.
    evidence = np.maximum.accumulate(tree.merges.evidence)[::-1]
    # Evidence near 0 is chance, however many times another such value it is.
    floor = evidence[tree.n_significant - 1] / 8 if tree.n_significant else np.inf
    if not 0 < floor < np.inf:
        return [tree.n_significant + 1]
    levels = np.maximum(np.append(evidence, 0), floor)
    ratios = levels[:-1] / levels[1:]
    best = np.argsort(-ratios, kind="stable")[:_MOST_CUTS]
    others = [
        int(place) + 2 for place in best if ratios[place] >= _STABLE_RATIO and place + 1 != tree.n_significant
    ]
    return sorted([tree.n_significant + 1, *others[: _MOST_CUTS - 1]])


def significance(tree: PeakTree, basin_labels: Array, n_clusters: int) -> Array:
    """Per cluster, the evidence of the weakest valley around it; NaN for one that borders no other."""
    sides = basin_labels[tree.merges.pairs]
    parted = sides[:, 0] != sides[:, 1]
    weakest = np.full(n_clusters, np.nan)
    np.fmin.at(weakest, sides[parted], np.maximum.accumulate(tree.merges.evidence)[parted, None])
    return weakest


def split_cluster(
    backend: Backend,
    tree: PeakTree,
    fitted: Clusters,
    labels: Array,
    cluster: int,
    n_parts: int,
    min_size: float,
) -> Array:
    """Undo the last merges inside one of the `fitted` clusters of basins. Other `labels` stay.

    The part with the centre keeps the number; the others follow the last cluster, densest first.
    """
    pairs = tree.merges.pairs
    inner = np.flatnonzero(
        (fitted.labels[pairs] == cluster).all(axis=1) & (tree.merges.lesser_size >= min_size)
    )
    if n_parts > len(inner) + 1:
        large = f" of at least {min_size:g} rows" if min_size else ""
        raise ValueError(
            f"Cluster {cluster} cannot be split in {n_parts}: it has {len(inner) + 1} peaks{large}."
        )
    parts = MergeTree(pairs, tree.merges.evidence).undo(inner[len(inner) + 1 - n_parts :]).labels
    basins = np.flatnonzero(fitted.labels == cluster)
    by_density = parts[basins[np.argsort(tree.top_ranks[basins])]]
    numbers = np.empty(n_parts, np.int32)
    numbers[by_density[np.sort(np.unique(by_density, return_index=True)[1])]] = [
        cluster,
        *range(len(fitted.centers), len(fitted.centers) + n_parts - 1),
    ]
    renamed = np.where(fitted.labels == cluster, numbers[parts], fitted.labels).astype(np.int32)
    return backend.xp.where(labels == NOISE, NOISE, backend.asarray(renamed).take(tree.basins))
