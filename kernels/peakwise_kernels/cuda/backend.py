"""The Backend on a GPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..backend import Array, Graph, Partition
from ..borders import Borders, Terrain
from ..budget import require_room
from ..cpu.limits import usable_cores
from ..residence import move
from .borders import sum_borders
from .centers.partition import CudaPartition
from .linking.operations import CudaLinking
from .reachable import RadiusSearches
from .runs import Runs

if TYPE_CHECKING:
    from ..categories import Categories
    from ..covers import Covers
    from ..fields import Fields
    from ..lists import Lists
    from ..memberships import Memberships


class CudaBackend(RadiusSearches):
    @property
    def device(self) -> str:
        return self.launch.gpu.name

    @property
    def host_threads(self) -> int:
        return usable_cores()

    def activate(self) -> AbstractContextManager[None]:
        return self.launch.gpu.activate()

    def asarray(self, array: Array) -> Array:
        return move(array, self.launch.gpu.number)

    def to_host(self, array: Array) -> Array:
        return array.get()

    def require_memory(self, n_bytes: int, remedy: str) -> None:
        require_room(n_bytes, self.launch.gpu.free_memory(), f"free memory on {self.device}", remedy)

    def partition(self, X: Array, weights: Array | None) -> Partition:
        weights = None if weights is None else self._as(weights, np.float64)
        return CudaPartition(self, self._as(X, X.dtype), weights)

    @property
    def linking(self) -> CudaLinking:
        return CudaLinking(self)

    @property
    def fields(self) -> "Fields":
        from .fields.operations import CudaFields

        return CudaFields(self)

    @property
    def lists(self) -> "Lists":
        from .lists.operations import CudaLists

        return CudaLists(self)

    @property
    def categories(self) -> "Categories":
        from .categories.operations import CudaCategories

        return CudaCategories(self)

    @property
    def memberships(self) -> "Memberships":
        from .memberships.operations import CudaMemberships

        return CudaMemberships(self)

    @property
    def covers(self) -> "Covers":
        from .covers.operations import CudaCovers

        return CudaCovers(self)

    def first_occurrences(self, X: Array) -> Array:
        xp, X = self.xp, self._as(X, X.dtype)
        hashes, first = xp.empty(len(X), np.uint64), xp.empty(len(X), np.int32)
        self.launch("hash_rows", X.dtype, len(X), X, *X.shape, hashes)
        order = xp.argsort(hashes, kind="stable")
        hashes = hashes.take(order)
        self.launch(
            "link_equal_rows", X.dtype, len(X), X, *X.shape, order, xp.searchsorted(hashes, hashes), first
        )
        return first

    def sum_per_label(self, labels: Array, values: Array | None, n_labels: int) -> Array:
        values = self.xp.ones(len(labels)) if values is None else values
        return self._combine_per_label("sum_runs", labels, values, n_labels, 0.0)

    def max_per_label(self, labels: Array, values: Array, n_labels: int) -> Array:
        return self._combine_per_label("max_runs", labels, values, n_labels, -np.inf)

    def rank(self, values: Array, tie_order: Array) -> Array:
        by_tie = self.positions(tie_order, len(values))
        # Unlike negation, this makes both zeros alike.
        descending = 0.0 - values.take(by_tie)
        return self.positions(by_tie.take(self.xp.argsort(descending, kind="stable")), len(values))

    def rank_by_label(self, labels: Array, sizes: Array, tie_order: Array) -> Array:
        return self.rank(-labels.astype(np.float64), tie_order)

    def per_row(self, function: Callable[..., Array], *columns: Array) -> Array:
        return function(*columns)

    def neighbor_distances(self, graph: Graph, weights: Array | None, k: float) -> tuple[Array, Array, Array]:
        mean, last, found = (self.xp.empty(len(graph.indices)) for _ in range(3))
        weights = None if weights is None else self._as(weights, np.float64)
        self._pass_over("neighbor_distances", graph, weights, float(k), mean, last, found)
        return mean, last, found

    def listed_parents(self, graph: Graph, rank: Array) -> tuple[Array, Array]:
        delta, parent = self.xp.empty(len(rank), graph.distances.dtype), self.xp.empty(len(rank), np.int32)
        self._pass_over("listed_parents", graph, self._as(rank, np.int32), delta, parent)
        return delta, parent

    def log_spreads(self, graph: Graph) -> Array:
        spreads = self.xp.empty(len(graph.indices))
        self._pass_over("log_spreads", graph, spreads)
        return spreads

    def list_means(self, graph: Graph, reach: Array, values: Array) -> Array:
        means = self.xp.empty(len(values))
        self._pass_over("list_means", graph, self._as(reach, np.int32), self._as(values, np.float64), means)
        return means

    def uphill_links(self, graph: Graph, reach: Array, heights: Array, tie_order: Array) -> Array:
        links = self.xp.empty(len(heights), np.int32)
        per_row = self._as(reach, np.int32), self._as(heights, np.float64), self._as(tie_order, np.int32)
        self._pass_over("uphill_links", graph, *per_row, links)
        return links

    def majority_labels(self, graph: Graph, reach: Array, labels: Array) -> Array:
        winners = self.xp.empty(len(labels), np.int32)
        self._pass_over(
            "majority_labels", graph, self._as(reach, np.int32), self._as(labels, np.int32), winners
        )
        return winners

    def shared_neighbors(self, graph: Graph, reach: Array) -> tuple[Array, Array]:
        shared, means = self.xp.zeros(graph.indices.shape, np.uint8), self.xp.empty(len(reach))
        self._pass_over("shared_neighbors", graph, self._as(reach, np.int32), shared, means)
        return shared, means

    def borders(self, graph: Graph, terrain: Terrain, basins: Array, shared: Array | None = None) -> Borders:
        heights, radii = self._as(terrain.heights, np.float64), self._as(terrain.radii, np.float64)
        terrain = Terrain(heights, radii, self._as(terrain.reach, np.int32), float(terrain.dimension))
        basins, report = self._as(basins, np.int32), partial(self.report, "saddles")
        return sum_borders(self.launch, self._as_struct(graph), terrain, basins, shared, report)

    def propagate(self, parent: Array, labels: Array) -> Array:
        ancestor = self.xp.where(labels < 0, parent, self._count_to(len(parent)))
        # Each round doubles every row's stride towards its labelled ancestor.
        while bool(((further := ancestor.take(ancestor)) != ancestor).any()):
            ancestor = further
        return self._as(labels.take(ancestor), np.int32)

    def _pass_over(self, kernel: str, graph: Graph, *arguments: Any) -> None:
        self.launch(kernel, graph.distances.dtype, len(graph.indices), self._as_struct(graph), *arguments)

    def _as_struct(self, graph: Graph) -> tuple[Array, Array, int, int]:
        distances, indices = (
            self._as(graph.distances, graph.distances.dtype),
            self._as(graph.indices, np.int32),
        )
        return distances, indices, len(indices), indices.shape[1]

    def _combine_per_label(
        self, kernel: str, labels: Array, values: Array, n_labels: int, empty: float
    ) -> Array:
        combined = self.xp.full(n_labels, empty)
        if len(labels):
            runs = Runs(self.launch, labels)
            combined[runs.keys] = runs.combine(kernel, values.take(runs.order))
        return combined
