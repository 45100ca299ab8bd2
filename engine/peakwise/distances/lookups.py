"""The Backend's distance operations over supplied distances, written once for every device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from peakwise_kernels import EUCLIDEAN, Array, Graph, Metric

from .detours import fill_lists, nearest_unlinked
from .spaces import row_blocks
from .stored import Block, SparseTable, StoredRows
from .wrapping import Wrapper

_NO_KEY = 2**31 - 1


@dataclass(frozen=True)
class StoredIndex:
    rows: StoredRows
    order: Array
    position: Array  # per column of the table, or -1 for a row that is not indexed
    metric: Metric = EUCLIDEAN
    route: str = "precomputed"


class Lookups(Wrapper):
    """A backend whose points are `StoredRows`.

    A pair that a sparse table lacks is outside every radius, and is never a neighbour.
    """

    def first_occurrences(self, X: StoredRows) -> Array:
        if isinstance(X.table, SparseTable):
            return self.xp.arange(len(X), dtype=np.int32)  # lists that are cut short prove no two rows equal
        matrix = X.table.values
        return self.plain.first_occurrences(matrix if len(X) == len(matrix) else matrix[X.numbers])

    def build_index(self, X: StoredRows, route: str, metric: Metric = EUCLIDEAN) -> StoredIndex:
        order, position = (
            self.xp.arange(len(X), dtype=np.int32),
            self.xp.full(X.table.n_columns, -1, np.int32),
        )
        position[X.numbers] = order
        return StoredIndex(X, order, position, metric)

    def distances(self, X: StoredRows, Y: StoredRows, metric: Metric = EUCLIDEAN) -> Array:
        return all_pairs(X)[X.numbers[:, None], Y.numbers]

    def cluster_distances(self, X: StoredRows, sizes: Array, metric: Metric) -> tuple[Array, Array]:
        xp, matrix = self.xp, all_pairs(X)
        labels = xp.searchsorted(sizes.cumsum(), xp.arange(len(X)), side="right")
        own, other = xp.empty(len(X)), xp.empty(len(X))
        for block in row_blocks(self.plain, len(X), len(matrix)):
            distances = matrix.take(X.numbers[block], axis=0).take(X.numbers, axis=1)
            rows = xp.arange(len(distances))
            distances[rows, rows + block.start] = 0
            cells = (rows[:, None] * len(sizes) + labels).ravel()
            sums = self.plain.sum_per_label(cells, distances.ravel(), len(rows) * len(sizes))
            own[block], other[block] = own_and_nearest(xp, sums.reshape(len(rows), -1) / sizes, labels[block])
        return own, other

    def longest_lists(self, index: StoredIndex) -> int:
        """How many neighbours every row can be given."""
        table, n_others = index.rows.table, len(index.order) - 1
        if not isinstance(table, SparseTable):
            return n_others
        if len(index.order) == table.n_columns:
            fewest = int(np.diff(table.on_host.starts).min())
        else:
            fewest = int(self._per_row(index, lambda block: (block.distances < np.inf).sum(axis=1)).min())
        return min(max(fewest, table.list_length), n_others)

    def neighbors(self, index: StoredIndex, k: int, *, input_order: bool = False) -> Graph:
        if k > (most := self.longest_lists(index)):
            raise ValueError(
                f"Each row needs {k} neighbours, but the sparse graph gives some only {most}. Store more, "
                "ask for fewer or, in DensityPeaks, take a radius density with centers='gamma'."
            )
        if not isinstance(table := index.rows.table, SparseTable):
            return self._nearest(self._others(index), len(index.order), k, index.rows.dtype)
        rows, names = map(self.plain.to_host, (index.rows.numbers, index.position))
        graph = table.shortest(rows, names, k)
        if len(short := np.flatnonzero(graph.indices[:, -1] < 0)):
            lists = Graph(graph.distances[short], graph.indices[short])
            graph.distances[short], graph.indices[short] = fill_lists(table, names, rows[short], lists)
        return Graph(*map(self.plain.asarray, graph))

    def query(self, index: StoredIndex, points: StoredRows, k: int) -> Graph:
        """Where a sparse table has too few rows, the rest are the first row, infinitely far."""
        if not isinstance(points.table, SparseTable):
            return self._nearest(self._blocks(index, points), len(points), k, points.dtype)
        rows, names = map(self.plain.to_host, (points.numbers, index.position))
        graph = points.table.shortest(rows, names, k)
        return Graph(self.plain.asarray(graph.distances), self.plain.asarray(graph.indices.clip(0)))

    def nearest_outside(
        self, index: StoredIndex, keys: Array, positions: Array, skip_from: Array, skip_to: Array
    ) -> tuple[Array, Array]:
        """Where a sparse table lists no such row, the search goes on through its links."""
        xp, table = self.xp, index.rows.table
        nearest, found = xp.empty(len(positions), index.rows.dtype), xp.empty(len(positions), np.int32)
        for which, distances, columns in self._blocks(index, index.rows[positions]):
            key = keys.take(columns)
            allowed = (key < skip_from[which][:, None]) | (key > skip_to[which][:, None])
            distances = xp.where(allowed, distances, np.inf)
            nearest[which] = least = distances.min(axis=1)
            found[which] = xp.where(distances == least[:, None], key, _NO_KEY).min(axis=1)
        if isinstance(table, SparseTable) and len(unlinked := xp.flatnonzero(nearest == np.inf)):
            row_keys = xp.where(index.position < 0, -1, keys.take(index.position))
            queries = index.rows.numbers[positions[unlinked]], skip_from[unlinked], skip_to[unlinked]
            answers = nearest_unlinked(table, *map(self.plain.to_host, (row_keys, *queries)))
            nearest[unlinked], found[unlinked] = map(self.plain.asarray, answers)
        by_key = self.plain.positions(keys, len(keys))
        return nearest, xp.where(nearest < np.inf, by_key.take(found), -1)

    def weight_within(
        self, index: StoredIndex, weights: Array | None, radius: float, enough: float = np.inf
    ) -> Array:
        def total(block: Block) -> Array:
            near = block.distances.astype(float, copy=False) < radius
            return (near if weights is None else weights.take(block.columns) * near).sum(axis=1)

        return self._per_row(index, total) + (1 if weights is None else weights)

    def link_within(self, index: StoredIndex, is_member: Array, radius: float) -> Array:
        parents = self.xp.where(is_member, index.order, -1)
        for which, distances, columns in self._blocks(index, index.rows):
            near = distances.astype(float, copy=False) <= radius
            near &= is_member.take(columns) & is_member[which][:, None]
            cells = self.xp.flatnonzero(near)
            pairs = index.order[which].take(cells // near.shape[1]), columns.take(cells % columns.size)
            self.plain.merge_sets(parents, index.order, *(rows.astype(np.int32) for rows in pairs))
        return self.plain.find_roots(parents)

    def nearest_within(
        self, index: StoredIndex, is_member: Array, points: StoredRows, radius: float, in_order: bool = False
    ) -> Array:
        xp, found = self.xp, self.xp.empty(len(points), np.int32)
        for which, distances, columns in self._blocks(index, points):
            distances = xp.where(is_member.take(columns), distances, np.inf)
            least = distances.min(axis=1)
            first = xp.where(distances == least[:, None], columns, _NO_KEY).min(axis=1)
            found[which] = xp.where(least.astype(float) <= radius, first, -1)
        return found

    def gaussian_sum(self, index: StoredIndex, weights: Array, radius: float) -> Array:
        def total(block: Block) -> Array:
            # exp(-40²) is 0 already, and a larger square could overflow.
            scaled = self.xp.minimum(block.distances.astype(float), 40 * radius) / radius
            return (weights.take(block.columns) * self.xp.exp(-scaled * scaled)).sum(axis=1)

        return self._per_row(index, total)

    def highest_foreign_value(self, index: StoredIndex, labels: Array, values: Array, radius: float) -> Array:
        def highest(block: Block) -> Array:
            is_foreign = labels.take(block.columns) != labels[block.which][:, None]
            counts = is_foreign & (block.distances.astype(float) <= radius)
            return self.xp.where(counts, values.take(block.columns), -np.inf).max(axis=1)

        return self._per_row(index, highest)

    def _blocks(self, index: StoredIndex, points: StoredRows) -> Iterator[Block]:
        """The points' distances to the indexed rows, which `columns` names by position."""
        for which, distances, columns in points.table.blocks(self.plain, points.numbers):
            if len(index.order) < len(index.position):
                columns = index.position.take(columns)
                distances, columns = (
                    self.xp.where(columns < 0, np.inf, distances),
                    self.xp.maximum(columns, 0),
                )
            yield Block(which, distances, columns)

    def _others(self, index: StoredIndex) -> Iterator[Block]:
        for which, distances, columns in self._blocks(index, index.rows):
            yield Block(
                which, self.xp.where(columns == index.order[which][:, None], np.inf, distances), columns
            )

    def _per_row(self, index: StoredIndex, summarize: Callable[[Block], Array]) -> Array:
        results = self.xp.empty(len(index.order))
        for block in self._others(index):
            results[block.which] = summarize(block)
        return results

    def _nearest(self, blocks: Iterator[Block], n_rows: int, k: int, dtype: Any) -> Graph:
        xp = self.xp
        graph = Graph(xp.empty((n_rows, k), dtype), xp.empty((n_rows, k), np.int32))
        for which, distances, columns in blocks:
            last = xp.partition(distances, k - 1)[:, k - 1 : k]
            cells = xp.flatnonzero(distances <= last)
            if len(cells) > k * len(distances):
                is_nearer, is_tied = distances < last, distances == last
                room = k - is_nearer.sum(axis=1)[:, None]
                cells = xp.flatnonzero(is_nearer | is_tied & (is_tied.cumsum(axis=1) <= room))
            cells = cells.reshape(-1, k)
            cells = xp.take_along_axis(
                cells, xp.argsort(distances.take(cells), axis=1, kind="stable"), axis=1
            )
            graph.distances[which] = distances.take(cells)
            graph.indices[which] = columns.take(cells % columns.size)
        return graph


def own_and_nearest(xp: Any, means: Array, labels: Array) -> tuple[Array, Array]:
    """From each row's mean distance to each cluster: that to its own, and the least other."""
    is_own = labels[:, None] == xp.arange(means.shape[1])
    return means[xp.arange(len(labels)), labels], xp.where(is_own, np.inf, means).min(axis=1)


def all_pairs(rows: StoredRows) -> Array:
    if isinstance(rows.table, SparseTable):
        raise ValueError(
            "A sparse graph lacks some distances, and the silhouette and radius='fraction' need them all. "
            "Pass a dense matrix or the rows themselves, or give the radius as a number."
        )
    return rows.table.values
