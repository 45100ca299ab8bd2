"""Scores that count pairs of rows. Their products pass 64 bits, so they are Python integers."""

import math
from typing import NamedTuple

from peakwise_kernels import Array

from .table import Table


class _Pairs(NamedTuple):
    total: int
    in_both: int  # in one cluster and in one class
    in_cluster: int
    in_class: int


def _count_pairs(table: Table) -> _Pairs:
    def within(sizes: Array) -> int:
        return int((sizes * (sizes - 1) // 2).sum())

    total = math.comb(table.n_rows, 2)
    return _Pairs(total, within(table.counts), within(table.cluster_sizes), within(table.class_sizes))


def rand(table: Table) -> float:
    """The Rand index: the share of pairs that both labellings join, or both part."""
    total, both, in_cluster, in_class = _count_pairs(table)
    return (total + 2 * both - in_cluster - in_class) / total if total else 1.0


def adjusted_rand(table: Table) -> float:
    """The Rand index corrected for chance (Hubert and Arabie): 0 for random labels, 1 for equal ones."""
    if table.partitions_are_equal:
        return 1.0
    total, both, in_cluster, in_class = _count_pairs(table)
    chance = in_cluster * in_class
    return 2 * (both * total - chance) / ((in_cluster + in_class) * total - 2 * chance)


def fowlkes_mallows(table: Table) -> float:
    """The geometric mean of precision and recall over pairs of rows."""
    _, both, in_cluster, in_class = _count_pairs(table)
    return math.sqrt(both * both / (in_cluster * in_class)) if both else 0.0


def pair_f1(table: Table) -> float:
    """The harmonic mean of precision and recall over pairs of rows."""
    _, both, in_cluster, in_class = _count_pairs(table)
    return 2 * both / (in_cluster + in_class) if both else 0.0
