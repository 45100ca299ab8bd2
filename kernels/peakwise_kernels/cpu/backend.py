"""The Backend on the CPU."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from ..backend import Array, Cells, Cone, Graph, Index, Partition, Progress
from ..borders import Borders, Terrain
from ..budget import require_room
from ..metric import Metric
from ..residence import move
from . import borders, communities, duplicates, graphs, per_label, ranking
from .cells.index import CellIndex, index_cells
from .cells.search import nearest_in_cells
from .centers.dense import DensePartition
from .limits import usable_memory
from .linkage.linking import CpuLinking
from .panels import unpack
from .pool import ROWS_PER_LIGHT_BLOCK, Pool, keeping_threads
from .reachable import RadiusSearches
from .searches import CpuIndex

if TYPE_CHECKING:
    from ..categories import Categories
    from ..covers import Covers
    from ..fields import Fields
    from ..lists import Lists
    from ..memberships import Memberships

_TRIFLING_BYTES = 1 << 18  # not worth the time that asking the system takes
_LISTS_PER_BLOCK = 1 << 14  # a list is many times the work of a value


class CpuBackend(RadiusSearches):
    device = "cpu"
    xp = np

    def __init__(self, n_jobs: int | None = None, progress: Progress | None = None) -> None:
        super().__init__(Pool(n_jobs, progress))

    @property
    def host_threads(self) -> int:
        return self.pool.n_threads

    def activate(self) -> AbstractContextManager[object]:
        return keeping_threads()

    def asarray(self, array: Array) -> Array:
        return np.asarray(move(array, None))

    def to_host(self, array: Array) -> Array:
        return array

    def report(self, stage: str, done: int, total: int) -> None:
        if self.pool.progress:
            self.pool.progress(stage, done, total)

    def require_memory(self, n_bytes: int, remedy: str) -> None:
        require_room(n_bytes, usable_memory() if n_bytes > _TRIFLING_BYTES else math.inf, "memory", remedy)

    def partition(self, X: Array, weights: Array | None) -> Partition:
        if isinstance(X, np.ndarray):
            return DensePartition(X, weights, self.pool)
        from .centers.sparse import SparsePartition

        return SparsePartition(X, weights, self.pool)

    @property
    def linking(self) -> CpuLinking:
        return CpuLinking(self.pool)

    @property
    def fields(self) -> "Fields":
        from .fields.operations import CpuFields

        return CpuFields(self)

    @property
    def lists(self) -> "Lists":
        from .lists.operations import CpuLists

        return CpuLists(self)

    @property
    def categories(self) -> "Categories":
        from .categories.operations import CpuCategories

        return CpuCategories(self)

    @property
    def memberships(self) -> "Memberships":
        from .memberships.operations import CpuMemberships

        return CpuMemberships(self)

    @property
    def covers(self) -> "Covers":
        from .covers.operations import CpuCovers

        return CpuCovers(self)

    def index_cells(self, X: Array, cells: Cells, metric: Metric) -> Index:
        return index_cells(X, cells, metric, self.pool)

    def points_at(self, index: Index, positions: Array | slice) -> Array:
        if isinstance(index, CpuIndex):
            return unpack(index.panels, np.arange(len(index.order))[positions])
        index = cast(CellIndex, index)
        return index.stored.rows[positions, : index.n_columns]

    def nearest_in_cells(
        self,
        index: Index,
        points: Array,
        probes: Array,
        keys: Array,
        skip_from: Array,
        skip_to: Array,
        k: int,
        cone: Cone | None = None,
    ) -> Graph:
        return nearest_in_cells(
            cast(CellIndex, index), points, probes, keys, skip_from, skip_to, k, cone, self.pool
        )

    def first_occurrences(self, X: Array) -> Array:
        return duplicates.first_occurrences(X, self.pool)

    def positions(self, rows: Array, n_rows: int) -> Array:
        return ranking.invert(rows, self.pool, n_rows)

    def gather(self, values: Array, positions: Array) -> Array:
        if len(positions) <= ROWS_PER_LIGHT_BLOCK:
            return values.take(positions, mode="clip")
        values, gathered = np.ascontiguousarray(values), np.empty(len(positions), values.dtype)

        def take(start: int, stop: int) -> None:
            values.take(positions[start:stop], out=gathered[start:stop], mode="clip")

        self.pool.run(take, len(positions))
        return gathered

    def per_row(self, function: Callable[..., Array], *columns: Array) -> Array:
        if len(columns[0]) <= ROWS_PER_LIGHT_BLOCK:
            return function(*columns)
        results = np.empty(len(columns[0]), function(*(column[:1] for column in columns)).dtype)

        def fill(start: int, stop: int) -> None:
            results[start:stop] = function(*(column[start:stop] for column in columns))

        self.pool.run(fill, len(results))
        return results

    def sum_per_label(self, labels: Array, values: Array | None, n_labels: int) -> Array:
        return per_label.sum_per_label(labels, values, n_labels, self.pool)

    def max_per_label(self, labels: Array, values: Array, n_labels: int) -> Array:
        return per_label.max_per_label(labels, values, n_labels, self.pool)

    def rank(self, values: Array, tie_order: Array) -> Array:
        return ranking.rank(values, tie_order, self.pool)

    def rank_by_label(self, labels: Array, sizes: Array, tie_order: Array) -> Array:
        return self.gather(ranking.count_off(labels, sizes.cumsum() - sizes, tie_order), tie_order)

    def neighbor_distances(self, graph: Graph, weights: Array | None, k: float) -> tuple[Array, Array, Array]:
        results = np.empty((3, len(graph.indices)))
        weights = np.empty(0) if weights is None else weights
        self._pass_over(graphs.neighbor_distances, len(graph.indices), *graph, weights, float(k), results)
        return results[0], results[1], results[2]

    def listed_parents(self, graph: Graph, rank: Array) -> tuple[Array, Array]:
        delta, parent = np.empty(len(rank), graph.distances.dtype), np.empty(len(rank), np.int32)
        self._pass_over(graphs.listed_parents, len(rank), *graph, rank, delta, parent)
        return delta, parent

    def log_spreads(self, graph: Graph) -> Array:
        spreads = np.empty(len(graph.distances))
        self._pass_over(graphs.log_spreads, len(spreads), graph.distances, spreads)
        return spreads

    def list_means(self, graph: Graph, reach: Array, values: Array) -> Array:
        means = np.empty(len(values))
        self._pass_over(graphs.list_means, len(means), graph.indices, reach, values, means)
        return means

    def uphill_links(self, graph: Graph, reach: Array, heights: Array, tie_order: Array) -> Array:
        links = np.empty(len(heights), np.int32)
        self._pass_over(graphs.uphill_links, len(links), *graph, reach, heights, tie_order, links)
        return links

    def majority_labels(self, graph: Graph, reach: Array, labels: Array) -> Array:
        return communities.majority_labels(graph.indices, reach, labels, self.pool)

    def shared_neighbors(self, graph: Graph, reach: Array) -> tuple[Array, Array]:
        return communities.shared_neighbors(graph.indices, reach, self.pool)

    def borders(self, graph: Graph, terrain: Terrain, basins: Array, shared: Array | None = None) -> Borders:
        return borders.borders(graph, terrain, basins, shared, self.pool)

    def propagate(self, parent: Array, labels: Array) -> Array:
        labels = labels.astype(np.int32)
        self._pass_over(graphs.propagate, len(parent), parent, labels)
        return labels

    def _pass_over(self, kernel: Callable[..., None], n_rows: int, *arguments: object) -> None:
        self.pool.run(partial(kernel, *arguments), n_rows, _LISTS_PER_BLOCK)
