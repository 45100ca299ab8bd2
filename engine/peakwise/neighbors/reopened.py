"""The index of a loaded model. The first search builds it, so a new cut seldom has to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peakwise_kernels import Array, Backend, Graph, Index, Metric, Route

from ..distances.wrapping import Wrapper


@dataclass
class SavedIndex:
    """Its positions are the input rows, whatever order the index that is built has."""

    route: Route
    metric: Metric
    order: Array
    state: dict[str, Any]  # as it was saved
    build: Callable[[Backend], Index]
    built: Index | None = None


class Reopening(Wrapper):
    """A backend whose index is a `SavedIndex`, with the operations that a fitted model still needs."""

    def __init__(self, backend: Backend, searching: Callable[[Backend, Index], Backend]) -> None:
        super().__init__(backend)
        self._searching = searching

    def query(self, saved: SavedIndex, points: Array, k: int) -> Graph:
        backend, index = self._open(saved)
        distances, positions = backend.query(index, points, k)
        return Graph(distances, index.order.take(positions))

    def neighbors(self, saved: SavedIndex, k: int, *, input_order: bool = False) -> Graph:
        backend, index = self._open(saved)
        return backend.neighbors(index, k, input_order=True)

    def points_at(self, saved: SavedIndex, positions: Array) -> Array:
        return self.plain.asarray(saved.state["points"]).take(positions, axis=0)

    def nearest_within(
        self, saved: SavedIndex, is_member: Array, points: Array, radius: float, *, in_order: bool = False
    ) -> Array:
        backend, index = self._open(saved)
        return backend.nearest_within(index, is_member.take(index.order), points, radius)

    def highest_foreign_value(self, saved: SavedIndex, labels: Array, values: Array, radius: float) -> Array:
        backend, index = self._open(saved)
        found = backend.highest_foreign_value(
            index, labels.take(index.order), values.take(index.order), radius
        )
        return found.take(backend.positions(index.order, len(found)))

    def _open(self, saved: SavedIndex) -> tuple[Backend, Index]:
        if saved.built is None:
            saved.built = saved.build(self.plain)
        return self._searching(self.plain, saved.built), saved.built
