"""The minimum spanning tree of rows so few that measuring every pair (Prim, 1957) beats building an index."""

from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from ...metric import Metric
from ..jit import inlined, kernel
from ..machine import LANES, LEAF
from ..metrics import add_column, distance, measure_for
from ..panels import pack, read_only
from ..pool import Pool
from ..vectors import bits, full_like, highest, load, lowest_bit, minimum, peek, poke, store, update


class _Waiting(NamedTuple):
    """The rows that are not in the tree yet. The last takes the place of one that joins."""

    rows: Array
    panels: Array
    lengths: Array  # reduced, to the tree
    sources: Array  # the earliest row of the tree at that length


def span_few_rows(X: Array, metric: Metric) -> tuple[Array, Array]:
    """Pairs of rows and their distances. Of equally long links, the earliest pair of rows is taken."""
    rows = np.arange(1, len(X), dtype=np.int32)
    panels = pack(X, rows, Pool(1))
    size = len(panels) * LEAF
    waiting = _Waiting(rows, panels, np.full(size, np.inf, X.dtype), np.zeros(size, np.int32))
    ends, lengths = np.empty((len(rows), 2), np.int32), np.zeros(size, X.dtype)
    _span(read_only(X), measure_for(metric, X.dtype), waiting, ends, lengths)
    return ends, lengths[: len(rows)]


@inlined
def _cell(n_columns: int, place: int, column: int) -> int:
    return (place & -LEAF) * n_columns + column * LEAF + (place & LEAF - 1)


@inlined
def _meet(X: Array, measure: Any, waiting: _Waiting, count: int, newest: int) -> float:
    """Shorten the links of those that are nearer to the tree's newest row. Returns the least length."""
    n_columns, least, own = X.shape[1], full_like(X, np.inf), full_like(waiting.sources, newest)
    for first in range(0, count, LANES):
        total = full_like(X, 0)
        for column in range(n_columns):
            values = load(waiting.panels, _cell(n_columns, first, column))
            gap = values - full_like(X, peek(X, newest * n_columns + column))
            total = add_column(measure, total, column, gap, gap)
        held = load(waiting.lengths, first)
        is_better = (total < held) | (total == held) & (own < load(waiting.sources, first))
        update(waiting.sources, first, is_better, own)
        store(waiting.lengths, first, minimum(total, held))
        least = minimum(least, minimum(total, held))
    lowest: float = 0.0 - highest(full_like(X, 0) - least)
    return lowest


@kernel
def _span(X: Array, measure: Any, waiting: _Waiting, ends: Array, lengths: Array) -> None:
    (n_rows, n_columns), newest = X.shape, 0
    for last in range(n_rows - 2, -1, -1):
        least, chosen, earliest = _meet(X, measure, waiting, last + 1, newest), 0, n_rows * n_rows
        for first in range(0, last + 1, LANES):
            tied = bits(load(waiting.lengths, first) == full_like(X, least))
            while tied:
                place = min(first + lowest_bit(tied), last)
                one, other = waiting.rows[place], waiting.sources[place]
                pair = min(one, other) * n_rows + max(one, other)
                chosen, earliest = place if pair < earliest else chosen, min(pair, earliest)
                tied &= tied - 1
        newest = waiting.rows[chosen]
        ends[last, 0], ends[last, 1], lengths[last] = waiting.sources[chosen], newest, least
        waiting.rows[chosen], waiting.sources[chosen] = waiting.rows[last], waiting.sources[last]
        waiting.lengths[chosen], waiting.lengths[last] = waiting.lengths[last], np.inf
        for column in range(n_columns):
            moved = _cell(n_columns, last, column)
            poke(waiting.panels, _cell(n_columns, chosen, column), peek(waiting.panels, moved))
            poke(waiting.panels, moved, np.inf)
    for first in range(0, len(lengths), LANES):
        store(lengths, first, distance(measure, load(lengths, first)))
