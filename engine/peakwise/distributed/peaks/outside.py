"""Each asking row's nearest row, in any part, that ranks above it or that has another value.

Rows rank by their values, highest first, and then by their names. Of equally near rows the higher wins.
"""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from ..held import Held
from ..regions import Regions
from ..shard import Shard
from ..spread import Spread
from .patch import Patch


class Ranked(NamedTuple):
    shard: Shard
    rank: Array  # of each of the shard's rows
    ladder: Array  # their `_rungs`, ascending

    def values(self, rows: Array) -> Array:
        return -self.ladder.real[self.rank.take(rows)]


class Found(NamedTuple):
    askers: Array  # their names, ascending, and
    own_values: Array
    reduced: Array  # infinite where there is no such row
    names: Array
    values: Array


def rank_rows(patch: Patch, values: Array) -> Ranked:
    """`values` go by position."""
    values = values.take(patch.position).astype(np.float64, copy=False)
    with patch.shard.index.open() as (backend, _):
        rank = backend.rank(backend.asarray(values), backend.xp.arange(len(values), dtype=np.int32))
        rank, order = backend.to_host(rank), backend.to_host(backend.positions(rank, len(values)))
    return Ranked(patch.shard, rank, _rungs(values.take(order), patch.shard.names.take(order)))


class Outside:
    """With `above`, looks for rows that rank higher; otherwise for rows of another value."""

    def __init__(self, ranked: Spread, regions: Held, *, above: bool) -> None:
        self._ranked, self._regions, self._above = ranked.kept(), regions, above
        self._spans = np.array(self._ranked.report(_span))

    def nearest(self, askers: Spread | list[Held]) -> Spread:
        """`Found` for each part's ascending names of own rows."""
        ranked, above = self._ranked, self._above
        local = ranked.map(_search_own, askers, above=above)
        addressed = local.map(_address, ranked, self._regions, spans=self._spans, above=above)
        return local.map(
            _nearest_of, ranked.answer(addressed.post(_compose, local, ranked), _search, above=above)
        )


def _rungs(values: Array, names: Array | float) -> Array:
    """Complex numbers sort by one part and then by the other."""
    rungs = np.empty(len(values), np.complex128)
    rungs.real, rungs.imag = -values, names
    return rungs


def _span(ranked: Ranked) -> tuple[float, float]:
    return -ranked.ladder[-1].real, -ranked.ladder[0].real


def _search_own(ranked: Ranked, askers: Array, above: bool) -> Found:
    rows = ranked.shard.rows_of(askers)
    return _search(ranked, (askers, ranked.values(rows), ranked.shard.points.take(rows, axis=0)), above)


def _search(ranked: Ranked, letter: tuple[Array, Array, Array], above: bool) -> Found:
    (askers, values, points), (shard, rank, ladder) = letter, ranked
    if not len(askers):
        return Found(askers, values, np.empty(0, points.dtype), askers, values)
    first: Array = np.searchsorted(ladder, _rungs(values, askers if above else -1))
    stop = np.full(len(askers), len(ladder)) if above else np.searchsorted(ladder, _rungs(values, np.inf))
    with shard.index.open() as (backend, index):
        keys, skipped = (
            backend.asarray(rank).take(index.order),
            (first.astype(np.int32), stop.astype(np.int32) - 1),
        )
        reduced, found = backend.query_outside(index, keys, *map(backend.asarray, (points, *skipped)))
        reduced, rows = (
            backend.to_host(reduced),
            backend.to_host(index.order.take(backend.xp.maximum(found, 0))),
        )
    return Found(askers, values, reduced, shard.names.take(rows), ranked.values(rows))


def _points_of(ranked: Ranked, names: Array) -> Array:
    return ranked.shard.points.take(ranked.shard.rows_of(names), axis=0)


def _address(local: Found, ranked: Ranked, regions: Regions, spans: Array, above: bool) -> dict[int, Array]:
    addressed = {}
    for part, asking in regions.near(
        _points_of(ranked, local.askers), local.reduced, ranked.shard.number
    ).items():
        (lowest, highest), values = spans[part], local.own_values.take(asking)
        may_have = highest >= values if above else (lowest != values) | (highest != values)
        if may_have.any():
            addressed[part] = asking[may_have]
    return addressed


def _compose(asking: Array, local: Found, ranked: Ranked) -> tuple[Array, Array, Array]:
    askers = local.askers.take(asking)
    return askers, local.own_values.take(asking), _points_of(ranked, askers)


def _nearest_of(local: Found, replies: dict[int, Found]) -> Found:
    every = Found(*map(np.concatenate, zip(local, *replies.values(), strict=True)))
    order = np.lexsort((every.names, -every.values, every.reduced, every.askers))
    best = order.take(np.searchsorted(every.askers.take(order), local.askers))
    return Found(*(values.take(best) for values in every))
