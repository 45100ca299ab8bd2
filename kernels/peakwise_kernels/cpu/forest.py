"""Disjoint sets that many threads merge at once, with no lock.

`forest` holds each row's parent, a root's being itself, and -1 for a row in no set. Of two roots the one
with the higher key goes under the other. So whichever thread comes first, a set's root ends up being its
row of lowest key.
"""

from ..backend import Array
from .atomics import peek_shared, poke_shared, replace_shared
from .jit import inlined, kernel
from .panels import AHEAD
from .vectors import peek, poke, prefetch


@inlined
def find(forest: Array, row: int) -> int:
    """Halves the path on its way. Only a root is ever contested, and any ancestor serves as a parent."""
    parent = peek_shared(forest, row)
    while True:
        grandparent = peek_shared(forest, parent)
        if grandparent == parent:
            return int(parent)
        poke_shared(forest, row, grandparent)
        row, parent = grandparent, peek_shared(forest, grandparent)


@inlined
def unite(forest: Array, keys: Array, first: int, second: int) -> int:
    """Returns the merged set's root."""
    while True:
        first, second = find(forest, first), find(forest, second)
        if peek(keys, second) < peek(keys, first):
            first, second = second, first
        if first == second or replace_shared(forest, second, second, first):
            return first


@kernel
def merge_sets(forest: Array, keys: Array, first: Array, second: Array, start: int, stop: int) -> None:
    for pair in range(start, stop):
        unite(forest, keys, first[pair], second[pair])


@kernel
def label_rows(order: Array, roots: Array, labels: Array, by_row: Array, start: int, stop: int) -> None:
    for position in range(start, stop):
        prefetch(by_row, peek(order, min(position + AHEAD, stop - 1)))
        root = peek(roots, position)
        poke(by_row, peek(order, position), peek(labels, root) if root >= 0 else -1)


@kernel
def find_roots(forest: Array, roots: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        roots[row] = find(forest, row) if peek(forest, row) >= 0 else -1
