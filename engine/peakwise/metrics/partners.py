"""Counts, for each row, the other rows with which it shares t classes and p clusters.

Groups in few clusters are never paired. If m(a, b) adds up, over the subsets of a of a row's classes and b of
its clusters, the rows that are in all of those, then m(a, b) is the sum of C(t, a) C(p, b) over its partners,
and inclusion and exclusion give the counts. Groups in too many clusters for that are paired with the rest.
"""

from collections.abc import Iterator
from itertools import product
from math import comb
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from .memberships import Groups, extend_subsets

_PAIRS_PER_SUBSET = 4  # what one costs
_MOST_SUBSETS, _SUBSETS_PER_GROUP = 1 << 23, 16  # they are held at once
_LONGEST = 16
_PAIRS_PER_BLOCK = 1 << 20


class Partners(NamedTuple):
    """Each row of these groups has so many partners. Terms add up, and some are negative."""

    groups: Array
    classes: Array | int
    clusters: Array | int
    counts: Array


def partners(groups: Groups) -> Iterator[Partners]:
    """Those that share nothing may be left out."""
    everyone = np.arange(len(groups.sizes))
    yield Partners(everyone, groups.in_classes, groups.in_clusters, groups.sizes - 1)
    lengths = groups.in_classes + groups.in_clusters
    n_pairs = groups.members @ groups.members.sum(axis=0)
    is_short = lengths <= _longest_by_subsets(lengths, n_pairs)
    yield from _by_subsets(groups, everyone[is_short])
    yield from _by_pairs(groups, is_short, n_pairs)


def _longest_by_subsets(lengths: Array, n_pairs: Array) -> int:
    lengths = np.minimum(lengths, _LONGEST + 1)
    n_subsets = np.cumsum(np.bincount(lengths) * 2.0 ** np.arange(lengths.max() + 1))[: _LONGEST + 1]
    costs = _PAIRS_PER_SUBSET * n_subsets - np.cumsum(np.bincount(lengths, n_pairs))[: _LONGEST + 1]
    return int(costs[n_subsets <= max(_MOST_SUBSETS, _SUBSETS_PER_GROUP * len(lengths))].argmin())


def _by_subsets(groups: Groups, owners: Array) -> Iterator[Partners]:
    """Among these groups. A subset grows by each later entry of its owner, until no other group has it."""
    starts, columns, n_groups = groups.members.indptr, groups.members.indices, len(groups.sizes)
    places, subsets, n_classes = starts[owners], np.zeros_like(owners), np.zeros(len(owners), np.int8)
    for size in range(1, _LONGEST + 1):
        n_later = starts[owners + 1] - places
        parents = np.repeat(np.arange(len(owners)), n_later)
        places = np.arange(len(parents)) + (places - np.cumsum(n_later) + n_later)[parents]
        owners, added = owners[parents], columns[places]
        subsets = extend_subsets(subsets[parents], added, groups.members.shape[1])
        n_classes = n_classes[parents] + (added < groups.n_classes)
        sizes = groups.sizes[owners]
        others = np.bincount(subsets, sizes)[subsets] - sizes
        for a in np.unique(n_classes).tolist():
            moments = np.bincount(owners, others * (n_classes == a), n_groups).astype(np.int64)
            moments = moments[concerned := np.flatnonzero(moments)]
            for t, p in product(range(a + 1), range(size - a + 1)):
                factor = (-1) ** (size - t - p) * comb(a, t) * comb(size - a, p)
                yield Partners(concerned, t, p, factor * moments)
        shared = np.flatnonzero(others)
        owners, places, subsets, n_classes = (
            part[shared] for part in (owners, places + 1, subsets, n_classes)
        )


def _by_pairs(groups: Groups, is_short: Array, n_pairs: Array) -> Iterator[Partners]:
    """Of the pairs of groups that are not both short."""
    long = np.flatnonzero(~is_short)
    if not len(long):
        return
    # One product counts both: a shared class is worth more than all shared clusters.
    base, by_column = int(groups.in_clusters.max()) + 1, groups.members.T.tocsr().astype(np.int64)
    by_column.data[: by_column.indptr[groups.n_classes]] = base
    blocks = np.cumsum(np.minimum(n_pairs[long], len(is_short))) // _PAIRS_PER_BLOCK
    for block in np.split(long, np.flatnonzero(np.diff(blocks)) + 1):
        shared = groups.members[block] @ by_column
        own, other = np.repeat(block, np.diff(shared.indptr)), shared.indices
        classes, clusters = np.divmod(shared.data, base)
        yield Partners(own, classes, clusters, groups.sizes[other] * (own != other))
        back = np.flatnonzero(is_short[other])
        yield Partners(other[back], classes[back], clusters[back], groups.sizes[own[back]])
