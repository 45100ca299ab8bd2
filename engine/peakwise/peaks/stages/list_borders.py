"""Borders between clusters, read from the entries that name a row of another."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Graph

from ..centers import Clusters
from ..rows import Rows
from .merging import Saddles


class ListBorders(NamedTuple):
    """On the host. An *item* is a row together with one other cluster that it lists."""

    pairs: Array  # (borders, 2) int32 labels, the lower first
    starts: Array  # where each pair's items begin; the next arrays have one value per item
    rows: Array
    counts: Array  # of the row's entries in the other cluster
    highest: Array  # of their values

    def sum(self, values: Array) -> Array:
        """For each pair, the sum over its items."""
        return np.add.reduceat(values, self.starts)


def list_borders(rows: Rows, lists: Graph, clusters: Clusters, values: Array) -> ListBorders:
    """Where lists cross from one cluster into another. `values` has a float64 for each row."""
    found = rows.backend.lists.crossings(lists, clusters.labels, values)
    pairs, starts, order = by_pair(rows, clusters.labels.take(found.rows), found.labels)
    columns = (rows.backend.to_host(part.take(order)) for part in (found.rows, found.counts, found.highest))
    return ListBorders(pairs, starts, *columns)


def list_saddles(rows: Rows, lists: Graph, clusters: Clusters, heights: Array) -> Saddles:
    """The highest entry between each pair of clusters. An entry is as high as its lower end."""
    borders = list_borders(rows, lists, clusters, heights)
    lower = np.minimum(borders.highest, rows.backend.to_host(heights).take(borders.rows))
    return Saddles(borders.pairs, np.maximum.reduceat(lower, borders.starts))


def by_pair(rows: Rows, one: Array, other: Array) -> tuple[Array, Array, Array]:
    """Group items by their two labels: on the host the pairs and their starts, then the items' order."""
    xp = rows.xp
    keys = xp.minimum(one, other).astype(np.int64) * len(rows) + xp.maximum(one, other)
    order = xp.argsort(keys, kind="stable")
    keys, is_start = keys.take(order), xp.ones(len(keys), bool)
    is_start[1:] = keys[1:] != keys[:-1]
    starts = xp.flatnonzero(is_start)
    pairs = np.column_stack(np.divmod(rows.backend.to_host(keys.take(starts)), len(rows)))
    return pairs.astype(np.int32), rows.backend.to_host(starts), order
