"""Walks over lists in which the order decides. They are sequential, so every backend calls these."""

from typing import Any, NamedTuple

import numpy as np

from ...backend import Array
from ...metric import Metric
from ..edges import Adjacency, group_edges
from ..jit import inlined, kernel
from ..machine import LANES
from ..merging.heap import Heap, make_heap, set_score
from ..metrics import add_column, measure_for
from ..panels import aligned
from ..pool import Pool
from ..vectors import broadcast, full_like, peek, poke, prefetch, store

_AHEAD = 8  # lists lie scattered, so each is fetched this many turns early


def flood(indices: Array, is_open: Array, labels: Array, seeds: Array) -> None:
    """Spread the seeds' labels in place, breadth first, through open entries into rows labelled -1."""
    queue = np.empty(len(labels), np.int32)
    queue[: len(seeds)] = seeds
    _flood(indices, is_open.view(np.uint8), labels, queue, len(seeds))


@kernel
def _flood(indices: Array, is_open: Array, labels: Array, queue: Array, size: int) -> None:
    k, turn = indices.shape[1], 0
    while turn < size:
        coming = np.int64(queue[min(turn + _AHEAD, size - 1)]) * k
        prefetch(indices, coming)
        prefetch(indices, coming + k - 1)
        prefetch(is_open, coming)
        row = np.int64(queue[turn])
        for entry in range(row * k, (row + 1) * k):
            neighbor = peek(indices, entry)
            if peek(labels, neighbor) < 0 and peek(is_open, entry):
                labels[neighbor], queue[size] = labels[row], neighbor
                size += 1
        turn += 1


class _Ballot(NamedTuple):
    voters: Array  # rows
    lists: Array  # per voter
    listers: Adjacency  # per row: the voters that list it, with the slot for a length
    choices: Array  # per voter
    heap: Heap  # of voters, by their votes for that choice, negated


def vote(voters: Array, lists: Array, labels: Array, width: int) -> int:
    """Label, in place, the voters with the most neighbours in one cluster, again and again.

    Only the first `width` rows in each voter's list count, and one more whenever no voter has a labelled one.
    Of two clusters with equal votes the higher label wins. Returns the width at which the lists ran out.
    """
    numbers, slots = np.indices(lists.shape, np.int32).reshape(2, -1)
    numbers[labels.take(lists.ravel()) >= 0] = -1
    shape = len(labels), len(voters)
    listers = group_edges(lists.ravel(), numbers, slots.astype(np.float32), shape, both_ways=False)
    ballot = _Ballot(voters, lists, listers, np.empty(len(voters), np.int32), make_heap(len(voters)))
    return _vote(ballot, labels, np.empty(len(voters), np.int32), width)


@inlined
def _recount(ballot: _Ballot, labels: Array, voter: int, label: int, width: int) -> None:
    if label < 0 or labels[ballot.voters[voter]] >= 0:
        return
    first, score = voter * ballot.lists.shape[1], 0
    for entry in range(first, first + width):
        score -= peek(labels, peek(ballot.lists, entry)) == label
    best = ballot.heap.scores[ballot.heap.places[voter]]
    if score < best or (score == best and label > ballot.choices[voter]):
        ballot.choices[voter] = label
        set_score(ballot.heap, voter, np.float64(score))


@kernel
def _vote(ballot: _Ballot, labels: Array, winners: Array, width: int) -> int:
    heap, listers, n_left, n_counted = ballot.heap, ballot.listers, len(winners), 0
    while True:
        for voter in range(len(winners)):
            last = -1
            for slot in range(n_counted, width):
                label = labels[ballot.lists[voter, slot]]
                if label != last:
                    _recount(ballot, labels, voter, label, width)
                last = label if label >= 0 else last
        while heap.scores[0] < 0:
            most, n_winners = heap.scores[0], 0
            while heap.scores[0] == most:
                voter = winners[n_winners] = np.int64(heap.items[0])  # type: ignore[assignment]
                labels[ballot.voters[voter]] = ballot.choices[voter]
                set_score(heap, voter, np.inf)
                n_winners += 1
            n_left -= n_winners
            for turn in range(n_winners):
                row = ballot.voters[winners[turn]]
                for edge in range(listers.starts[row], listers.starts[row + 1]):
                    if listers.lengths[edge] < width:
                        _recount(ballot, labels, np.int64(listers.targets[edge]), labels[row], width)  # type: ignore[arg-type]
        if n_left == 0 or width == ballot.lists.shape[1]:
            return width
        n_counted, width = width, width + 1


def representatives(points: Array, metric: Metric, indices: Array, heads: Array, by_rank: Array) -> Array:
    """In the order `by_rank`, each row offers its head's representative to itself and the rows in its list.

    A head without one represents itself. A row takes the first offer, and any that is strictly nearer.
    """
    chosen, scratch = np.full(len(points), -1, np.int32), aligned((LANES,), points.dtype)
    measure = measure_for(metric, points.dtype)
    Pool(1).map(_represent, len(points), measure, points, indices, heads, by_rank, scratch, chosen)
    return chosen


@inlined
def _reduced_distance(measure: Any, points: Array, one: int, other: int, scratch: Array) -> Any:
    n_columns, total = points.shape[1], full_like(points, 0)
    for column in range(n_columns):
        difference = broadcast(points, one * n_columns + column) - broadcast(
            points, other * n_columns + column
        )
        total = add_column(measure, total, column, difference, difference)
    store(scratch, 0, total)
    return scratch[0]


@kernel
def _represent(
    measure: Any,
    points: Array,
    indices: Array,
    heads: Array,
    by_rank: Array,
    scratch: Array,
    chosen: Array,
    start: int,
    stop: int,
) -> None:
    k = indices.shape[1]
    for turn in range(start, stop):
        coming = by_rank[min(turn + _AHEAD, stop - 1)]
        prefetch(indices, np.int64(coming) * k)
        prefetch(indices, np.int64(coming) * k + k - 1)
        prefetch(heads, coming)
        prefetch(chosen, coming)
        prefetch(points, np.int64(coming) * points.shape[1])
        row = by_rank[turn]
        if chosen[heads[row]] < 0:
            chosen[heads[row]] = heads[row]
        offered = chosen[heads[row]]
        for slot in range(-1, k):
            member = row if slot < 0 else peek(indices, np.int64(row) * k + slot)
            held = peek(chosen, member)
            if held != offered and (
                held < 0
                or _reduced_distance(measure, points, member, offered, scratch)
                < _reduced_distance(measure, points, member, held, scratch)
            ):
                poke(chosen, member, offered)
