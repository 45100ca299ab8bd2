"""Ranks values with a plain integer sort, which NumPy vectorises; its stable argsort is far slower."""

import numpy as np

from ..backend import Array
from .jit import kernel
from .panels import read_only
from .pool import Pool
from .vectors import peek, poke

_SIGN = np.uint64(1 << 63)
_FEWEST_TO_SPLIT = 1 << 15


def rank(values: Array, tie_order: Array, pool: Pool) -> Array:
    """The tie order takes the place of each value's last bits, and the few that this misplaces are mended."""
    n_rows, values = len(values), np.ascontiguousarray(values, np.float64)
    tie_bits = np.uint64((1 << n_rows.bit_length()) - 1)
    keys, by_tie, ranks = np.empty(n_rows, np.uint64), np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
    pool.map(_make_keys, n_rows, read_only(values), tie_order, tie_bits, keys, by_tie)
    sort_keys(keys, pool)
    is_misplaced = np.zeros(n_rows, bool)
    pool.map(_read_keys, n_rows, read_only(values), tie_bits, keys, by_tie, ranks, is_misplaced)
    if is_misplaced.any():
        runs = np.unique(keys[is_misplaced] & ~tie_bits)
        starts, stops = keys.searchsorted(runs), keys.searchsorted(runs | tie_bits)
        places = np.repeat(stops - (stops - starts).cumsum(), stops - starts)
        places += np.arange(len(places))
        positions = by_tie[keys[places] & tie_bits]
        ranks[positions[np.argsort(-values[positions], kind="stable")]] = places
    return ranks


def count_off(labels: Array, firsts: Array, tie_order: Array) -> Array:
    """Numbers each label's rows from its first number on. They take turns, and are listed, by `tie_order`."""
    places = np.empty(len(labels), np.int32)
    _count_off(labels, tie_order, firsts.astype(np.int32), places)
    return places


def sort_keys(keys: Array, pool: Pool) -> None:
    """In place. A split at the median costs a tenth of a sort, and its sides go to different threads."""
    if len(keys) < _FEWEST_TO_SPLIT:
        keys.sort()
        return
    n_splits = min(pool.n_threads - 1, len(keys) // _FEWEST_TO_SPLIT).bit_length()
    span = ((len(keys) >> n_splits) + 1) << n_splits

    def split(start: int, stop: int) -> None:
        keys[start:stop].partition(min(span // 2, stop - start - 1))

    for _ in range(n_splits):
        pool.run(split, len(keys), span)
        span //= 2
    pool.run(lambda start, stop: keys[start:stop].sort(), len(keys), span)


def invert(permutation: Array, pool: Pool, size: int = 0) -> Array:
    inverse = np.empty(size or len(permutation), np.int32)
    pool.map(_invert, len(permutation), permutation, inverse)
    return inverse


@kernel
def _make_keys(
    values: Array, tie_order: Array, tie_bits: np.uint64, keys: Array, by_tie: Array, start: int, stop: int
) -> None:
    for position in range(start, stop):
        word, tie = np.float64(peek(values, position) + 0.0).view(np.uint64), tie_order[position]
        descending = word if word & _SIGN else ~word ^ _SIGN
        poke(keys, position, descending & ~tie_bits | np.uint64(tie))
        poke(by_tie, tie, position)


@kernel
def _read_keys(
    values: Array,
    tie_bits: np.uint64,
    keys: Array,
    by_tie: Array,
    ranks: Array,
    is_misplaced: Array,
    start: int,
    stop: int,
) -> None:
    for place in range(start, stop):
        key, before = peek(keys, place), peek(keys, max(place - 1, 0))
        position = peek(by_tie, key & tie_bits)
        poke(ranks, position, place)
        if key ^ before <= tie_bits:
            is_misplaced[place] = peek(values, position) > peek(values, peek(by_tie, before & tie_bits))


@kernel
def _count_off(labels: Array, tie_order: Array, free: Array, places: Array) -> None:
    for position in range(len(labels)):
        poke(places, peek(tie_order, position), peek(labels, position))
    for tie in range(len(labels)):
        label = peek(places, tie)
        poke(places, tie, peek(free, label))
        poke(free, label, peek(free, label) + 1)


@kernel
def _invert(permutation: Array, inverse: Array, start: int, stop: int) -> None:
    for place in range(start, stop):
        inverse[permutation[place]] = place
