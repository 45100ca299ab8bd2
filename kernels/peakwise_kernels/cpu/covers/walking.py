"""The walk that picks centres. Each step depends on those before it, so both devices use this one."""

import numpy as np

from ...backend import Array
from ..jit import kernel


def walk(is_near: Array) -> Array:
    is_taken = np.ones(len(is_near), np.uint8)
    _strike_covered(np.ascontiguousarray(is_near).view(np.uint8), is_taken)
    return is_taken.view(bool)


@kernel
def _strike_covered(is_near: Array, is_taken: Array) -> None:
    for row in range(len(is_taken)):
        if is_taken[row]:
            for later in range(row + 1, len(is_taken)):
                is_taken[later] &= 1 - is_near[row, later]
