"""Folds each part's equal rows, and gives each input row the values of the one that stands for it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from peakwise_kernels import Array

from ...peaks.parents import NO_PARENT
from ..dealing import Rows, Way, fold_rows
from ..held import task
from ..lists import Lists
from ..machine import Machine
from ..shard import Inquiry
from ..spread import Spread
from .patch import Patch, values_at

_DECISION = ("names", "parents", "density", "delta")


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

    def decision_graph(self, patches: Spread) -> dict[str, Any]:
        """Lazy arrays by input row: density, delta, parent, and the name of the row that stands for it."""
        source, distance = self.way.source, self.way.source.dtype
        record = np.dtype(
            list(zip([*_DECISION, "offset"], [np.int64, np.int64, float, distance, distance], strict=True))
        )
        told = self.hosts.ask(patches, values_at, columns=_DECISION)
        blocks = self.way.to_blocks(
            patches.plan(_seated_records, self.seats, told, self.nearest, dtype=record), record
        )
        types = {"names": np.int64, "density": np.float64, "delta": distance, "parent": self.way.row_type}
        return {
            name: source.as_array(
                [
                    task(_unfolded, block, start, name=name, n_parts=len(patches), dtype=dtype)
                    for block, start in zip(blocks, source.starts, strict=True)
                ],
                dtype,
            )
            for name, dtype in types.items()
        }


def fold_part(rows: Rows, machine: Machine) -> Folded:
    has_weight = np.ones(len(rows.points), bool) if rows.weights is None else rows.weights > 0
    guests, kept = (
        rows.points[~has_weight],
        rows if has_weight.all() else rows.take(np.flatnonzero(has_weight)),
    )
    firsts, kinds, weights = fold_rows(kept.points, kept.weights, machine)
    seats = np.empty(len(has_weight), np.int32)
    seats[has_weight], seats[~has_weight] = kinds, len(firsts) + np.arange(len(guests))
    return Folded(kept.take(firsts)._replace(weights=weights), guests, seats)


def nearest_names(lists: Lists) -> Array:
    return lists.names[:, 0]


def _seated(patch: Patch, seats: Array, told: list[Array], column: str) -> Array:
    return np.concatenate([patch[column].take(patch.position), *told]).take(seats)


def _seated_records(patch: Patch, seats: Array, told: list[Array], nearest: Lists, dtype: Any) -> Array:
    """The offset is a row's distance to the one that stands for it."""
    records = np.empty(len(seats), dtype)
    for at, column in enumerate(_DECISION):
        records[column] = _seated(patch, seats, told[at : at + 1], column)
    offsets = patch.shard.metric.distance(nearest.reduced[:, 0])
    records["offset"] = np.pad(offsets, (len(patch), 0)).take(seats)
    return records


def _unfolded(records: Array, start: int, name: str, n_parts: int, dtype: Any) -> Array:
    """A copy hangs on the first of its kind."""
    first, parents = records["names"] // n_parts, records["parents"]
    is_first = first == start + np.arange(len(records))
    if name == "parent":
        return np.where(
            is_first, np.where(parents == NO_PARENT, NO_PARENT, parents // n_parts), first
        ).astype(dtype)
    return (
        np.where(is_first, records["delta"], records["offset"]) if name == "delta" else records[name].copy()
    )
