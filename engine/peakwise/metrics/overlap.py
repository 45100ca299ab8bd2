"""Scores of clusterings in which a row may be in several clusters, or in none.

Each side is a (rows, clusters) matrix of 0 and 1, dense or sparse, or a label per row with -1 for none.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from peakwise_kernels import Array

from ..validation import check_choice
from .memberships import group_rows, read_both
from .partners import partners


class BCubed(NamedTuple):
    precision: float
    recall: float
    f: float


def omega_score(memberships_true: Any, memberships_pred: Any) -> float:
    """The omega index (Collins and Dent, 1988), which on partitions is the adjusted Rand index.

    It is the share of pairs of rows that are together in as many clusters as classes, corrected for chance.
    """
    groups = group_rows(*read_both(memberships_true, memberships_pred))
    n_rows, most = int(groups.sizes.sum()), int(max(groups.in_classes.max(), groups.in_clusters.max()))
    total, differing, by_shared = n_rows * (n_rows - 1), 0, np.zeros((2, most + 1), np.int64)
    for found in partners(groups):
        pairs = groups.sizes[found.groups] * found.counts
        if isinstance(found.classes, int):
            pairs = pairs.sum()
        differing += int((pairs * (found.classes != found.clusters)).sum())
        np.add.at(by_shared[0], found.classes, pairs)
        np.add.at(by_shared[1], found.clusters, pairs)
    by_shared[:, 0] = total - by_shared[:, 1:].sum(axis=1)
    # The products pass 64 bits, so they are Python integers.
    differing_by_chance = total**2 - sum(true * pred for true, pred in by_shared.T.tolist())
    return 1 - differing * total / differing_by_chance if differing_by_chance else 1.0


def bcubed_scores(memberships_true: Any, memberships_pred: Any) -> BCubed:
    """Extended BCubed precision and recall (Amigó et al., 2009), and their harmonic mean.

    A row that is in no cluster, or in no class, counts as alone in one.
    """
    groups = group_rows(*read_both(memberships_true, memberships_pred))
    in_classes, in_clusters = np.maximum(groups.in_classes, 1), np.maximum(groups.in_clusters, 1)
    # For precision and for recall. Each row is its own first partner.
    sums = np.minimum(in_classes, in_clusters) / np.array([in_clusters, in_classes])
    counts = np.ones_like(sums)
    for found in partners(groups):
        right = np.minimum(found.classes, found.clusters)
        for side, shared in enumerate((found.clusters, found.classes)):
            np.add.at(sums[side], found.groups, found.counts * (right / np.maximum(shared, 1)))
            np.add.at(counts[side], found.groups, found.counts * np.minimum(shared, 1.0))
    precision, recall = np.minimum(np.average(sums / counts, axis=1, weights=groups.sizes), 1).tolist()
    return BCubed(precision, recall, 2 * precision * recall / (precision + recall))


def overlapping_nmi_score(memberships_true: Any, memberships_pred: Any, *, variant: str = "max") -> float:
    """Normalized mutual information of overlapping clusterings. On partitions it is not the usual NMI.

    `variant` is "max" (McDaid, Greene and Hurley, 2011) or "lfk" (Lancichinetti et al., 2009).
    """
    check_choice("variant", variant, ["max", "lfk"])
    true, pred = read_both(memberships_true, memberships_pred)
    n_rows, cells = true.shape[0], (true.T.astype(np.int64) @ pred).tocoo()

    def h(n_inside: Array) -> Array:
        return entr(n_inside / n_rows)

    sizes = [np.bincount(side.indices, minlength=side.shape[1]) for side in (true, pred)]
    entropies = [h(inside) + h(n_rows - inside) for inside in sizes]
    if not any(side.any() for side in entropies):
        return float(true.shape == pred.shape)
    in_class, in_cluster = sizes[0][cells.row], sizes[1][cells.col]
    alike = h(cells.data) + h(n_rows - in_class - in_cluster + cells.data)
    unlike = h(in_class - cells.data) + h(in_cluster - cells.data)
    # What a class tells of a cluster counts only if they resemble each other, not each other's complement.
    mutual = (entropies[0][cells.row] + entropies[1][cells.col] - alike - unlike) * (alike > unlike)
    known = [np.zeros_like(side) for side in entropies]
    np.maximum.at(known[0], cells.row, mutual)
    np.maximum.at(known[1], cells.col, mutual)
    if variant == "max":
        score = (known[0].sum() + known[1].sum()) / (2 * max(side.sum() for side in entropies))
    else:
        shares = (part[whole > 0] / whole[whole > 0] for part, whole in zip(known, entropies, strict=True))
        score = sum(part.sum() / max(len(whole), 1) for part, whole in zip(shares, sizes, strict=True)) / 2
    return min(float(score), 1.0)
