"""Single linkage of given distances: one tree grows a row at a time (Prim, 1957), and only reads them."""

from collections.abc import Callable

import numpy as np

from ...backend import Array
from ..jit import inlined, kernel
from ..panels import read_only
from ..pool import Pool
from ..vectors import peek, poke, prefetch
from .matrix import LOOK_AHEAD, cell

_READS_PER_CALL = 1 << 24  # between looks at Ctrl-C


def grow_tree(values: Array, n_rows: int, report: Callable[[int], None]) -> tuple[Array, Array]:
    """`values` is square or condensed. Gives the rows in the order in which they join, and how far each was.

    Each row merges with the one before it, at that height. Equally high merges must keep their order.
    """
    rows, lengths = np.arange(n_rows, dtype=np.int32), np.full(n_rows, np.inf)
    flat = read_only(values.reshape(-1))

    def grow(start: int, stop: int) -> None:
        _grow(flat, values.ndim == 2, rows, lengths, start, stop)
        report(stop)

    Pool(1).run(grow, n_rows - 1, 1 + _READS_PER_CALL // n_rows)
    return rows, lengths[rows[1:]]


@inlined
def _cell(is_square: bool, n_rows: int, one: int, other: int) -> int:
    return one * n_rows + other if is_square else cell(n_rows, one, other)


@kernel
def _grow(values: Array, is_square: bool, rows: Array, lengths: Array, start: int, stop: int) -> None:
    """`rows` holds the tree and then the rest, ascending; `lengths` holds each row's distance to the tree."""
    n_rows = len(rows)
    for step in range(start, stop):
        newest, least, nearest = int(rows[step]), np.inf, step + 1
        for place in range(step + 1, n_rows):
            ahead = peek(rows, min(place + 2 * LOOK_AHEAD, n_rows - 1))
            prefetch(values, _cell(is_square, n_rows, newest, ahead))
            row = peek(rows, place)
            length = min(peek(lengths, row), peek(values, _cell(is_square, n_rows, newest, row)))
            poke(lengths, row, length)
            if length < least:
                least, nearest = length, place
        joining = rows[nearest]
        for place in range(nearest, step + 1, -1):
            poke(rows, place, peek(rows, place - 1))
        rows[step + 1] = joining
