"""A part's rows, and how other parts refer to them.

A row's *name* is its number in the input times the number of parts, plus its part. So names order as rows do,
which settles ties, and a name says whom to ask.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof

from peakwise_kernels import Array, Backend, Index, Metric

from ..neighbors.routes import build_index
from .dealing import Rows
from .held import Held, task
from .machine import Machine, Resident, name_all
from .regions import group, places_in
from .spread import Spread, Step, keep_letters


class Sized:
    """Dask places and spills values by their size."""

    def __sizeof__(self) -> int:
        return int(sum(map(sizeof, vars(self).values())))


@dataclass(frozen=True)
class Shard(Sized):
    """Rows in the input's order. Its index gives reduced distances, as roots would make ties of near ties."""

    number: int
    n_parts: int
    names: Array
    metric: Metric
    index: Resident

    @property
    def points(self) -> Array:
        return self.index.points

    def __len__(self) -> int:
        return len(self.names)

    def rows_of(self, names: Array) -> Array:
        return np.searchsorted(self.names, names)

    def owns(self, names: Array) -> Array:
        return names % self.n_parts == self.number


def make_shard(rows: Rows, number: int, n_parts: int, metric: Metric, machine: Machine) -> Shard:
    reduced = Metric("sqeuclidean") if metric.sums_squares else metric
    index = Resident(machine, rows.points, partial(_build, metric=reduced), reduced)
    return Shard(number, n_parts, rows.numbers * n_parts + number, metric, index)


def make_shards(rows: Spread, metric: Metric, machine: Machine) -> Spread:
    return rows.map(make_shard, [*range(len(rows))], n_parts=len(rows), metric=metric, machine=machine)


def _build(backend: Backend, points: Array, metric: Metric) -> Index:
    return build_index(backend, points, metric)


def describe_indexes(shards: Spread) -> tuple[str, Any]:
    """The devices and the routes."""
    devices, routes = zip(*shards.report(_describe_index), strict=True)
    return name_all(devices), name_all(routes)


def _describe_index(shard: Shard) -> tuple[str, str]:
    with shard.index.open() as (backend, index):
        return backend.device, index.route


def by_owner(names: Array, n_parts: int) -> dict[int, Array]:
    return {part: names.take(places) for part, places in group(names % n_parts).items()}


class Table(NamedTuple):
    """A value for each of some names, which ascend."""

    names: Array
    values: Array

    def at(self, names: Array) -> Array:
        return self.values.take(np.searchsorted(self.names, names))


def excerpts(table: Held, names: Spread) -> list[Held]:
    """For each part, the entries for its ascending names. Only these travel."""
    return [task(_excerpt, table, own) for own in names.values]


def _excerpt(table: Table, names: Array) -> Table:
    return Table(names, table.at(names))


class Inquiry:
    """Each part's list of rows of any parts, about which it asks their owners again and again."""

    def __init__(self, names: Spread) -> None:
        self._names = names.kept()
        self._letters = keep_letters(self._names.map(by_owner, n_parts=len(names)).post())

    def ask(self, owners: Spread, step: Step, **constants: Any) -> Spread:
        """`step(owner, names)` gives a list of arrays. So does this, but that it is empty for no names."""
        replies = owners.answer(self._letters, step, **constants)
        return self._names.plan(_in_order_asked, replies, n_parts=len(self._names))


def _in_order_asked(names: Array, replies: dict[int, list[Array]], n_parts: int) -> list[Array]:
    if not len(names):
        return []
    groups = group(names % n_parts)
    columns, places = zip(*(replies[part] for part in groups), strict=True), places_in(groups, np.int64)
    return [np.concatenate(pieces).take(places, axis=0) for pieces in columns]
