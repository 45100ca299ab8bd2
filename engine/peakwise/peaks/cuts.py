"""What the tree of peaks says besides one cut: which cuts are stable, and how one cluster would split."""

import numpy as np

from peakwise_kernels import Array, Backend

from ..hierarchy.tree import MergeTree
from .centers import Clusters
from .parents import DecisionGraph
from .saddle.tree import PeakTree, split_basins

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
    decision: DecisionGraph,
    fitted: Clusters,
    cluster: int,
    n_parts: int,
    min_size: int,
) -> Array:
    """Labels in which one of the `fitted` clusters of basins is divided as a cut would divide it.

    The part with the centre keeps the number; the others follow the last cluster, densest first.
    """
    pairs, labels = tree.merges.pairs, backend.asarray(fitted.labels).take(tree.basins)
    is_inside = labels == cluster
    inner = np.flatnonzero(
        (fitted.labels[pairs] == cluster).all(axis=1) & (tree.merges.lesser_size >= min_size)
    )
    if n_parts <= len(inner) + 1:
        undone = MergeTree(pairs, tree.merges.evidence).undo(inner[len(inner) + 1 - n_parts :])
        parts = backend.asarray(undone.labels).take(tree.basins)
    elif min_size <= 1 and n_parts <= int(is_inside.sum()):
        only_inside = decision._replace(density=backend.xp.where(is_inside, decision.density, -1.0))
        parts = split_basins(backend, tree, only_inside, len(tree.tops) + n_parts - len(inner) - 1).labels
    else:
        limit = f"{len(inner) + 1} peaks of {min_size} rows" if min_size > 1 else "fewer distinct rows"
        raise ValueError(f"Cluster {cluster} cannot be split in {n_parts}: it has {limit}.")
    scores = backend.xp.where(is_inside, -decision.rank.astype(np.float64), -np.inf)
    tops = backend.to_host(backend.max_per_label(parts, scores, len(tree.tops) + n_parts))
    numbers = np.zeros(len(tops), np.int32)
    numbers[np.argsort(-tops)[:n_parts]] = [
        cluster,
        *range(len(fitted.centers), len(fitted.centers) + n_parts - 1),
    ]
    return backend.xp.where(is_inside, backend.asarray(numbers).take(parts), labels)
