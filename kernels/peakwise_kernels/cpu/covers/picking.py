"""Copies short lists one after another."""

import numpy as np

from ...backend import Array
from ..jit import kernel
from ..machine import LANES
from ..vectors import load, peek, poke, store


def pick_lists(starts: Array, items: Array, picks: Array, total: int) -> tuple[Array, Array]:
    new_starts, new_items = np.empty(len(picks) + 1, starts.dtype), np.empty(total + LANES, items.dtype)
    _copy_lists(starts, np.pad(items, (0, LANES)), picks, new_starts, new_items)
    return new_starts, new_items[:total]


@kernel
def _copy_lists(starts: Array, items: Array, picks: Array, new_starts: Array, new_items: Array) -> None:
    """A whole vector is copied however short the list, as a branch on its length is unpredictable."""
    end = 0
    poke(new_starts, 0, 0)
    for row in range(len(picks)):
        first = peek(starts, peek(picks, row))
        length = peek(starts, peek(picks, row) + 1) - first
        store(new_items, end, load(items, first))
        copied = LANES
        while copied < length:
            store(new_items, end + copied, load(items, first + copied))
            copied += LANES
        end += length
        poke(new_starts, row + 1, end)
