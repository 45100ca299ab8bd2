"""Neighbours by a least number of matches, and the neighbours that two rows share."""

import numpy as np

from ...backend import Array
from ...categories import TIE, Neighborhood
from ..jit import inlined, kernel
from ..vectors import count_bits, lowest_bit, peek, poke
from .matches import STRIP, count_matches


@inlined
def pair_offset(n_items: int, item: int) -> int:
    """A condensed matrix has the pair of this item and a later one at this offset plus the later."""
    return item * (2 * n_items - item - 3) // 2 - 1


@kernel
def mark_neighbors(
    codes: Array, neighborhood: Neighborhood, matches: Array, adjacency: Array, start: int, stop: int
) -> None:
    """Row i of `adjacency` gets a bit for each neighbour of row i, in int64 words."""
    n_rows, sizes = codes.shape[1], neighborhood.sizes
    for row in range(start, stop):
        count_matches(codes, neighborhood.patterns[row], 0, n_rows, matches)
        for word in range(adjacency.shape[1]):
            found = 0
            for other in range(64 * word, min(64 * word + 64, n_rows)):
                needed = peek(neighborhood.needed, peek(sizes, row) + peek(sizes, other))
                found |= int(peek(matches, other) >= needed) << (other & 63)
            adjacency[row, word] = found
        adjacency[row, row >> 6] &= ~(1 << (row & 63))


@kernel
def count_links(adjacency: Array, reached: Array, links: Array, start: int, stop: int) -> None:
    """Only the later rows that a neighbour reaches are compared. `reached` is room for one row's words."""
    n_rows, n_words = adjacency.shape
    for row in range(start, stop):
        first = row >> 6
        for word in range(first, n_words):
            poke(reached, word, 0)
        for word in range(n_words):
            waiting = adjacency[row, word]
            while waiting:
                at = (64 * word + lowest_bit(waiting)) * n_words
                for place in range(first, n_words):
                    poke(reached, place, peek(reached, place) | peek(adjacency, at + place))
                waiting &= waiting - 1
        reached[first] &= -2 << (row & 63)
        for word in range(first, n_words):
            waiting = reached[word]
            while waiting:
                other, shared = 64 * word + lowest_bit(waiting), 0
                for place in range(n_words):
                    both = peek(adjacency, row * n_words + place) & peek(adjacency, other * n_words + place)
                    shared += count_bits(both)
                poke(links, pair_offset(n_rows, row) + other, shared)
                waiting &= waiting - 1


@kernel
def most_neighbors(
    codes: Array,
    sizes: Array,
    neighborhood: Neighborhood,
    bounds: Array,
    divisors: Array,
    scratch: tuple[Array, Array, Array, Array],
    labels: Array,
    start: int,
    stop: int,
) -> None:
    """`scratch` is a strip each of codes, codes, int32 and float64."""
    matches, needed, found, best = scratch
    for first in range(start, stop, STRIP):
        size, pattern_size = min(STRIP, stop - first), -1
        for i in range(size):
            poke(best, i, 0.0)
            poke(labels, first + i, -1)
        for cluster in range(len(divisors)):
            for i in range(size):
                poke(found, i, 0)
            for pattern in range(bounds[cluster], bounds[cluster + 1]):
                if neighborhood.sizes[pattern] != pattern_size:
                    pattern_size = neighborhood.sizes[pattern]
                    for i in range(size):
                        poke(needed, i, peek(neighborhood.needed, pattern_size + peek(sizes, first + i)))
                count_matches(codes, neighborhood.patterns[pattern], first, size, matches)
                for i in range(size):
                    poke(found, i, peek(found, i) + np.int32(peek(matches, i) >= peek(needed, i)))
            for i in range(size):
                if peek(found, i) and peek(found, i) / divisors[cluster] > peek(best, i) + TIE:
                    poke(best, i, peek(found, i) / divisors[cluster])
                    poke(labels, first + i, cluster)
