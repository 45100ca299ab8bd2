"""Scores that match clusters with classes."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from peakwise_kernels import Array

from .labels import renumber
from .table import Table

_CELLS_PER_BATCH = 2048


def purity(table: Table) -> float:
    """The share of rows that are in the commonest class of their cluster."""
    return int(table.largest_per_cluster().sum()) / table.n_rows


def mean_purity(table: Table) -> float:
    """The commonest class's share of a cluster, averaged over clusters whatever their size."""
    return float((table.largest_per_cluster() / table.cluster_sizes).mean())


def class_f(table: Table) -> float:
    """The F-measure of each class with the cluster that suits it best, averaged over rows."""
    sizes = table.cluster_sizes.take(table.clusters) + table.class_sizes.take(table.classes)
    best = np.zeros(len(table.class_sizes))
    np.maximum.at(best, table.classes, 2 * table.counts / sizes)
    return float((best * table.class_sizes).sum() / table.n_rows)


def matched_accuracy(table: Table) -> float:
    """The share of rows that are right under the best one-to-one matching of clusters to classes."""
    sides, counts = (table.clusters, table.classes), table.counts
    # A cell that outweighs the best rivals in its row and its column together is in some best matching.
    # Taking those out first leaves the solver little to do when the labellings mostly agree.
    is_sure = counts > _best_rival(sides[0], counts) + _best_rival(sides[1], counts)
    is_open = ~(np.isin(sides[0], sides[0][is_sure]) | np.isin(sides[1], sides[1][is_sure]))
    rest = (values[is_open] for values in (*sides, counts))
    return (int(counts[is_sure].sum()) + (_match_in_batches(*rest) if is_open.any() else 0)) / table.n_rows


def _best_rival(groups: Array, counts: Array) -> Array:
    """For each cell, the largest other count in its group."""
    first, second = np.zeros((2, groups.max() + 1), counts.dtype)
    np.maximum.at(first, groups, counts)
    is_first = counts == first.take(groups)
    np.maximum.at(second, groups[~is_first], counts[~is_first])
    is_alone = is_first & (np.bincount(groups[is_first]).take(groups) == 1)
    return np.where(is_alone, second.take(groups), first.take(groups))


def _match_in_batches(left: Array, right: Array, counts: Array) -> int:
    """The solver's time is quadratic, so cells that no chain of rows and columns links go to it apart."""
    if len(counts) <= _CELLS_PER_BATCH:
        return _best_matching(left, right, counts)
    first_right = int(left.max()) + 1
    graph = csr_array((counts, (left, right + first_right)), shape=(first_right + int(right.max()) + 1,) * 2)
    pieces = connected_components(graph, directed=False)[1].take(left)
    batches = (np.bincount(pieces).cumsum() // _CELLS_PER_BATCH).take(pieces)
    order = batches.argsort()
    groups = np.split(order, np.flatnonzero(np.diff(batches[order])) + 1)
    return sum(_best_matching(left[cells], right[cells], counts[cells]) for cells in groups)


def _best_matching(left: Array, right: Array, counts: Array) -> int:
    rows, columns = sorted((renumber(left), renumber(right)), key=np.max)
    n_rows, n_columns = int(rows.max()) + 1, int(columns.max()) + 1
    # The solver must match every row and takes no weight of 0: each gets a spare column, and 1 is added.
    spare = np.arange(n_rows)
    cells = np.append(rows, spare).astype(np.int32), np.append(columns, n_columns + spare).astype(np.int32)
    graph = csr_array((np.append(counts + 1.0, np.ones(n_rows)), cells))
    return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()) - n_rows
