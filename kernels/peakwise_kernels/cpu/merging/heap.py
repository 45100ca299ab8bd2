"""A binary heap of numbered items whose scores change. Of equal scores the lower number is on top."""

from typing import NamedTuple

import numpy as np

from ...backend import Array
from ..jit import inlined


class Heap(NamedTuple):
    items: Array
    scores: Array  # by place, beside the items
    places: Array  # by item


def make_heap(size: int) -> Heap:
    """Every item starts with an infinite score, to which it returns when it is done with."""
    return Heap(np.arange(size, dtype=np.int32), np.full(size, np.inf), np.arange(size, dtype=np.int32))


@inlined
def _before(heap: Heap, place: int, score: float, item: int) -> bool:
    return bool((heap.scores[place] < score) | (heap.scores[place] == score) & (heap.items[place] < item))


@inlined
def set_score(heap: Heap, item: int, score: float) -> None:
    place = int(heap.places[item])
    while True:
        above, below = (place - 1) >> 1, 2 * place + 1
        if place and not _before(heap, above, score, item):
            swap = above
        else:
            if below + 1 < len(heap.items):
                # Which child is first cannot be predicted, so it is arithmetic and not a branch.
                below += _before(heap, below + 1, heap.scores[below], heap.items[below])
            if below >= len(heap.items) or not _before(heap, below, score, item):
                break
            swap = below
        heap.items[place], heap.scores[place] = heap.items[swap], heap.scores[swap]
        heap.places[heap.items[swap]] = place
        place = swap
    heap.items[place], heap.scores[place], heap.places[item] = item, score, place
