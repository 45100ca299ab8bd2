"""Deals the rows of the blocks to the parts, and brings a value for each row back."""

import math
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple

import dask
import numpy as np

from peakwise_kernels import Array, Metric

from ..validation import check_count
from .held import Held, fetch_all, keep, task
from .inputs import Block, Source
from .machine import Machine
from .regions import Regions, draw_regions, places_in
from .spread import Spread, deliver, field, find_threads

MAX_PARTS = 4096
# A part has at least the first of these rows, and about the second at most, or the third in values.
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 1 << 15, 1 << 22, 1 << 27
_FEWEST_SAMPLED, _SAMPLED_PER_PART = 1 << 14, 512


class Rows(NamedTuple):
    """In the input's order."""

    points: Array
    weights: Array | None
    numbers: Array

    def take(self, chosen: Array) -> "Rows":
        weights = None if self.weights is None else self.weights.take(chosen)
        return Rows(self.points.take(chosen, axis=0), weights, self.numbers.take(chosen))


@dataclass(frozen=True)
class Layout:
    regions: Held
    homes: list[str | None]
    has_copies: bool  # among the sampled rows


@dataclass(frozen=True)
class Way:
    """How the rows of a source came to the parts."""

    source: Source
    counts: Array  # from each block to each part
    places: Spread  # per block: where each row stands among those that it dealt

    @property
    def row_type(self) -> Any:
        return np.int32 if self.source.n_rows < 2**31 else np.int64

    def back(self, values: Spread, dtype: Any, *shape: int) -> Any:
        """A lazy array in the source's chunks, from each part's values for the rows that it was dealt."""
        return self.source.as_array(self.to_blocks(values, dtype), dtype, *shape)

    def to_blocks(self, values: Spread, dtype: Any) -> list[Held]:
        """For each block that has rows."""
        ends, blocks = self.counts.cumsum(axis=0).tolist(), []
        for places, counts, stops in zip(self.places.values, self.counts.tolist(), ends, strict=True):
            parts = zip(values.values, values.homes, counts, stops, strict=True)
            pieces = [
                task(_piece, held, home=home, start=stop - count, stop=stop)
                for held, home, count, stop in parts
                if count
            ]
            blocks.append(task(_in_input_order, places, pieces, dtype=dtype))
        return blocks


def lay_out(source: Source, metric: Metric, machine: Machine, *, by_weight: bool = False) -> Layout:
    """With `by_weight`, every region has a row that has weight."""
    threads = find_threads()
    n_parts, n_rows = _count_parts(source, len(threads)), source.n_with_weight if by_weight else source.n_rows
    share = max(_FEWEST_SAMPLED, _SAMPLED_PER_PART * n_parts) / n_rows
    samples = source.blocks.plan(_sample, share=share, by_weight=by_weight)
    drawn = keep(task(_draw, samples.values, n_parts=n_parts, metric=metric, machine=machine))
    regions = keep(task(getitem, drawn, 0))
    n_parts, has_copies = fetch_all([task(field, regions, name="n_parts"), task(getitem, drawn, 1)])
    # Parts with near numbers lie near each other, and so share a worker.
    return Layout(regions, [threads[part * len(threads) // n_parts] for part in range(n_parts)], has_copies)


def deal(source: Source, layout: Layout, machine: Machine, *, fold: bool = False) -> tuple[Spread, Way]:
    """With `fold`, a block sends its copies of a row as one row with their count for a weight."""
    dealt = source.blocks.map(_deal, layout.regions, machine=machine, fold=fold and not source.is_weighted)
    counts = np.array(dealt.report(_count, n_parts=len(layout.homes)))
    inboxes = deliver(dealt.map(field, name="pieces").post(), len(layout.homes))
    rows = Spread(inboxes, layout.homes).plan(_join, n_columns=source.n_columns, dtype=source.dtype)
    # The way back must not keep the blocks in memory.
    bare = replace(source, blocks=Spread([], []))
    return rows, Way(bare, counts, dealt.map(field, name="places"))


class _Dealt(NamedTuple):
    pieces: dict[int, Rows]
    places: Array


def _count_parts(source: Source, n_threads: int) -> int:
    if (given := dask.config.get("peakwise.parts", None)) is not None:
        check_count("The Dask setting peakwise.parts", given)
        return min(int(given), MAX_PARTS)
    fewest = math.ceil(source.n_rows / min(_MOST_ROWS, _MOST_VALUES / source.n_columns))
    even = n_threads * math.ceil(fewest / n_threads)
    return min(max(fewest, min(even, source.n_rows // _FEWEST_ROWS)), MAX_PARTS)


def _sample(block: Block, share: float, by_weight: bool) -> Array:
    points = block.points[block.weights > 0] if by_weight and block.weights is not None else block.points
    size = min(len(points), math.ceil(share * len(points)))
    return points[np.random.default_rng(block.start).choice(len(points), size, replace=False)]


def _draw(samples: list[Array], n_parts: int, metric: Metric, machine: Machine) -> tuple[Regions, bool]:
    sample = np.concatenate(samples)
    distinct = sample[machine.host.first_occurrences(sample) == np.arange(len(sample))]
    return draw_regions(distinct, n_parts, metric, machine), len(distinct) < len(sample)


def fold_rows(points: Array, weights: Array | None, machine: Machine) -> tuple[Array, Array, Array]:
    """The first of each kind of row, each row's kind, and each kind's weight."""
    first = machine.host.first_occurrences(points)
    is_first = first == np.arange(len(first), dtype=np.int32)
    kinds = (is_first.cumsum(dtype=np.int32) - 1).take(first)
    return np.flatnonzero(is_first), kinds, np.bincount(kinds, weights).astype(np.float64, copy=False)


def _deal(block: Block, regions: Regions, machine: Machine, fold: bool) -> _Dealt:
    rows = Rows(block.points, block.weights, block.start + np.arange(len(block.points)))
    if fold:
        firsts, kinds, counts = fold_rows(rows.points, None, machine)
        rows = rows.take(firsts)._replace(weights=counts)
    groups = regions.divide(rows.points)
    pieces, places = {part: rows.take(chosen) for part, chosen in groups.items()}, places_in(groups, np.int32)
    return _Dealt(pieces, places.take(kinds) if fold else places)


def _count(dealt: _Dealt, n_parts: int) -> list[int]:
    return [len(dealt.pieces[part].numbers) if part in dealt.pieces else 0 for part in range(n_parts)]


def _join(pieces: list[Rows], n_columns: int, dtype: Any) -> Rows:
    return join_rows(pieces) if pieces else Rows(np.empty((0, n_columns), dtype), None, np.empty(0, np.int64))


def join_rows(pieces: list[Rows]) -> Rows:
    return Rows(*(None if each[0] is None else np.concatenate(each) for each in zip(*pieces, strict=True)))


def _piece(values: Array, start: int, stop: int) -> Array:
    return values[start:stop]


def _in_input_order(places: Array, pieces: list[Array], dtype: Any) -> Array:
    return np.concatenate(pieces, dtype=dtype).take(places, axis=0)
