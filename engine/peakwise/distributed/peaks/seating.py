"""Folds each part's equal rows, and gives each input row the values of the one that stands for it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..dealing import Rows, Way, fold_rows
from ..lists import Lists
from ..machine import Machine
from ..shard import Inquiry
from ..tasks import Spread
from .patch import Patch, values_at


class Folded(NamedTuple):
    rows: Rows  # those that are distinct and have weight
    guests: Array  # the points that have no weight
    seats: Array  # for each row that was dealt: its place among the former and then the latter


@dataclass(frozen=True)
class Seating:
    """A guest takes the values of the nearest row that has weight, in whichever part."""

    way: Way
    seats: Spread
    nearest: Spread  # the guests' Lists, and
    hosts: Inquiry  # about the rows in them

    def per_input_row(self, patches: Spread, column: str, dtype: Any) -> Any:
        told = self.hosts.ask(patches, values_at, columns=(column,))
        return self.way.back(patches.plan(_seated, self.seats, told, column=column), dtype)

    def records(self, patches: Spread, dtype: Any) -> Any:
        """These columns, and the offset: each input row's distance to the row that stands for it."""
        told = self.hosts.ask(
            patches, values_at, columns=tuple(name for name in dtype.names if name != "offset")
        )
        return self.way.back(
            patches.plan(_seated_records, self.seats, told, self.nearest, dtype=dtype), dtype
        )


def fold_part(rows: Rows, machine: Machine) -> Folded:
    has_weight = np.ones(len(rows.points), bool) if rows.weights is None else rows.weights > 0
    guests, kept = (
        rows.points[~has_weight],
        rows if has_weight.all() else Rows(*(each[has_weight] for each in rows)),
    )
    firsts, kinds, weights = fold_rows(kept.points, kept.weights, machine)
    seats = np.empty(len(has_weight), np.int32)
    seats[has_weight], seats[~has_weight] = kinds, len(firsts) + np.arange(len(guests))
    return Folded(Rows(kept.points.take(firsts, axis=0), weights, kept.numbers.take(firsts)), guests, seats)


def nearest_names(lists: Lists) -> Array:
    return lists.names[:, 0]


def _seated(patch: Patch, seats: Array, told: list[Array], column: str) -> Array:
    return np.concatenate([patch[column].take(patch.position), *told]).take(seats)


def _seated_records(patch: Patch, seats: Array, told: list[Array], nearest: Lists, dtype: Any) -> Array:
    records = np.empty(len(seats), dtype)
    for at, column in enumerate(name for name in dtype.names if name != "offset"):
        records[column] = _seated(patch, seats, told[at : at + 1], column)
    records["offset"] = np.pad(patch.shard.metric.distance(nearest.reduced[:, 0]), (len(patch), 0)).take(
        seats
    )
    return records
