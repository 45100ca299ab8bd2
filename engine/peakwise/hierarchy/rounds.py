"""Merges all reciprocal nearest neighbours at once, round after round, and sweeps up what is left.

Rounds are right only under a reducible rule. They are quick only while many pairs merge in each: a chain with
growing gaps has one pair a round, and a hub sends everyone searching whenever it merges.
"""

from typing import Any, Protocol

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.linkage.sweep import Sweep
from peakwise_kernels.linkage import NO_LINK, Links, Rule

from .tree import MergeTree, in_order_of_height

FEW_CLUSTERS = 1024
_SHORT_SHARE = 0.2
# Costs are counted in the searches of a round.
_MERGE_COST = 16  # of one merge in the sweep
_ROUND_COST = 64
_INDEXING_COST, _LISTING_COST = 1 / 2, 1 / 64  # of a round for each cluster, with a kd-tree and without
_PATIENCE = 2  # for each cluster: how far rounds may fall behind the sweep before it takes over


class Clusters(Protocol):
    """The clusters that are left, in the order of their first leaves."""

    @property
    def is_indexed(self) -> bool:
        """Whether each round builds a kd-tree, which makes searches cheap and rounds dear."""

    def nearest(self, asking: Array) -> Links: ...

    def merge(self, mates: Array, kept: Array, survivors: Array) -> None:
        """Each of `kept` takes in its mate, and then only `survivors` are left."""

    def finish(self, sweep: Sweep) -> None: ...


def merge_all(backend: Backend, clusters: Clusters, n_leaves: int, rule: Rule) -> MergeTree:
    xp, leaves = backend.xp, backend.xp.arange(n_leaves, dtype=np.int32)
    # With no link, a length is a lower bound: the sweep finds few clusters' links more cheaply itself.
    is_few = n_leaves <= FEW_CLUSTERS
    lengths, targets = (
        (xp.zeros(n_leaves), xp.full(n_leaves, NO_LINK)) if is_few else clusters.nearest(leaves)
    )
    pairs, heights, credit = [], [], np.inf
    while rule.is_reducible and credit >= 0 and (count := len(leaves)) > FEW_CLUSTERS:
        backend.report("merges", n_leaves - count, n_leaves - 1)
        numbers = xp.arange(count, dtype=np.int32)
        is_paired = (targets.take(targets) == numbers) & (targets != NO_LINK)
        mates = xp.where(is_paired, targets, numbers)
        kept, survivors = xp.flatnonzero(mates > numbers), xp.flatnonzero(mates >= numbers)
        pairs.append(backend.to_host(leaves.take(xp.stack([kept, mates.take(kept)], axis=1))))
        heights.append(backend.to_host(lengths.take(kept)))
        clusters.merge(mates, kept, survivors)

        # A link to a merged cluster is lost, and its length is left as a lower bound.
        renamed = xp.where(is_paired, NO_LINK, (mates >= numbers).cumsum(dtype=np.int32) - 1)
        leaves, lengths, targets = (values.take(survivors) for values in (leaves, lengths, targets))
        targets = xp.where(targets == NO_LINK, NO_LINK, renamed.take(targets))
        asking = _worth_asking(xp, Links(lengths, targets), clusters.is_indexed)
        if not len(asking) or len(leaves) == 1:  # rounding can make a cycle of tied links
            break
        lengths[asking], targets[asking] = clusters.nearest(asking)
        spent = len(asking) + count * (_INDEXING_COST if clusters.is_indexed else _LISTING_COST) + _ROUND_COST
        credit = min(credit, _PATIENCE * count) + _MERGE_COST * len(kept) - spent

    n_merged = n_leaves - len(leaves)
    sweep = Sweep(
        Links(backend.to_host(lengths), backend.to_host(targets)),
        lambda n_swept: backend.report("merges", n_merged + n_swept, n_leaves - 1),
    )
    clusters.finish(sweep)
    tree = MergeTree(
        np.concatenate([*pairs, backend.to_host(leaves)[sweep.pairs]]),
        np.concatenate([*heights, sweep.heights]),
    )
    return in_order_of_height(tree.pairs, tree.heights) if rule.is_reducible else tree


def _worth_asking(xp: Any, links: Links, is_indexed: bool) -> Array:
    """Where searches are dear, a lost link waits until it could be short, or another leads to it.

    Far rows would otherwise search again each time that their nearest cluster grows.
    """
    is_lost = links.targets == NO_LINK
    if is_indexed:
        return xp.flatnonzero(is_lost)
    rank = int(_SHORT_SHARE * len(is_lost))
    is_wanted = links.lengths <= xp.partition(links.lengths, rank)[rank]
    is_wanted[links.targets[~is_lost]] = True
    return xp.flatnonzero(is_lost & is_wanted)
