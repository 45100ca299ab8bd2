"""A part's distinct rows, followed by its *ghosts*: the rows of other parts that its lists name.

Stages run over both. What they make of a ghost means nothing, until its owner shares the true value.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from peakwise_kernels import Array, Backend, Graph

from ...distances.spaces import row_blocks
from ..lists import Lists, Nearby, changed_lists
from ..shard import Inquiry, Shard, Sized
from ..spread import Spread


@dataclass(frozen=True)
class Patch(Sized):
    """Columns go by position. The order of positions is the worker's choice, so no letter may rely on it."""

    shard: Shard
    position: Array  # of each of the shard's rows
    columns: dict[str, Array]  # always with "names"
    graph: Graph

    def __len__(self) -> int:
        return len(self.shard)

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    @property
    def host(self) -> Backend:
        return self.shard.index.machine.host

    def own(self, column: str) -> Array:
        return self.columns[column][: len(self)]

    def having(self, **columns: Array) -> "Patch":
        return replace(self, columns=self.columns | columns)

    def keeping(self, columns: tuple[str, ...]) -> "Patch":
        """Without lists and ghosts."""
        empty = Graph(*(lists[:0].copy() for lists in self.graph))
        return replace(self, columns={name: self.own(name) for name in ("names", *columns)}, graph=empty)

    def locate(self, names: Array) -> Array:
        return self.position.take(self.shard.rows_of(names))

    @contextlib.contextmanager
    def on_device(self, *columns: str) -> Iterator[tuple[Any, ...]]:
        """The backend, and on it the lists and these columns."""
        with self.shard.index.open() as (backend, _):
            arrays = (backend.asarray(self[name]) for name in columns)
            yield backend, Graph(*map(backend.asarray, self.graph)), *arrays

    def with_results(self, backend: Backend, **columns: Array) -> "Patch":
        return self.having(**{name: backend.to_host(values) for name, values in columns.items()})


def make_patch(nearby: Nearby, shard: Shard, weights: Array, replies: dict[int, Lists]) -> Patch:
    changed, n_own = changed_lists(nearby, replies), len(shard)
    is_own = shard.owns(changed.names)
    ghosts, listed = np.unique(changed.names[~is_own]), np.empty(is_own.shape, np.int32)
    listed[is_own] = nearby.position.take(shard.rows_of(changed.names[is_own]))
    listed[~is_own] = n_own + np.searchsorted(ghosts, changed.names[~is_own])
    shape = n_own + len(ghosts), listed.shape[1]
    graph, at = (
        Graph(np.empty(shape, shard.points.dtype), np.empty(shape, np.int32)),
        nearby.position[changed.rows],
    )
    for block in row_blocks(shard.index.machine.host, n_own, max(shape[1], 1)):
        graph.distances[:n_own][block] = shard.metric.distance(nearby.graph.distances[block])
    graph.indices[:n_own] = nearby.graph.indices
    graph.distances[at], graph.indices[at] = shard.metric.distance(changed.reduced), listed
    graph.distances[n_own:], graph.indices[n_own:] = 1, np.arange(n_own, shape[0])[:, None]
    # Where each row would stand if the ghosts were sorted in among the own rows.
    before = shard.rows_of(ghosts)
    tie_order, by_position = np.empty(shape[0], np.int32), np.empty(n_own)
    tie_order[nearby.position] = np.arange(n_own) + np.bincount(before, minlength=n_own).cumsum()[:n_own]
    tie_order[n_own:], by_position[nearby.position] = before + np.arange(len(ghosts)), weights
    columns = {
        "names": np.concatenate([nearby.names, ghosts]),
        "tie_order": tie_order,
        "weights": by_position,
    }
    return Patch(shard, nearby.position, columns, graph)


def values_at(patch: Patch, names: Array, columns: tuple[str, ...]) -> list[Array]:
    positions = patch.locate(names)
    return [patch[column].take(positions, axis=0) for column in columns]


def total(patches: Spread, column: str) -> float:
    return float(sum(patches.report(_own_total, column=column)))


class Ghosts(Inquiry):
    def __init__(self, patches: Spread) -> None:
        super().__init__(patches.plan(_ghost_names))

    def share(self, patches: Spread, *columns: str) -> Spread:
        """Give each ghost its owner's values."""
        return patches.map(_with_ghosts, self.ask(patches, values_at, columns=columns), columns=columns)


def _own_total(patch: Patch, column: str) -> float:
    return float(patch.own(column).sum())


def _ghost_names(patch: Patch) -> Array:
    return patch["names"][len(patch) :].copy()


def _with_ghosts(patch: Patch, told: list[Array], columns: tuple[str, ...]) -> Patch:
    pairs = zip(columns, told, strict=False)
    return patch.having(**{column: np.concatenate([patch.own(column), values]) for column, values in pairs})
