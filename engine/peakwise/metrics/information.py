"""Scores from information theory."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from peakwise_kernels import Array

from ..validation import check_choice
from .table import Table

_AVERAGES: dict[str, Callable[[float, float], float]] = {
    "arithmetic": lambda a, b: (a + b) / 2,
    "geometric": lambda a, b: math.sqrt(a * b),
    "min": min,
    "max": max,
}
# Overlaps whose chances together are below exp(-this) are left out of the expected information.
_NEGLIGIBLE = 50
_TERMS_PER_BLOCK = 1 << 13


def mutual_info(table: Table) -> float:
    """The mutual information of clusters and classes, in nats."""
    by_chance = table.cluster_sizes.take(table.clusters) * table.class_sizes.take(table.classes)
    information = (table.counts * np.log(table.counts * table.n_rows / by_chance)).sum() / table.n_rows
    return max(float(information), 0.0)


def entropy(table: Table) -> float:
    """The entropy of the classes within a cluster, in bits, averaged over rows. Lower is better."""
    surprise = np.log2(table.cluster_sizes.take(table.clusters) / table.counts)
    return float((table.counts * surprise).sum() / table.n_rows)


def normalized_mutual_info(table: Table, average_method: str = "arithmetic") -> float:
    most = _mean_entropy(table, average_method)
    if table.partitions_are_equal:
        return 1.0
    return min(mutual_info(table) / most, 1.0) if most else 0.0


def adjusted_mutual_info(table: Table, average_method: str = "arithmetic") -> float:
    most = _mean_entropy(table, average_method)
    if table.partitions_are_equal:
        return 1.0
    if {len(table.cluster_sizes), len(table.class_sizes)} & {1, table.n_rows}:
        return 0.0  # every shuffle of such labels scores the same
    expected = _expected_mutual_info(table)
    return min((mutual_info(table) - expected) / (most - expected), 1.0)


def _mean_entropy(table: Table, average_method: str) -> float:
    check_choice("average_method", average_method, _AVERAGES)
    entropies = (
        float((sizes * np.log(table.n_rows / sizes)).sum() / table.n_rows)
        for sizes in (table.cluster_sizes, table.class_sizes)
    )
    return _AVERAGES[average_method](*entropies)


def _expected_mutual_info(table: Table) -> float:
    """Over all shuffles of the labels. Each distinct pair of sizes is worked out once."""
    (a, a_repeats), (b, b_repeats) = (
        np.unique(sizes, return_counts=True) for sizes in (table.cluster_sizes, table.class_sizes)
    )
    n, repeats = table.n_rows, np.outer(a_repeats, b_repeats).ravel()
    a, b = (sizes.ravel().astype(np.float64) for sizes in np.meshgrid(a, b, indexing="ij"))
    # Bernstein's inequality holds for draws without replacement too.
    mean = a * b / n
    spread = _NEGLIGIBLE / 3 + np.sqrt(_NEGLIGIBLE**2 / 9 + 2 * _NEGLIGIBLE * mean)
    lowest = np.maximum(np.ceil(mean - spread), np.maximum(a + b - n, 0))
    n_terms = (np.minimum(np.floor(mean + spread), np.minimum(a, b)) - lowest + 1).astype(np.int64)
    blocks = np.flatnonzero(np.diff(np.cumsum(n_terms) // _TERMS_PER_BLOCK)) + 1
    parts = zip(*(np.split(values, blocks) for values in (a, b, lowest, n_terms)), strict=True)
    return float((repeats * np.concatenate([_expected_cells(n, *part) for part in parts])).sum() / n)


def _expected_cells(n: int, a: Array, b: Array, lowest: Array, n_terms: Array) -> Array:
    """For each pair of sizes, the mean of t ln(n t / (a b)) over `n_terms` overlaps t from `lowest` on."""
    starts, cell = np.cumsum(n_terms) - n_terms, np.repeat(np.arange(len(a)), n_terms)
    a, b, overlap = a.take(cell), b.take(cell), (lowest - starts).take(cell) + np.arange(len(cell))
    ways = -sum(gammaln(part + 1) for part in (overlap, a - overlap, b - overlap, n - a - b + overlap))
    # Dividing by the sum, not by its closed form, cancels most of the rounding in those large logarithms.
    chances = np.exp(ways - np.maximum.reduceat(ways, starts).take(cell))
    information = overlap * np.log(np.maximum(overlap, 1) * n / (a * b))
    return np.add.reduceat(chances * information, starts) / np.add.reduceat(chances, starts)
