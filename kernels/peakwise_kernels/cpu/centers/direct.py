"""Nearest centres by measuring every one, where that costs less than keeping bounds."""

import numpy as np

from ...backend import Array
from ..jit import kernel
from ..machine import LEAF
from ..pool import Pool
from ..vectors import full_like, load_leaf, minimum, peek, store, where

_FEW_TERMS = 1 << 20  # take as long as a round of the bounds takes to set up
_TERMS_PER_BLOCK = 1 << 21
_HALVED_COLUMNS = 128  # up to here, two centres never repay bounds


def suits_direct(X: Array, k: int) -> bool:
    return bool(k * (X.size + len(X)) <= _FEW_TERMS or (k <= 2 and X.shape[1] <= _HALVED_COLUMNS))


def assign_directly(panels: Array, centers: Array, pool: Pool) -> Array:
    """A label for each row of the panels, the spare ones too."""
    labels = np.empty(len(panels) * LEAF, np.int32)
    leaves = 1 + _TERMS_PER_BLOCK // (LEAF * centers.size)
    pool.run(lambda start, stop: _assign(panels, centers, labels, start, stop), len(panels), leaves)
    return labels


@kernel
def _assign(panels: Array, centers: Array, labels: Array, start: int, stop: int) -> None:
    """Two centres at a time, with sums that round as the tile loop's do."""
    k, n_columns = centers.shape
    zero = full_like(load_leaf(panels, 0), 0)
    for leaf in range(start, stop):
        least, nearest = full_like(zero, np.inf), full_like(load_leaf(labels, leaf * LEAF), 0)
        for one in range(0, k, 2):
            other, to_one, to_other = min(one + 1, k - 1), zero, zero
            for column in range(n_columns):
                rows = load_leaf(panels, (leaf * n_columns + column) * LEAF)
                first = rows - full_like(rows, peek(centers, one * n_columns + column))
                second = rows - full_like(rows, peek(centers, other * n_columns + column))
                to_one, to_other = to_one + first * first, to_other + second * second
            better = where(to_other < to_one, full_like(nearest, other), full_like(nearest, one))
            squares = minimum(to_one, to_other)
            nearest, least = where(squares < least, better, nearest), minimum(squares, least)
        store(labels, leaf * LEAF, nearest)
